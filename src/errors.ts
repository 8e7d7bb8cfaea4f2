/** Whose fault it was, and so which status the client gets. */
export type ErrorKind =
  | "config"
  | "unreadable"
  | "unsupported"
  | "too-large"
  | "unauthorized"
  | "forbidden"
  | "not-found"
  | "policy"
  | "busy"
  | "overloaded"
  | "store"
  | "provider"
  | "timeout"
  | "internal";

/** The message names the cause and a next step. It never quotes input, and no `cause` is attached: either may hold a secret. */
export class CoatcheckError extends Error {
  override readonly name = "CoatcheckError";
  readonly kind: ErrorKind;

  constructor(kind: ErrorKind, message: string) {
    super(`coatcheck: ${message}`);
    this.kind = kind;
  }
}

/** The code (`ECONNREFUSED`) or class of a foreign error: the only part of it that is safe to show. */
export function codeOf(error: unknown): string {
  const { code, name } = (error ?? {}) as { code?: unknown; name?: unknown };
  return [code, name].find((word): word is string => typeof word === "string" && /^\w{1,48}$/.test(word)) ?? "unknown";
}

export function asCoatcheckError(error: unknown): CoatcheckError {
  if (error instanceof CoatcheckError) return error;
  return new CoatcheckError(
    "internal",
    `an unexpected fault (${codeOf(error)}). Try again, and report it if it recurs.`,
  );
}

/** A message as part of another one, which has said already that it is from coatcheck. */
export const withoutPrefix = (message: string): string => message.replace(/^coatcheck: /, "");
