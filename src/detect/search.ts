// Runs the built-in rules: one pass for anchors, a reader for each, then the same again inside what is encoded.
import { createAnchorFinder, MIN_RUN, TOKEN } from "./anchors.js";
import { readCredential, readName, type Search } from "./assignments.js";
import { readCall } from "./calls.js";
import { characterSet, skip, skipBack } from "./characters.js";
import { PHRASES, readFlag, readPgpass, readPhrase } from "./commands.js";
import { readKubernetesSecret, readWebKey } from "./documents.js";
import { encodedTexts, escapedStrings } from "./encoded.js";
import { lineBefore } from "./literals.js";
import { readArmour, readBareKey } from "./private-keys.js";
import { readTokens, WORD } from "./tokens.js";
import type { Finding, Span } from "./types.js";
import { readDsn, readSignedUrl, readUrl } from "./urls.js";
import { percentDecoded, type View } from "./views.js";
import { oddness } from "./words.js";

/** How many encodings or levels of escaping are looked through. */
const MAX_DEPTH = 3;
/** A hint's value starts within this distance of its name. */
const HINT_REACH = 120;
/** An encoded text up to this size is hidden whole if it holds a secret; in a longer one, only the secret is. */
const MAX_HIDDEN_WHOLE = 16 * 1024;

interface Pass extends Search {
  views: View[];
}

/** Reads at a cue. It may return a place, and is then not called for cues before it; `done` is the last one. */
// biome-ignore lint/suspicious/noConfusingVoidType: most readers have nothing to return.
type Reader = (pass: Pass, at: number, done: number) => number | void;

const URL_CHARACTER = characterSet(/[^\s"'<>]/);

function readPercentEncoded({ text, views }: Pass, at: number, done: number): number {
  const span = { start: skipBack(URL_CHARACTER, text, at, done), end: skip(URL_CHARACTER, text, at) };
  views.push(percentDecoded(text, span));
  return span.end;
}

/** Each reader with its cues. In a cue, `?` is any character and `$` any but a letter. */
const READERS: [string[], Reader][] = [
  [
    ["pass", "pwd?", "pw$?", "secret", "token", "key?", "auth", "cred", "cookie", "sess", "salt", "pepper", "psk?"],
    readName,
  ],
  [["mnemonic", "phrase", "seed", "kennwort", "hmac", "jwt?", "otp$", "_pat$", "sid$", "bearer", "license$"], readName],
  [["://?", ":\\/\\/"], ({ text, found }, at) => readUrl(text, at, found)],
  [["@tcp(", "@unix("], ({ text, found }, at) => readDsn(text, at, found)],
  [["sig=", "ure=", "ode="], ({ text, found }, at) => readSignedUrl(text, at, found)],
  [["begin ", "end ?", "private-lines"], ({ text, found }, at, done) => readArmour(text, at, done, found)],
  [
    ["bearer "],
    ({ text, found }, at) =>
      readCredential(text, at + 7, lineBefore(text, at), undefined, found) ? found.at(-1)?.end : 0,
  ],
  [
    [
      "auth",
      "login",
      "logon",
      "signin",
      "sign_in",
      "cred",
      "nnect",
      "mysql",
      "jwt.",
      "hmac",
      "bcrypt.",
      "keyspec",
      "fernet",
      "wifi.",
    ],
    ({ text, found }, at) => readCall(text, at, found),
  ],
  [
    [..."puawknbcxs"].map((letter) => ` -${letter}?`).concat(" --user", " --proxy", " --auth"),
    ({ text, found }, at) => readFlag(text, at, found),
  ],
  [["pgpass", ":5432:", ":6432:", ":*:?"], ({ text, found }, at) => readPgpass(text, at, found)],
  [["kind:", 'kind"'], ({ text, found }, at, done) => readKubernetesSecret(text, at, done, found)],
  [["kty$"], ({ text, found }, at, done) => readWebKey(text, at, done, found)],
  [["%3d?", "%3a?", "%253"], readPercentEncoded],
  ...PHRASES.map((phrase): [string[], Reader] => [
    [phrase.cue],
    ({ text, found }, at) => readPhrase(phrase, text, at, found),
  ]),
];

const findAnchors = createAnchorFinder(
  READERS.flatMap(([cues], index) => cues.map((cue): [string, number] => [cue, index])),
);

/** Everything that the built-in rules find, in any order and with overlaps. */
export function search(text: string, depth = 0): Finding[] {
  const { cues, runs } = findAnchors(text);
  const found: Finding[] = [];
  if (cues.length === 0 && runs.length === 0) return found;

  const random = randomRuns(text, runs);
  readRuns(text, random, found);
  let next = 0;
  const hasRandomAfter = (at: number): boolean => {
    while (next < random.length && (random[next] as Span).end <= at) next++;
    return next < random.length && (random[next] as Span).start < at + HINT_REACH;
  };
  const pass: Pass = { text, found, views: [], hasRandomAfter };
  const done = READERS.map(() => 0);
  for (const { at, item } of cues) {
    const last = done[item] as number;
    if (at >= last) done[item] = READERS[item]?.[1](pass, at, last) || last;
  }
  if (depth === MAX_DEPTH) return found;

  for (const view of [...pass.views, ...escapedStrings(text, cues)])
    readView(view, search(view.text, depth + 1), found);
  for (const { view, lines } of encodedTexts(text, random)) {
    const inner = search(view.text, depth + 1).map(
      (it): Finding => ({ ...it, rule: it.category === "private-key" ? it.rule : "encoded-secret" }),
    );
    const [first] = inner;
    if (first && view.text.length <= MAX_HIDDEN_WHOLE) for (const line of lines) found.push({ ...first, ...line });
    else readView(view, inner, found);
  }
  return found;
}

function readView(view: View, inner: Finding[], found: Finding[]): void {
  for (const finding of inner) for (const span of view.origin(finding)) found.push({ ...finding, ...span });
}

/** The runs that are not just long names. Most in source code are, so this test is what keeps the rest cheap. */
function randomRuns(text: string, places: number[]): Span[] {
  const runs: Span[] = [];
  let end = 0;
  for (const at of places) {
    if (at < end) continue;
    const start = skipBack(TOKEN, text, at, end);
    end = skip(TOKEN, text, at);
    if (end - start >= MIN_RUN && (end - start > 64 || oddness(text, start, end) >= 0.2)) runs.push({ start, end });
  }
  return runs;
}

function readRuns(text: string, runs: Span[], found: Finding[]): void {
  let [wordEnd, keyEnd] = [0, 0];
  for (const { start, end } of runs) {
    if (start >= keyEnd) keyEnd = readBareKey(text, { start, end }, found);
    if (start < wordEnd) continue;
    const word = { start: skipBack(WORD, text, start, wordEnd), end: skip(WORD, text, end) };
    readTokens(text, word, found);
    wordEnd = word.end;
  }
}
