// Runs the built-in rules: one pass for anchors, a reader for each, then the same again inside what is encoded.
import { createAnchorFinder, MIN_RUN, TOKEN } from "./anchors.js";
import { readCall } from "./calls.js";
import { characterSet, skip, skipBack } from "./characters.js";
import { readFlag } from "./commands.js";
import { readKeyDump, readKubernetesSecret, readPgpass, readWebKey, readXmlKey } from "./documents.js";
import { encodedTexts, escapedStrings } from "./encoded.js";
import { LANGUAGE_CUES, readForeignName } from "./languages.js";
import { type Reading, readName } from "./links.js";
import { lineBefore } from "./literals.js";
import { EXCLAIMED_CUES, readExclaimed } from "./nearby.js";
import { PHRASES, readPhrase } from "./phrases.js";
import { readArmour, readBareKey } from "./private-keys.js";
import { readClientArgument, readVagueNames, readVariable } from "./random-values.js";
import { takeCredential } from "./site.js";
import { readTokens, WORD } from "./tokens.js";
import type { Finding, Span } from "./types.js";
import { readDsn, readUrl } from "./urls.js";
import { percentDecoded, type View, withoutNoise } from "./views.js";
import { oddness } from "./words.js";

/** How many encodings or levels of escaping are looked through. */
const MAX_DEPTH = 3;
/** The random value of a vague name starts within this distance of it. */
const HINT_REACH = 120;
/** An encoded text up to this size is hidden whole if it holds a secret; in a longer one, only the secret is. */
const MAX_HIDDEN_WHOLE = 16 * 1024;

interface Pass extends Reading {
  views: View[];
}

/** Reads at a cue. If it returns a place, it is not called for cues before there; `done` is the last such place. */
type Reader = (pass: Pass, at: number, done: number) => unknown;

const split = (cues: string): string[] => cues.split("|");

/** Each reader with its cues; see anchors.ts for the wildcards. A cue is often just the rarest part of a word. */
const READERS: [string[], Reader][] = [
  [
    split(
      "pass|pwd?|pw$?|secret|token|key?|auth~|authori|cred|okie|phrase|mnemonic|kennwort|enha$|psk?|jwt?|bearer|pepper|_salt",
    ),
    readName,
  ],
  [LANGUAGE_CUES, ({ text, found }, at) => readForeignName(text, at, found)],
  [EXCLAIMED_CUES, ({ text, found }, at) => readExclaimed(text, at, found)],
  [split("://+|:\\/\\/"), ({ text, found }, at) => readUrl(text, at, found)],
  [split("@tcp(|@unix("), ({ text, found }, at) => readDsn(text, at, found)],
  [split("-beg|-end |- begin |- end |e-lines"), ({ text, found }, at, done) => readArmour(text, at, done, found)],
  [split("bearer "), readBearer],
  [
    split("auth~|login|logon|gnin|gn_in|cred|nnect|pdo(|aes.|t(b$|mysql|jwt.|hmac|bcrypt.|pw_set|keyspec|i.beg"),
    ({ text, found }, at) => readCall(text, at, found),
  ],
  [
    split(" -p?| -u?| -a?| -w?| -k?| -n?| -b?| -c?| -x?| -s?| -f?| --u| --p| --a|\"-p?|\"-a?|'-p?|'-a?"),
    ({ text, found }, at) => readFlag(text, at, found),
  ],
  [split("pgpass|:5432:|:6432:|:*:?"), ({ text, found }, at) => readPgpass(text, at, found)],
  [split("secret$"), ({ text, found }, at, done) => readKubernetesSecret(text, at, done, found)],
  [split("<rsakey"), ({ text, found }, at) => readXmlKey(text, at, found)],
  [split("iv:$|nt:$|e1:$|e2:$|nt1:|nt2:"), ({ text, found }, at) => readKeyDump(text, at, found)],
  [split("kty$"), ({ text, found }, at, done) => readWebKey(text, at, done, found)],
  [split("%3d?|%3a?|%253"), readPercentEncoded],
  ...PHRASES.map((it): [string[], Reader] => [it.cues, ({ text, found }, at) => readPhrase(it, text, at, found)]),
];

