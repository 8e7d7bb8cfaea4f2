// Rules that start from a random value and look back, for settings that are too common in code to be cues.
import { matchAt } from "./characters.js";
import { judge } from "./judge.js";
import { readName } from "./links.js";
import { isAboutSomething, senseOf } from "./names.js";
import type { Finding, Span } from "./types.js";

const VAGUE_NAME =
  /(?:salt|sess(?:ion)?_?(?:id)?|sid|seed|hmac|otp|licen[sc]e|encrypt|_pat|_sk)(?=\\*["']?\]?(?: ?[:=]>? ?|, ?)\\*["']?[\w+/-])/gi;
/** The name is just before the run, or is its first part. */
const [BEFORE_RUN, INTO_RUN] = [32, 64];

/** Reads the vague names at `run`. Returns the place up to which names have been read; `done` is the last one. */
export function readVagueNames(text: string, run: Span, done: number, found: Finding[]): number {
  const from = Math.max(0, run.start - BEFORE_RUN);
  let end = done;
  const near = text.slice(from, Math.min(run.end, run.start + INTO_RUN));
  // `matchAll` copies its pattern, which costs more than this search.
  if (near.search(VAGUE_NAME) < 0) return end;
  for (const { index } of near.matchAll(VAGUE_NAME)) {
    if (from + index >= end) end = readName({ text, found, hasRandomAfter: () => true }, from + index);
  }
  return end;
}

/** A whole line of a .env file. The run starts at the name, or at the value if that is quoted. */
const VARIABLE =
  /(?:(?<=(?:^|[\t→]|export )([A-Z][A-Z\d_]{1,63})=["'])|(?<=^|[\t→]|export )([A-Z][A-Z\d_]{1,63})=)([\w+/-]{32,512}={0,2})["']?\r?$/dmy;
const NOT_SECRET = /PUB|KEY|TOKEN|_ID|SHA|HASH|SUM|NONCE|SIG|CERT|VERIFICATION|CURSOR|CID|ADDR|DATA|ICON|B64|BASE64/;

/** Whatever a variable is called, a long random value in mixed case is seldom anything but a secret. */
export function readVariable(text: string, run: Span, found: Finding[]): void {
  const match = matchAt(VARIABLE, text, run.start);
  if (!match) return;
  const [name = "", value = ""] = [match[1] ?? match[2], match[3]];
  if (!/[a-z][A-Z]/.test(value) || NOT_SECRET.test(name) || isAboutSomething(name) || senseOf(name)) return;
  const [start = 0, end = 0] = match.indices?.[3] ?? [];
  const secret = judge(text, { start, end }, { name, sense: "hint" }, "literal");
  if (secret) found.push(secret);
}

const CALLS = [
  /(?:[cC]lient|Api|API|SDK|search|bot\.run)\((?:["'][\w-]{1,64}["'], ?)?/, // a service's client
  /(?:crypt|[cC]ipheriv)\((?!\w*[kK]ey)[^,()\n]{1,64}, ?/, // the key comes after the data or the algorithm
  /(?:SecurityKey|CookieStore|Cipher|Signer|Serializer)\((?:[\w.[\]]{1,32}\()?b?/,
];
/** The last string that one of these is called with. */
const CLIENT_ARGUMENT = new RegExp(
  `(?<=(?:${CALLS.map(({ source }) => source).join("|")})["'])[\\w+/=.-]{24,512}(?=["'](?:\\)|, ?[^"' ]))`,
  "y",
);

export function readClientArgument(text: string, { start }: Span, found: Finding[]): void {
  const value = matchAt(CLIENT_ARGUMENT, text, start)?.[0];
  if (!value || /^[\da-f]{8}-|^[\da-f]{24}$/.test(value)) return;
  const secret = judge(
    text,
    { start, end: start + value.length },
    { name: "", sense: "hint", rule: "call-argument" },
    "literal",
  );
  if (secret) found.push(secret);
}
