// Private keys: each line of base64 is a finding, and whatever decorates the lines is left alone.
import { matchAt } from "../characters.js";
import { isRandom } from "../judge/words.js";
import type { Span } from "../types.js";
import { offerKey, type Reading } from "./offer.js";

const LABEL = "(?:[A-Z\\d]+ ){0,3}(?:PRIVATE KEY(?: BLOCK)?|SECRET KEY BLOCK|Static key V1)";
const MARKER = new RegExp(`- ?(BEGIN|END) ${LABEL} ?-{3,5}|(?<=Privat)e-Lines: \\d+`, "y");
/** Any marker ends a key, and so does PuTTY's next field. */
const BOUNDARY = /--- ?(?:BEGIN|END) |Private-MAC/y;
/** An escaped line break, a boundary, or a run of base64 in which slashes may be escaped. */
const PART =
  /\\{1,16}[nrt]|%0[AD]|&#x?\w{1,3};|--- ?(?:BEGIN|END) |Private-MAC|((?:[A-Za-z\d+/=]|\\{1,8}\/|\\u00(?:2[BbFf]|3[Dd])|%2[BF]|%3D){1,4096})/y;

/** The most text between two lines of a key: a file name, a line number, a log's prefix. */
const MAX_GAP = 200;
/** Armour headers, such as `Comment:`, may stand before the first line. */
const MAX_FIRST_GAP = 400;
/** How far back from an END marker a key without a beginning is followed. A 16,384-bit RSA key is shorter. */
const MAX_KEY = 16 * 1024;
const MIN_LINE = 16;

/** How unarmoured keys start in base64: PKCS #8, PKCS #1, SEC 1, Ed25519 and X25519, OpenSSH. */
const KEY_START =
  /(?<=^|=|^[+n-])(?:MI[GHI][\w+/]{1,3}(?:IBADA|AgEAM|IBAAK)|M[HI][\w+/]{1,2}(?:CAQEE|AgEBB)|MEECAQAw|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE)/;

/** Reads the key that starts or ends with the marker at `at`. Returns where to go on; `done` is the last such place. */
export function readArmour(reading: Reading, at: number, done: number): number {
  const { text } = reading;
  const marker = matchAt(MARKER, text, at);
  if (!marker) return done;
  const after = at + marker[0].length;
  const lines = marker[1] === "END" ? linesBefore(text, Math.max(done, at - MAX_KEY), at) : walk(text, after).lines;
  // In a diff, the plus before each line is not part of it.
  const isAdded = /\+-{3,4}$/.test(text.slice(Math.max(0, at - 7), at));
  for (const line of lines) {
    const start = isAdded && text[line.start] === "+" ? line.start + 1 : line.start;
    offerKey(reading, { start, end: line.end });
  }
  return Math.max(after, lines.at(-1)?.end ?? 0);
}

/** Reads a key without markers, if one starts in `run`. Returns its end, or 0. */
export function readBareKey(reading: Reading, run: Span): number {
  const { text } = reading;
  const offset = text.slice(run.start, Math.min(run.end, run.start + 128)).search(KEY_START);
  if (offset < 0) return 0;
  const { lines } = walk(text, run.start + offset);
  for (const line of lines) offerKey(reading, line);
  return lines.at(-1)?.end ?? 0;
}

function isKeyLine(text: string, { start, end }: Span): boolean {
  if (end - start < MIN_LINE || text[start - 1] === "_") return false;
  const line = text.slice(start, Math.min(end, start + 128));
  if (/^[\da-f]{40}$/.test(line)) return false;
  // OpenSSH keys have long stretches of zeros, which read as A.
  return isRandom(line) || line.includes("AAAA");
}

/** The lines of a key that starts soon after `from`, and the place where the walk over them stopped. */
function walk(text: string, from: number): { lines: Span[]; stop: number } {
  const lines: Span[] = [];
  // The runs since the last full line.
  let others: Span[] = [];
  let stop = from + MAX_FIRST_GAP;
  const isPadded = (run: Span): boolean => text[run.end - 1] === "=" && (run.end - run.start) % 4 === 0;
  for (let part = partAfter(text, from, stop); part; part = partAfter(text, part.end, stop)) {
    // The next walk must not start inside a run.
    stop = Math.max(stop, part.end);
    const previous = lines.at(-1);
    if (matchAt(BOUNDARY, text, part.start)) {
      // After `tail -2`, only the short last line is there.
      const last = previous ? others : others.filter((run) => isPadded(run) && run.end > part.start - MIN_LINE);
      const isOwn = !text.startsWith("BEGIN", part.end - 6);
      return { lines: lines.concat(last.filter((run) => isOwn && isShortLine(text, run))), stop: part.end };
    }
    if (!part.isRun) continue;
    if (previous?.end === part.start) previous.end = part.end;
    else if (!isKeyLine(text, part) || isHeaderValue(text, part)) others.push(part);
    else if (previous && !continues(text, previous, part)) {
      stop = part.start;
      break;
    } else lines.push(part);
    if (lines.at(-1)?.end === part.end) [others, stop] = [[], part.end + MAX_GAP];
  }
  const last = others.slice(0, 1).filter((run) => lines.length > 0 && isPadded(run) && isShortLine(text, run));
  return { lines: lines.concat(last), stop };
}

/** The next part that starts before `limit`. It looks no further, so that text without base64 costs nothing. */
function partAfter(text: string, from: number, limit: number): (Span & { isRun: boolean }) | undefined {
  for (let start = from; start < Math.min(limit, text.length); start++) {
    const part = matchAt(PART, text, start);
    if (part) return { start, end: start + part[0].length, isRun: part[1] !== undefined };
  }
  return undefined;
}

const isHeaderValue = (text: string, { start }: Span): boolean =>
  /DEK-Info: [\w-]+,$/.test(text.slice(Math.max(0, start - 32), start));

/** Two lines of one key have at most a blank line between them, and what is before a line does not assign it. */
function continues(text: string, previous: Span, next: Span): boolean {
  const gap = text.slice(previous.end, next.start);
  return gap.split("\n").length <= 3 && !/^\w+=[^=]/.test(text.slice(next.start, next.end));
}

/** Where spaces join the lines, the last one stands between a full line and the marker. */
const LAST_IN_ROW = /(?<=[\w+/]{16} )[\w+/=]+ -{4}/y;

/** The key's last line and PGP's checksum: the runs that end a line, among the decoration before the END marker. */
function isShortLine(text: string, { start, end }: Span): boolean {
  const run = text.slice(start, end);
  if (run.length < 4 || /^\d+$/.test(run)) return false;
  return (
    /^(?:\\+[nr]|%0[AD]|&#|["'`]?[ +,.;\\]*(?:\r?\n|$)|-{4})/.test(text.slice(end, end + 12)) ||
    matchAt(LAST_IN_ROW, text, start) !== null
  );
}

/** The lines of the key whose END marker is at `marker`: those of the first walk that gets there. */
function linesBefore(text: string, from: number, marker: number): Span[] {
  let key = walk(text, from);
  while (key.stop < marker) key = walk(text, key.stop);
  return key.lines;
}
