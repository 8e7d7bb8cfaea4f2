// Tokens of vendors that are not listed. Most follow one convention: a short name, perhaps a word or two, and a random
// part. So do ids, so the less the name says, the more the random part must differ from an id's.
import { matchAt } from "../characters.js";
import { JUDGED_LENGTH, SHAPE } from "../judge/judge.js";
import { isExample } from "../judge/stand-ins.js";
import { isCommonWord, isRandom } from "../judge/words.js";
import type { Judged } from "./offer.js";

const PREFIX =
  /(?:(?![\da-f]{8}-)[A-Za-z][a-z\d]{1,11}[_-]){1,3}|(?:[A-Z][A-Z\d]{1,7}[_-]){1,2}|[a-z]{1,4}\d?\.|[a-z]_/;
/** Base64 with its padding, or URL-safe text that may have parts. The lookahead keeps it from being read in pieces. */
const BODY =
  /(?=(?<body>[A-Za-z\d+/]{40,200}={1,2}(?![\w=])|(?:\w{6,24}\.)?[A-Za-z\d][\w-]{19,}(?:\.[\w-]{16,}){0,3}))\k<body>/;
const PREFIXED = new RegExp(`(${PREFIX.source})${BODY.source}(?![+/=(]|\\.[a-z]{2,5}\\b)`, "y");

const SAYS_SECRET =
  /(?:^|[_-])(?:[^\W\d_aeiou]{0,3}sk|[a-z]?ak|[a-z]{0,2}pat|secret|\w{0,4}key|tkn|tok|api|token)[_-]/i;
const SAYS_STAGE = /(?:^|[_-])(?:live|prod|sandbox)[_-]/;
/** Publishable keys, digests, and the ids that are as long as a token. */
const SAYS_PUBLIC =
  /(?:^|[_-])(?:pk|pub|public|publishable|phc|cs|cache|idempotency|sha\d+|md5|hash|nonce|id|msg|req|resp|rs|fc|ws|call|toolu|srvtoolu|chatcmpl|cmpl|gen|evt|run|file|cursor|page|next|session|sess|verification)[_-]/i;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;

export function conventionalAt(text: string, at: number): Judged | undefined {
  if (/[_\\]$|\S[-.]$/.test(text.slice(Math.max(0, at - 2), at))) return undefined;
  const [token, prefix = "", body = ""] = matchAt(PREFIXED, text, at) ?? [];
  if (!token || SAYS_PUBLIC.test(prefix)) return undefined;
  const head = body.slice(0, JUDGED_LENGTH);
  if (!isRandom(head) || isExample(head)) return undefined;
  const isToken = UUID.test(head)
    ? prefix.endsWith("_") && SAYS_SECRET.test(prefix)
    : /[A-Za-z\d]{16}/.test(head) &&
      (SAYS_SECRET.test(prefix) || SAYS_STAGE.test(prefix) || (isUnlikeId(prefix, head) && !mayBeId(text, at, token)));
  return isToken
    ? { start: at, end: at + token.length, rule: "prefixed-token", category: "token", evidence: [SHAPE] }
    : undefined;
}

/** Ids are shorter, or start with a time or a version. One in hex is as short as a UUID, or follows a common word. */
function isUnlikeId(prefix: string, body: string): boolean {
  if (/^[\da-f]{40,128}$/.test(body))
    return /^[a-z]{3,12}_(?:v\d_)?$/.test(prefix) && !isCommonWord(prefix.split("_")[0] ?? "");
  return /^(?!01)(?=.*[g-zG-Z])(?=.*\d|.*[a-z][A-Z])(?:[A-Za-z\d]{32,}|(?=.*[a-z][A-Z])[\w.+/=-]{40,})$/.test(body);
}

/** URL-safe base64 starts like a prefix now and then. A SHA-256 has 43 characters, and longer data has more around it. */
function mayBeId(text: string, at: number, token: string): boolean {
  const before = text.slice(Math.max(0, at - 24), at);
  if ((token.length === 43 && token.includes("-")) || /sha\d+=$|(?:\bid|_id|Id|print)"?: ?"$/.test(before)) return true;
  // These are the likeliest to come about by chance, so they must stand alone.
  if (/^[A-Z][a-z\d]|^.[_.]/.test(token) && (/[^\s"'`=]$/.test(before) || /[_-]/.test(token.slice(13)))) return true;
  return /[\w-]{8}[+/\n]$/.test(before) && isRandom(before);
}
