// The detector: the built-in rules, the user's rules and personal data, less what the configuration lets through.
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";
import { linesOf, matchAt } from "./characters.js";
import { readCookies } from "./cookies.js";
import { judge } from "./judge.js";
import { merge } from "./merge.js";
import { marksSecret, senseOf } from "./names.js";
import { GENERAL_RULES } from "./rules.js";
import { search } from "./search.js";
import { FORMATS } from "./tokens.js";
import type { Context, Detector, Finding } from "./types.js";
import { hostsAround } from "./urls.js";
import { isRandom } from "./words.js";

type Finder = (text: string, member?: string) => Finding[];

/** No built-in rule finds anything in a shorter text. */
const MIN_TEXT = 8;

/** Asynchronous only to load the libraries that the configuration calls for. */
export async function createDetector(secrets: Config["secrets"]): Promise<Detector> {
  const disabled = disabledRules(secrets);
  const finders: Finder[] = [];
  if (secrets.rules.length > 0) finders.push(...(await import("./custom.js")).customFinders(secrets.rules));
  for (const kind of new Set(secrets.personal))
    finders.push(await (await import("./personal.js")).personalFinder(kind));

  function find(text: string, context?: Context | string): Finding[] {
    const member = typeof context === "string" ? context : context?.member;
    let found = text.length < MIN_TEXT ? [] : search(text);
    if (member !== undefined) readMember(text, member, found);
    for (const finder of finders) found = found.concat(finder(text, labelOf(member)));
    if (found.length === 0) return found;
    const wanted = found.filter(({ rule }) => !disabled.has(rule));
    const merged = merge(text, wanted.filter(outside(text, secrets.allow)));
    return merged.map((finding) => withSurroundings(text, finding));
  }

  const marksPersonal = secrets.personal.includes("phone") || secrets.personal.includes("national-id");
  return { find, marks: (member) => marksSecret(member) || (marksPersonal && labelOf(member) !== undefined) };
}

/** A member's name, if it says that plain digits are personal. */
const labelOf = (member = ""): string | undefined =>
  /phone|mobile|fax|whatsapp|ssn|social|cpf|bsn|burgerservice|aadha|^(?:tel|cell|sin)$/i.test(member)
    ? member
    : undefined;

function readMember(text: string, name: string, found: Finding[]): void {
  const sense = senseOf(name);
  if (sense === undefined || sense === "hint") return;
  if (/cookie$/i.test(name) && readCookies(text, 0, found)) return;
  const lines = linesOf(text, { start: 0, end: text.length });
  // Several lines with spaces in them are a document, which the other readers deal with.
  if (lines.length > 1 && (sense !== "password" || /[ \t=:]/.test(text.trim()))) return;
  for (const line of lines) {
    const secret = judge(text, line, { name, sense }, "literal");
    if (secret) found.push(secret);
  }
}

/** A test for findings that are not part of an allowed value, as the password of an allowed URL is. */
function outside(text: string, allowed: string[]): (finding: Finding) => boolean {
  const present = allowed.filter((value) => text.includes(value));
  return ({ start, end }) =>
    !present.some(
      (value) =>
        value.length >= end - start &&
        text.slice(Math.max(0, end - value.length), start + value.length).includes(value),
    );
}

const ASSIGNED_NAME =
  /(?<=(?<![\w.\\-])([A-Za-z_][\w.-]{0,63})\\?["']?[ \t]{0,8}(?:=|: |":|:=|=>)[ \t]{0,8}\\?["'`]?)/y;

/** Adds the name that a token is assigned to, and the host that it stands with. */
function withSurroundings(text: string, finding: Finding): Finding {
  if (finding.category !== "token" && finding.category !== "password") return finding;
  const name = finding.name ?? matchAt(ASSIGNED_NAME, text, finding.start)?.[1];
  const hosts = hostsAround(text, finding);
  const { start, end, rule, category, homes } = finding;
  const placed: Finding = { start, end, rule, category };
  if (name && !mayBeSecret(name)) placed.name = name;
  if (hosts.length > 0) placed.homes = [...new Set([...(homes ?? []), ...hosts])];
  else if (homes) placed.homes = homes;
  return placed;
}

/** Names go into logs, so one that may be a secret itself is left out. */
const mayBeSecret = (name: string): boolean => name.length >= 16 && /[a-z]/.test(name) && isRandom(name);

function disabledRules({ disable, rules, personal }: Config["secrets"]): Set<string> {
  const known = new Set([
    ...FORMATS.map(({ id }) => id),
    ...Object.keys(GENERAL_RULES),
    ...rules.map(({ name }) => name),
    ...personal,
  ]);
  const unknown = disable.findIndex((id) => !known.has(id));
  if (unknown < 0) return new Set(disable);
  throw new CoatcheckError(
    "config",
    `entry ${unknown + 1} of secrets.disable is not a rule's id. "coatcheck scan --findings" shows the id of each rule that matches; to let one value through, use secrets.allow.`,
  );
}
