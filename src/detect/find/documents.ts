// Documents whose kind makes a field secret, whatever its name: Kubernetes Secrets, .pgpass, and keys without armour.
import { matchAt, spansOf } from "../characters.js";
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
    const opensObject =
      indent.length < depth || (indent.length === depth && (indent.endsWith("- ") || name === "kind"));
    if (separator || (name && opensObject && !isOwnKind)) {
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

interface KeyDocument {
  cues: string;
  /** Runs at a cue. Its group, if it has one, is the part of the document before the cue. */
  whole: RegExp;
  /** Finds the private numbers in it. */
  numbers: RegExp;
}

/** JSON Web Keys, .NET's XML, and what `openssl pkey -text` prints. An RSA key of 4,096 bits fills half the limits. */
export const KEY_DOCUMENTS: KeyDocument[] = [
  {
    cues: "kty$",
    whole: /(?<=([^{}]{0,8192}))[^}]{0,8192}/y,
    numbers: /[\w-](?<=(?<![\w-])(?:[dpqk]|dp|dq|qi)\\{0,8}["']?: ?\\{0,8}["'].)[\w-]{21,}/g,
  },
  {
    cues: "<rsakey",
    whole: /(?:(?!<\/RSAKeyValue).){0,8192}/sy,
    numbers: /(?<=<(?:D|P|Q|DP|DQ|InverseQ)>)[A-Za-z\d+/=]{22,}/g,
  },
  {
    cues: "iv:$|nt:$|e1:$|e2:$|nt1:|nt2:",
    whole: /(?<=^(?:pr|privateExpone|prim|expone|coefficie))\w+:(?:\r?\n {4}[\da-f:]{2,48}(?=\r?$)){1,512}/my,
    numbers: /(?<= {4})[\da-f:]+/g,
  },
];

/** Returns how far it read. */
export function readKeyDocument({ whole, numbers }: KeyDocument, reading: Reading, at: number): number {
  const [after = "", before = ""] = matchAt(whole, reading.text, at) ?? [];
  for (const span of spansOf(numbers, before + after, at - before.length)) offerKey(reading, span);
  return at + after.length;
}
