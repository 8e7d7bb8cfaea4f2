// A provider may quote the key that it refuses. That key is the client's own, and need not look like a secret to any
// rule, so it is taken from the request's headers and blanked in whatever the record keeps.
import { createKnownValues } from "../../detect/known/values.js";
import { SLICE, type Steps } from "../../steps.js";
import type { Route } from "../transport.js";

const CREDENTIAL_NAME = /auth|key|token|secret|cookie/i;
/** A shorter key is a stand-in such as "none", and may be any word of a message. */
const MIN_LENGTH = 8;
/** Slices overlap by more than the longest header that Node takes, so that none cuts a key. */
const OVERLAP = 1 << 16;

export function credentialsOf({ headers, query }: Pick<Route, "headers" | "query">): string[] {
  const credentials: string[] = [];
  const add = (given: string): void => {
    const value = given.replace(/^(?:Bearer|Basic)\s+/i, "");
    if (value.length >= MIN_LENGTH) credentials.push(value);
  };
  for (const name in headers) {
    const value = CREDENTIAL_NAME.test(name) ? headers[name] : undefined;
    if (typeof value === "string") add(value);
    else value?.forEach(add);
  }
  if (query !== "") for (const [name, value] of new URLSearchParams(query)) if (CREDENTIAL_NAME.test(name)) add(value);
  return credentials;
}

export const textWithout = (credentials: readonly string[], text: string): string =>
  credentials.reduce((rest, credential) => rest.replaceAll(credential, "*".repeat(credential.length)), text);

/** A copy in which each credential, escaped or encoded too, is a row of stars. */
export function* bytesWithout(credentials: readonly string[], bytes: Buffer): Steps<Buffer> {
  if (credentials.length === 0) return bytes;
  const known = createKnownValues<true>();
  for (const credential of credentials) known.add(credential, true);
  const copy = Buffer.from(bytes);
  for (let at = 0; at < bytes.length; at += SLICE) {
    for (const { start, end } of known.find(bytes.toString("latin1", at, at + SLICE + OVERLAP)))
      copy.fill("*", at + start, at + end);
    yield;
  }
  return copy;
}
