// The last resort, for any phrasing: values that can hardly be anything but a secret, close to a name or on their own.
import { matchAt } from "./characters.js";
import { finding } from "./rules.js";
import { type Site, take } from "./site.js";
import { isStandIn } from "./stand-ins.js";
import type { Finding } from "./types.js";
import { isMadeUp, oddness } from "./words.js";

/** How far from a name a value is taken. */
const NEARBY = 80;
/** The rest of the line. One that ends in a colon, or in the name, goes on to the next that is not a code fence. */
const FOLLOWING = /^[^\n]*(?:(?<=[:|>]["']?\r?|^\r?)\n\s*(?:```\w*\s+)?[^\n]*){0,2}/;
/** A word with a digit in it that stands alone, and not in a path or an expression. */
const CANDIDATE =
  /(?<=^|[\s"'`>(]|\w:)(?=[^\s\d]{0,127}\d)[A-Za-z\d][\w!#$%&*+/=?@^-]{6,127}(?=$|[\s"'`<,)\\]|\.(?:$|\s))/g;
/** What announces a value as something else. */
const OTHER_LABEL =
  /(?:id|ID|Id|hash|sha\d*|SHA\d*|digest|sum|print|commit|this one|user|name|account|tenant|request|version|client|host|database|\b(?:for|in|on|at|of|from|by|see))["']?(?: ?[:=]| is)?\s?["'`]?$/;

/** With `isFree`, the name stands in a sentence, a tag or a heading. Otherwise it is in code, where values are quoted. */
export function readNearby(site: Site, end: number, isFree: boolean): boolean {
  const { text, name, before } = site;
  const start = Math.max(0, end - name.length - Math.min(before.length, NEARBY));
  const after = FOLLOWING.exec(text.slice(end, end + 3 * NEARBY))?.[0] ?? "";
  const near = text.slice(start, end + after.length + 1);
  if (!/\d/.test(near)) return false;
  for (const { 0: value, index } of near.matchAll(CANDIDATE)) {
    const at = start + index;
    if (at >= end + NEARBY) break;
    const lead = near.slice(Math.max(0, index - 16), index);
    if (OTHER_LABEL.test(lead) || (!isFree && !/["']$/.test(lead))) continue;
    const isIntroduced = isFree && (INTRODUCES.test(lead) || EXPLAINS.test(near.slice(index + value.length)));
    const isLikely = isPassword(site, value, isIntroduced) || (isFree && isToken(site, value, lead, at > end));
    if (isLikely && take({ ...site, sense: "password" }, { start: at, end: at + value.length }, "loose")) return true;
  }
  return false;
}

/** What a sentence puts before or after a password, and not around a user or a product. */
const INTRODUCES = /(?:\b(?:is|was|it's|with|try|use|using|send|value)\b|\n|[:>])[\s"'`(]*$/i;
const EXPLAINS = /^["'`]? (?:is|as|for) (?:the |my |a )?(?:\w+ )?pass/;

function isPassword({ name }: Site, value: string, isIntroduced: boolean): boolean {
  if (!/passw|passphrase|pwd?$|[_-]pass$/i.test(name)) return /^[A-Z].*[!#$%&*@^]/.test(value) && isMadeUp(value);
  // Without a symbol, it may be a user, a product or a name in code.
  if (isMadeUp(value)) return /[\W_]/.test(value) || (isIntroduced && !/^[a-z]+[A-Z]/.test(value));
  return value.length >= 12 && /[a-z][A-Z]/.test(value) && !value.includes("/") && oddness(value) >= 0.5;
}

/** Ids have a prefix or a name of their own. Digests are hex, so hex must come right after the name or a colon. */
function isToken({ name }: Site, value: string, lead: string, isAfter: boolean): boolean {
  if (value.length < 24 || /^[a-z]+[_-]/.test(value) || /[:=,] ?["']$|\w:$/.test(lead)) return false;
  if (/^[\w-]+$|^[A-Za-z\d+/]+=$|^[A-Za-z\d+/]+==$/.test(value) && /[a-z][A-Z]/.test(value)) return true;
  const isAnnounced =
    /(?:\n|-> |\b(?:is|it's|here|sent|gave (?:me|us)):? )[\s`]*$/.test(lead) || lead.endsWith(`${name}, `);
  return isAfter && isAnnounced && !/s$/i.test(name) && /^[\da-f]{32,64}$/.test(value);
}

/** Two digits and an exclamation mark. */
export const EXCLAIMED_CUES = Array.from({ length: 100 }, (_, number) => `${String(number).padStart(2, "0")}!?`);
const EXCLAIMED =
  /(?<=(?:^|[\s"'`>(:=,])([A-Z][A-Za-z]{4,24}[#$*@_]?\d{0,4}))\d\d!{1,3}(?=$|[\s"'`<,;)\\]|\.(?:$|\s))/y;

/** `Summer2031!` is how people pass a complexity rule, and hardly anything else is written so. It needs no name. */
export function readExclaimed(text: string, at: number, found: Finding[]): void {
  const [tail, head] = matchAt(EXCLAIMED, text, at) ?? [];
  if (!head || !tail || !isMadeUp(head + tail) || isStandIn(head + tail)) return;
  found.push(finding({ start: at - head.length, end: at + tail.length }, "made-up-password"));
}
