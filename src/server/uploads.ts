// Keeps an upload's declared size true, although hiding changes a file's length.
import { DECLARED_SIZE_HEADER, DECLARED_SIZE_MEMBERS, type UploadStep } from "../dialects/files.js";
import { CoatcheckError } from "../errors.js";
import type { Headers, Rerouted, Send } from "../exchange/transport.js";
import { lengthOf, whole } from "../wire/json/edits.js";
import { tryReadJson } from "../wire/json/reader.js";

/** What declares a file is a few names. Anything larger is left as it is. */
const MAX_DECLARATION_BYTES = 64 << 10;

function withoutSize(body: readonly Buffer[]): readonly Buffer[] {
  if (lengthOf(body) > MAX_DECLARATION_BYTES) return body;
  const bytes = whole(body);
  const members = tryReadJson(bytes)?.get("file")?.children ?? [];
  const at = members.findIndex(({ key }) => DECLARED_SIZE_MEMBERS.includes(key));
  const [before, size, after] = [members[at - 1], members[at], members[at + 1]];
  if (!size) return body;
  // One of the commas beside it goes with it.
  const [start, end] = before ? [before.end, size.end] : [size.keyStart, after?.keyStart ?? size.end];
  return [bytes.subarray(0, start), bytes.subarray(end)];
}

function senderFor(step: UploadStep, send: Send, length: number): Send {
  if (step === "start") return (path, body, turn) => send(path, withoutSize(body), turn);
  if (step !== "piece" && step !== "counted-part") return send;
  return (path, body, turn) => {
    if (lengthOf(body) === length) return send(path, body, turn);
    throw new CoatcheckError(
      "unreadable",
      "this part of an upload holds a secret, and hiding it would make the file another size than was declared. Upload the file in one request, or take the secret out of it.",
    );
  };
}

/** `leave` gives the route and the sender for a request with these headers. */
export function fitUpload(
  step: UploadStep,
  body: Buffer,
  given: Headers,
  isHidden: boolean,
  leave: (headers: Headers) => Omit<Rerouted, "body">,
): Rerouted {
  const { [DECLARED_SIZE_HEADER]: _, ...undeclared } = given;
  const { route, send } = leave(isHidden && step === "start" ? undeclared : given);
  // The SDKs call a file's bytes JSON. The provider gets that label, and the exchange a true one.
  const isRaw = step === "piece" || step === "last-piece";
  const headers = isRaw ? { ...route.headers, "content-type": "application/octet-stream" } : route.headers;
  return { body, route: { ...route, headers }, send: isHidden ? senderFor(step, send, body.length) : send };
}
