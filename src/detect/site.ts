// A name in its place, and the ways to take a value for it. Each returns whether it reported a secret.
import { endOf, matchAt } from "./characters.js";
import { judge, judgeCredential, type Named } from "./judge.js";
import { bareAt, quotedAt, type Surroundings } from "./literals.js";
import { marksSecret } from "./names.js";
import type { Finding, Span } from "./types.js";
import { type Footing, JUDGED_LENGTH } from "./values.js";

export interface Site extends Named {
  text: string;
  found: Finding[];
  /** The line up to the name. */
  before: string;
}

/** The longest value that is followed to its end. */
const MAX_VALUE = 1024 * 1024;

const MIN_PIECE = 16;
const CONTINUATION = /\s{0,80}[+.\\]?\s{0,80}/y;

const NEXT_VARIABLE = /(?<=\w[ \t]{1,8})([A-Z][A-Z\d_]{2,63})=[^=\s]/y;

/** In `export DB_PW API_TOKEN=…`, what follows the first name is not its value, and is read under its own name. */
function isNextVariable(text: string, at: number): boolean {
  const name = matchAt(NEXT_VARIABLE, text, at)?.[1];
  return name !== undefined && marksSecret(name);
}

export function take(site: Site, span: Span, footing: Footing): boolean {
  const secret = judge(site.text, span, site, footing);
  return secret !== undefined && !isNextVariable(site.text, span.start) && site.found.push(secret) > 0;
}

/** `at` is -1 where the link before the value is missing. */
export function takeQuoted(site: Site, at: number, footing: Footing): boolean {
  const quoted = at < 0 ? undefined : quotedAt(site.text, at);
  // In a shell, backticks run a command.
  const isCommand = quoted?.quote === "`" && site.text.slice(quoted.start, quoted.end).includes(" ");
  if (!quoted || isCommand || !take(site, quoted, footing)) return false;
  extend(site, quoted, () => quotedAt(site.text, at, MAX_VALUE) as Span);
  // A long literal is often written in pieces.
  for (let piece = quoted; piece.end - piece.start >= MIN_PIECE; ) {
    const next = endOf(CONTINUATION, site.text, piece.next);
    const following = next < 0 ? undefined : quotedAt(site.text, next);
    if (!following || !take({ ...site, sense: "token" }, following, "literal")) break;
    piece = following;
  }
  return true;
}

/** `footingOf` sees the value first, and may turn it down. */
export function takeBare(
  site: Site,
  at: number,
  around: Surroundings,
  footingOf: (value: string, end: number) => Footing | undefined,
): boolean {
  const span = bareAt(site.text, at, around);
  const footing = span.end - at < 4 ? undefined : footingOf(site.text.slice(at, span.end), span.end);
  if (!footing || !take(site, span, footing)) return false;
  return extend(site, span, () => bareAt(site.text, at, around, MAX_VALUE));
}

/** Takes what follows a scheme such as `Bearer`. */
export function takeCredential(site: Site, at: number): boolean {
  const around = { before: site.before, isInLine: true, isProse: true };
  const span = bareAt(site.text, at, around);
  const secret = judgeCredential(site.text, span, site.name);
  if (!secret) return false;
  site.found.push(secret);
  return extend(site, span, () => bareAt(site.text, at, around, MAX_VALUE));
}

/** Only the start of a long value is read before it is judged, which keeps time linear. Now it is read to its end. */
function extend({ found }: Site, judged: Span, whole: () => Span): true {
  const wasCut = judged.end - judged.start > JUDGED_LENGTH - 8;
  if (wasCut) (found.at(-1) as Finding).end = Math.max(judged.end, whole().end);
  return true;
}
