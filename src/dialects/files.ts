// Where the APIs' uploads and batches hold an address or a size. An address would lead the client past the gateway,
// and a size that was declared before a secret was hidden is wrong after it.
import type { Headers } from "./routing.js";

/** Anthropic's SDKs fetch a batch's results from the absolute address in the batch. */
export const BATCHES = "/messages/batches";
export const holdsResultsUrl = (path: string): boolean => /\/messages\/batches(?:\/[^/]+(?:\/cancel)?)?\/?$/.test(path);
/** Its group is the start of the member. It ends where the address reaches `BATCHES`. */
export const RESULTS_URL = /("results_url"\s*:\s*")https?:[^"]{0,512}?\\?\/messages\\?\/batches/g;

/** Google's resumable uploads begin with a request that declares the file, whose answer says where to send it. */
export const UPLOAD_URL_HEADERS = ["x-goog-upload-url", "x-goog-upload-control-url"];
export const DECLARED_SIZE_HEADER = "x-goog-upload-header-content-length";
export const DECLARED_SIZE_MEMBERS = ["sizeBytes", "size_bytes"];

/** `piece`: a part of a file, after which the client goes on counting the bytes that it sent. */
export type UploadStep = "start" | "start-of-media" | "piece" | "last-piece" | "counted-part";

export function uploadStepOf(path: string, headers: Headers): UploadStep | undefined {
  const command = headers["x-goog-upload-command"];
  // OpenAI's uploads are given their size when they are made, and check it when they are completed.
  if (command === undefined) return path.endsWith("/parts") && path.includes("/uploads/") ? "counted-part" : undefined;
  if (command.includes("upload")) return command.includes("finalize") ? "last-piece" : "piece";
  if (!command.includes("start")) return undefined;
  const type = String(headers["x-goog-upload-header-content-type"]);
  return /^(?:image\/(?!svg)|audio\/|video\/|application\/pdf)/i.test(type) ? "start-of-media" : "start";
}
