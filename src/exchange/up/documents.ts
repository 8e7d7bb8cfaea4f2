// Decides what a request body is made of: JSON documents, plain text, and binary parts that pass.
// What is none of these is refused.
import { isUtf8 } from "node:buffer";
import { CoatcheckError } from "../../errors.js";
import { SLICE, type Steps } from "../../steps.js";
import { partsOf } from "../../wire/framing/multipart.js";
import type { JsonNode } from "../../wire/json/node.js";
import { JsonError, JsonReader, MAX_DEPTH, MAX_VALUES, type Skipper } from "../../wire/json/reader.js";

/** A span of the body. Without a root it is plain text. */
export interface Document {
  start: number;
  end: number;
  root?: JsonNode;
}

const SNIFF_BYTES = 4096;
const MAX_LINES = 200_000;
const BINARY_MAGIC = /^(?:%PDF-|\x89PNG|\xff\xd8\xff|GIF8|RIFF|OggS|fLaC|ID3)/;

/** Whether bytes start like a file that holds no plain text. */
function looksBinary(bytes: Buffer): boolean {
  const head = bytes.subarray(0, SNIFF_BYTES);
  return BINARY_MAGIC.test(head.toString("latin1", 0, 8)) || head.some((byte) => byte < 7 || (byte > 13 && byte < 26));
}

/** Whether a file that starts like this is worth scanning. A terminal's log is text, control characters and all. */
export function mayHoldText(head: Buffer): boolean {
  if (BINARY_MAGIC.test(head.toString("latin1", 0, 8))) return false;
  // The last character may be cut off.
  const isValid = [0, 1, 2, 3].some((cut) => isUtf8(head.subarray(0, Math.max(head.length - cut, 1))));
  return isValid || !looksBinary(head) || looksUtf16(head);
}

function looksUtf16(bytes: Buffer): boolean {
  const head = bytes.toString("latin1", 0, 16);
  return /^(?:\xff\xfe|\xfe\xff)|^\0?(?:[\t-~]\0){7}/.test(head);
}

/** A file's text, and the way to write it back. An unknown encoding is read byte by byte, which changes nothing. */
export function readAsText(bytes: Buffer): { text: string; encode: (text: string) => Buffer } {
  const isWide = looksUtf16(bytes) && bytes.length % 2 === 0;
  const encoding = isWide ? "utf16le" : isUtf8(bytes) ? "utf8" : "latin1";
  const isSwapped = isWide && (bytes[0] === 0xfe || bytes[0] === 0);
  const ordered = (copy: Buffer): Buffer => (isSwapped ? copy.swap16() : copy);
  return { text: ordered(bytes).toString(encoding), encode: (text) => ordered(Buffer.from(text, encoding)) };
}

const notText = (what: string): CoatcheckError =>
  new CoatcheckError(
    "unsupported",
    `${what} is not UTF-8 text, so it cannot be checked for secrets. Send JSON, text or multipart, in UTF-8.`,
  );

export function refusalOf(error: JsonError): CoatcheckError {
  if (error.reason === "size")
    return new CoatcheckError("too-large", `the request holds more than ${MAX_VALUES} JSON values. Send less at once.`);
  if (error.reason === "depth")
    return new CoatcheckError("unreadable", `the request's JSON nests deeper than ${MAX_DEPTH} levels. Flatten it.`);
  return new CoatcheckError(
    "unreadable",
    `the request is not valid JSON at byte ${error.offset}, so it cannot be checked for secrets. Send it again, whole.`,
  );
}

/** What the documents of one body share. The limit on values holds for all of them together. */
interface Reading {
  values: number;
  skip?: Skipper;
}

export function* readPaced(
  bytes: Buffer,
  start: number,
  end: number,
  reading: Reading = { values: 0 },
): Steps<JsonNode> {
  const reader = new JsonReader(bytes, start, end, reading.skip);
  reader.values = reading.values;
  let root = reader.read(SLICE / 4);
  for (; !root; root = reader.read(SLICE / 4)) yield;
  reading.values = reader.values;
  return root;
}

function* jsonLines(body: Buffer, from: number, to: number, reading: Reading): Steps<Document[]> {
  const documents: Document[] = [];
  for (let start = from; start < to; ) {
    const newline = body.indexOf(0x0a, start);
    const end = newline < 0 || newline > to ? to : newline;
    if (end - start > 8 || body.toString("latin1", start, end).trim() !== "") {
      if (documents.push({ start, end, root: yield* readPaced(body, start, end, reading) }) > MAX_LINES)
        throw new JsonError("size", start);
      yield;
    }
    start = end + 1;
  }
  return documents;
}

type Expectation = "json" | "json-or-lines" | "anything";

function* textual(body: Buffer, from: number, end: number, expected: Expectation, reading: Reading): Steps<Document[]> {
  const start = body[from] === 0xef && body[from + 1] === 0xbb && body[from + 2] === 0xbf ? from + 3 : from;
  try {
    return [{ start, end, root: yield* readPaced(body, start, end, reading) }];
  } catch (error) {
    if (!(error instanceof JsonError) || error.reason !== "syntax" || expected === "json") throw error;
    try {
      return yield* jsonLines(body, start, end, reading);
    } catch (second) {
      if (!(second instanceof JsonError) || second.reason !== "syntax") throw second;
      if (expected !== "anything") throw error;
      return [{ start, end }];
    }
  }
}

function* multipart(body: Buffer, contentType: string): Steps<Document[]> {
  const documents: Document[] = [];
  const reading = { values: 0 };
  for (const { head, headStart, start, end } of partsOf(body, contentType)) {
    const content = body.subarray(start, end);
    if (/^content-(?:transfer-)?encoding:(?!\s*(?:binary|[78]bit|identity)\b)/im.test(head) || looksUtf16(content))
      throw notText("a part of the request");
    if (!isUtf8(body.subarray(headStart, start))) throw notText("a part's header");
    documents.push({ start: headStart, end: start });
    const saysText = /^content-type:\s*(?:text\/|\S*json)/im.test(head) || !/filename|^content-type:/im.test(head);
    const saysMedia = /^content-type:\s*(?:image|audio|video)\//im.test(head);
    if (isUtf8(content) && (saysText || mayHoldText(content.subarray(0, SNIFF_BYTES))))
      for (const document of yield* textual(body, start, end, "anything", reading)) documents.push(document);
    else if (saysText || !(saysMedia || looksBinary(content))) throw notText("a text part of the request");
  }
  return documents.filter(({ start, end }) => start < end);
}

/** `isApi`: the path belongs to a dialect, whose bodies are one JSON document whatever the content type says. */
export function* documentsOf(body: Buffer, contentType: string, isApi: boolean, skip?: Skipper): Steps<Document[]> {
  if (body.length === 0) return [];
  if (/^\s*multipart\//i.test(contentType)) return yield* multipart(body, contentType);
  if (!isUtf8(body) || looksUtf16(body) || /charset="?utf-?(?:7|16|32)/i.test(contentType))
    throw notText("the request");
  if (isApi) return yield* textual(body, 0, body.length, "json", { values: 0, skip });
  if (looksBinary(body)) throw notText("the request");
  const saysText = /^\s*text\//i.test(contentType);
  const isJson = /json/i.test(contentType) || (!saysText && /^\ufeff?\s*[{[]/.test(body.toString("utf8", 0, 64)));
  return yield* textual(body, 0, body.length, isJson ? "json-or-lines" : "anything", { values: 0 });
}
