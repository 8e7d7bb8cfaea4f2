// With `audit.bodies`: copies of what the provider saw and wrote. They are masked whole, and only then cut short.
import { KEY_REFUSED, type KeptBodies } from "../../audit/record.js";
import { PROTOCOL_HEADERS } from "../../dialects/routing.js";
import type { Steps } from "../../steps.js";
import { whole } from "../../wire/json/edits.js";
import type { Route } from "../transport.js";
import type { Turn } from "../turn.js";
import { bytesWithout, credentialsOf } from "./credentials.js";
import { type Marked, maskedBody, unmarked } from "./marked.js";

const MAX_KEPT_LENGTH = 4 << 20;
/** What a request needs to be sent again, by a client with a name and encodings of its own. None is a credential. */
const KEPT_HEADERS = PROTOCOL_HEADERS.filter((name) => name !== "user-agent" && name !== "accept-encoding");
const KEPT_PARAMETERS = ["alt", "beta", "api-version"];

/** What a streamed reply said, assembled. */
export interface Streamed {
  transcript?: readonly { text: string }[];
  /** "complete" if it ended as it should. */
  state: string;
}

function* keptCopy(original: Buffer, { dialect, hider, path }: Turn, route: Route): Steps<Marked> {
  const bytes = yield* bytesWithout(credentialsOf(route), original);
  return yield* maskedBody(unmarked(bytes.toString()), hider, dialect.request, path);
}

/** A reply that broke off may end in the middle of a secret, which nothing could recognise. */
function transcriptOf({ transcript = [], state }: Streamed): Buffer {
  const withoutLastWord = (text: string): string => text.slice(0, Math.max(text.lastIndexOf(" "), 0));
  const parts = transcript.map((part) => (state === "complete" ? part : { ...part, text: withoutLastWord(part.text) }));
  return Buffer.from(JSON.stringify({ parts }));
}

export function* keptBodies(turn: Turn, route: Route, wrote: Buffer | Streamed): Steps<KeptBodies> {
  const { report } = turn;
  const { query, headers } = route;
  const request = yield* keptCopy(whole(turn.body), turn, route);
  const reply =
    report.row.status === KEY_REFUSED
      ? unmarked("")
      : yield* keptCopy(Buffer.isBuffer(wrote) ? wrote : transcriptOf(wrote), turn, route);
  const kept = ({ inClear }: Marked): number[] => inClear.filter((at) => at < MAX_KEPT_LENGTH);
  const parameters = [...new URLSearchParams(query)].filter(([name]) => KEPT_PARAMETERS.includes(name));
  return {
    id: report.row.id,
    caller: report.row.caller,
    path: report.mask(turn.path + (parameters.length > 0 ? `?${new URLSearchParams(parameters)}` : "")),
    headers: Object.fromEntries(
      KEPT_HEADERS.flatMap((name) => (headers[name] ? [[name, report.mask(String(headers[name]))]] : [])),
    ),
    request: request.text.slice(0, MAX_KEPT_LENGTH),
    reply: reply.text.slice(0, MAX_KEPT_LENGTH),
    inClear: { request: kept(request), reply: kept(reply) },
    truncated: request.text.length > MAX_KEPT_LENGTH,
  };
}