const findAnchors = createAnchorFinder(
  READERS.flatMap(([cues], index) => cues.map((cue): [string, number] => [cue, index])),
);

/** Everything that the built-in rules find, in any order and with overlaps. */
export function search(text: string, depth = 0): Finding[] {
  const found: Finding[] = [];
  const clean = withoutNoise(text);
  if (clean && depth < MAX_DEPTH) {
    addFrom(clean, search(clean.text, depth + 1), found);
    return found;
  }
  const { cues, runs } = findAnchors(text);
  if (cues.length === 0 && runs.length === 0) return found;

  const random = randomRuns(text, runs);
  readRuns(text, random, found);
  const pass: Pass = { text, found, views: [], hasRandomAfter: lookAhead(random) };
  const done: number[] = [];
  for (const { at, item } of cues) {
    const last = done[item] ?? 0;
    const next = at >= last ? READERS[item]?.[1](pass, at, last) : undefined;
    if (typeof next === "number") done[item] = next;
  }
  if (depth === MAX_DEPTH) return found;

  for (const view of pass.views.concat(escapedStrings(text, cues))) addFrom(view, search(view.text, depth + 1), found);
  for (const { view, lines } of encodedTexts(text, random)) {
    const inner = search(view.text, depth + 1);
    for (const finding of inner) if (finding.category !== "private-key") finding.rule = "encoded-secret";
    const [first] = inner;
    if (first && view.text.length <= MAX_HIDDEN_WHOLE) for (const line of lines) found.push({ ...first, ...line });
    else addFrom(view, inner, found);
  }
  return found;
}

function addFrom(view: View, inner: Finding[], found: Finding[]): void {
  for (const finding of inner) for (const span of view.origin(finding)) found.push({ ...finding, ...span });
}

/** The runs that are not just long names. Most in source code are, so this test is what keeps the rest cheap. */
function randomRuns(text: string, places: number[]): Span[] {
  const runs: Span[] = [];
  let end = 0;
  for (const at of places) {
    if (at < end) continue;
    const start = skipBack(TOKEN, text, Math.max(end, at - MIN_RUN + 3), end);
    end = skip(TOKEN, text, at + 2);
    if (end - start >= MIN_RUN && (end - start > 64 || oddness(text, start, end) >= 0.2)) runs.push({ start, end });
  }
  return runs;
}

/** A test of whether one of `runs` starts soon after a place. The places come in order. */
function lookAhead(runs: Span[]): (at: number) => boolean {
  let next = 0;
  return (at) => {
    while (next < runs.length && (runs[next] as Span).end <= at) next++;
    return next < runs.length && (runs[next] as Span).start < at + HINT_REACH;
  };
}

function readRuns(text: string, runs: Span[], found: Finding[]): void {
  let wordEnd = 0;
  let keyEnd = 0;
  let nameEnd = 0;
  for (const run of runs) {
    const { start, end } = run;
    if (start >= keyEnd) keyEnd = readBareKey(text, run, found);
    nameEnd = readVagueNames(text, run, nameEnd, found);
    readVariable(text, run, found);
    readClientArgument(text, run, found);
    if (start < wordEnd) continue;
    const word = { start: skipBack(WORD, text, start, wordEnd), end: skip(WORD, text, end) };
    readTokens(text, word, found);
    wordEnd = word.end;
  }
}

function readBearer({ text, found }: Pass, at: number): number | undefined {
  const isFound = takeCredential(
    { text, found, name: "", sense: "token", before: lineBefore(text, at) },
    at + "bearer ".length,
  );
  return isFound ? found.at(-1)?.end : undefined;
}

const URL_CHARACTER = characterSet(/[^\s"'<>]/);

function readPercentEncoded({ text, views }: Pass, at: number, done: number): number {
  const span = { start: skipBack(URL_CHARACTER, text, at, done), end: skip(URL_CHARACTER, text, at) };
  views.push(percentDecoded(text, span));
  return span.end;
}
