// The rules that are not a vendor's format, and the category of what each finds.
import type { Traits } from "./types.js";

export const GENERAL_RULES = {
  "assigned-password": "password",
  "assigned-token": "token",
  authorization: "token",
  "call-argument": "password",
  "command-password": "password",
  "connection-password": "password",
  cookie: "token",
  "encoded-secret": "token",
  "kubernetes-secret": "password",
  "made-up-password": "password",
  "prefixed-token": "token",
  "printed-secret": "password",
  "private-key": "private-key",
  "service-key": "token",
  "table-column": "password",
  "url-token": "token",
} as const satisfies Record<string, Traits["category"]>;

export type GeneralRule = keyof typeof GENERAL_RULES;
