// With `audit.bodies`: copies of what the provider saw and wrote. They are masked whole, and only then cut short.
import type { KeptBodies } from "../../audit/record.js";
import type { Hider } from "../../core/hider.js";
import { isStructural } from "../../core/structural.js";
import type { Steps } from "../../steps.js";
import { type Edit, splice, spliceText, whole } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { tryReadJson } from "../../wire/json/reader.js";
import type { Route } from "../transport.js";
import type { Turn } from "../turn.js";
import { entriesOf } from "../up/outline.js";
import { tag } from "../up/roles.js";
import { decode, encodeEdits } from "../up/texts.js";

const MAX_KEPT_LENGTH = 4 << 20;
/** What a request needs to be sent again. No credential is among them. */
const KEPT_HEADERS = ["content-type", "accept", "anthropic-version", "anthropic-beta", "openai-beta"];
const KEPT_PARAMETERS = ["alt", "beta", "api-version"];

/** What a streamed reply said, assembled. */
export interface Streamed {
  transcript?: readonly { text: string }[];
  /** "complete" if it ended as it should. */
  state: string;
}

export function* maskStrings(node: JsonNode, hider: Hider, edits: Edit[]): Steps<void> {
  if (!isStructural(node.key)) yield* encodeEdits(node.keyNode(), yield* hider.masks(node.key), edits);
  if (node.tag === "credential")
    edits.push({ start: node.start, end: node.end, text: node.kind === "object" ? "{}" : '""' });
  else if (node.kind === "string")
    yield yield* encodeEdits(node, yield* hider.masks(yield* decode(node), node.key), edits);
  else for (const child of node.children) yield* maskStrings(child, hider, edits);
}

function* masked(bytes: Buffer, { dialect, hider }: Turn): Steps<string> {
  const root = tryReadJson(bytes);
  if (!root) {
    const text = bytes.toString();
    return spliceText(text, yield* hider.masks(text));
  }
  const body = dialect.unwrap?.(root) ?? root;
  tag(dialect.body, body);
  for (const entry of entriesOf(dialect, body)) tag(dialect.entry, entry);
  const edits: Edit[] = [];
  yield* maskStrings(root, hider, edits);
  return splice(bytes, edits).toString();
}

/** A reply that broke off may end in the middle of a secret, which nothing could recognise. */
function transcriptOf({ transcript = [], state }: Streamed): Buffer {
  const withoutLastWord = (text: string): string => text.slice(0, Math.max(text.lastIndexOf(" "), 0));
  const parts = transcript.map((part) => (state === "complete" ? part : { ...part, text: withoutLastWord(part.text) }));
  return Buffer.from(JSON.stringify({ parts }));
}

export function* keptBodies(turn: Turn, { query, headers }: Route, wrote: Buffer | Streamed): Steps<KeptBodies> {
  const { report } = turn;
  const request = yield* masked(whole(turn.body), turn);
  const reply = yield* masked(Buffer.isBuffer(wrote) ? wrote : transcriptOf(wrote), turn);
  const parameters = [...new URLSearchParams(query)].filter(([name]) => KEPT_PARAMETERS.includes(name));
  return {
    id: report.row.id,
    caller: report.row.caller,
    path: report.mask(turn.path + (parameters.length > 0 ? `?${new URLSearchParams(parameters)}` : "")),
    headers: Object.fromEntries(
      KEPT_HEADERS.flatMap((name) => (headers[name] ? [[name, report.mask(String(headers[name]))]] : [])),
    ),
    request: request.slice(0, MAX_KEPT_LENGTH),
    reply: reply.slice(0, MAX_KEPT_LENGTH),
    truncated: request.length > MAX_KEPT_LENGTH,
  };
}
