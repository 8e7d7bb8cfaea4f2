// Documents whose kind makes a field secret, whatever its name: Kubernetes Secrets, .pgpass, and keys without armour.
import { endOf, matchAt } from "../characters.js";
import { isAboutSomething } from "../judge/names.js";
import { DECORATION, lineBefore } from "./literals.js";
import { offer, offerKey, type Reading } from "./offer.js";

/** How far from `kind: Secret` its data is looked for. */
const SECRET_REACH = 64 * 1024;
const KIND = /(?<=kind"?: {0,4}["']?)Secret["']?,?\r?$/my;
const LINE = new RegExp(`^${DECORATION.source}[+-]?( *(?:- )?)(?:"?([\\w.-]+)"?: *["']?([^\\s"']*)|(---))?`);

/** Reads the Secret whose kind is at `at`. kubectl sorts fields, so the data may come first. Returns how far it read. */
export function readKubernetesSecret(reading: Reading, at: number, done: number): number {
  const { text } = reading;
  if (!matchAt(KIND, text, at)) return done;
  const depth = LINE.exec(lineBefore(text, at))?.[1]?.length ?? 0;
  let start = Math.max(done, at - SECRET_REACH);
  let entries: Entry[] = [];
  let section = "";
  for (let end = start; start < Math.min(text.length, at + SECRET_REACH); start = end + 1) {
    end = text.indexOf("\n", start);
    if (end < 0) end = text.length;
    const [head = "", indent = "", name, value = "", separator] = LINE.exec(text.slice(start, end)) ?? [];
    const isOwnKind = start <= at && at < end;
    if (
      separator ||
      (name &&
        indent.length <= depth &&
        !isOwnKind &&
        (indent.length < depth || indent.endsWith("- ") || name === "kind"))
    ) {
      if (start > at) break;
      entries = [];
    }
    if (!name) continue;
    if (indent.length <= depth) section = name;
    else if (/^(?:data|stringData)$/.test(section)) entries.push({ section, name, value, end: start + head.length });
  }
  for (const entry of entries) offerEntry(reading, entry);
  return start;
}

type Entry = { section: string; name: string; value: string; end: number };

/** What is under `data` is judged decoded. Bytes that are no text are a key. */
function offerEntry(reading: Reading, { section, name, value, end }: Entry): void {
  const span = { start: end - value.length, end };
  const claim = { sense: "password", name, rule: "kubernetes-secret" } as const;
  if (isAboutSomething(name)) return;
  if (section === "stringData") return void offer(reading, span, "beside", claim);
  if (!/^[A-Za-z\d+/]{6,}={0,2}$/.test(value) || value.length % 4 !== 0) return;
  const decoded = Buffer.from(value.slice(0, 200), "base64").toString("latin1");
  if (!decoded.startsWith("-----BEGIN CERT"))
    offer(reading, span, /[^ -~]|:\/\//.test(decoded) ? "shape" : "quoted", claim, decoded);
}

/** An RSA key of 4,096 bits, with all its members, is half as long. */
const KEY_REACH = 8 * 1024;
const PRIVATE_MEMBER = /(?<![\w-])(?:d|p|q|dp|dq|qi|k)\\*["']?: ?\\*["']([\w-]{22,})/g;

/** Reads the private members of the JSON Web Key whose `kty` is at `at`. Returns how far it read. */
export function readWebKey(reading: Reading, at: number, done: number): number {
  const { text } = reading;
  const floor = Math.max(done, at - KEY_REACH);
  const from = floor + text.slice(floor, at).lastIndexOf("{") + 1;
  const rest = text.slice(at, at + KEY_REACH);
  const to = at + (rest.includes("}") ? rest.indexOf("}") : rest.length);
  for (const { 0: member, 1: value = "", index } of text.slice(from, to).matchAll(PRIVATE_MEMBER)) {
    const end = from + index + member.length;
    offerKey(reading, { start: end - value.length, end });
  }
  return to;
}

const PGPASS_REACH = 1600;
const PGPASS_LINE =
  /(?<=^|[\s"'→>])([\w.*-]{1,253}):(?:\d{4,5}|\*):[\w*-]{1,64}:[\w.@*-]{1,64}:(\S.{0,199}?)(?=["']?[ \t]*\r?$|["'] ?[>|]|\\n)/gm;

/** Reads PostgreSQL's `host:port:database:user:password` lines near `at`. Returns how far it read. */
export function readPgpass(reading: Reading, at: number): number {
  const { text } = reading;
  const from = at - lineBefore(text, at).length;
  const near = text.slice(from, at + PGPASS_REACH);
  const lines = at + PGPASS_REACH >= text.length ? near : near.slice(0, near.lastIndexOf("\n") + 1);
  for (const { 0: line, 1: host = "", 2: password = "", index } of lines.matchAll(PGPASS_LINE)) {
    const end = from + index + line.length;
    const claim = { sense: "password", rule: "connection-password", homes: host === "*" ? [] : [host] } as const;
    const isEntry = !/^[\da-f:]+$/i.test(line) && (reading.kind === "credentials" || !password.includes(" "));
    if (isEntry) offer(reading, { start: end - password.length, end }, "reserved", claim);
  }
  return from + (lines.length || near.length);
}

const XML_MEMBER = /(?<=<(?:D|P|Q|DP|DQ|InverseQ)>)[A-Za-z\d+/=]{22,}/g;

/** Reads the private members of .NET's `<RSAKeyValue>`, from its opening tag at `at`. Returns how far it read. */
export function readXmlKey(reading: Reading, at: number): number {
  const { text } = reading;
  const [key = ""] = text.slice(at, at + KEY_REACH).split("</RSAKeyValue", 1);
  for (const { 0: value, index } of key.matchAll(XML_MEMBER)) {
    offerKey(reading, { start: at + index, end: at + index + value.length });
  }
  return at + key.length;
}

const PRIVATE_NUMBER = /(?<=^(?:pr|privateExpone|prim|expone|coefficie))(?:iv|nt|e[12]|nt[12]):\r?\n/my;
const HEX_LINE = / {4}((?:[\da-f]{2}:){0,15}[\da-f]{2}:?)\r?(?:\n|$)/y;

/** Reads one of the private numbers that `openssl pkey -text` prints, from the end of its label. */
export function readKeyDump(reading: Reading, at: number): void {
  const { text } = reading;
  const first = endOf(PRIVATE_NUMBER, text, at);
  for (
    let line = first < 0 ? null : matchAt(HEX_LINE, text, first);
    line;
    line = matchAt(HEX_LINE, text, HEX_LINE.lastIndex)
  ) {
    offerKey(reading, { start: line.index + 4, end: line.index + 4 + (line[1] as string).length });
  }
}
