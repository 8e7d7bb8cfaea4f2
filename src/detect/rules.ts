// The rules that are not a vendor's format, and how their findings are made.
import type { Sense } from "./names.js";
import type { Finding, Span, Traits } from "./types.js";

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
  "private-key": "private-key",
  "table-column": "password",
  "url-token": "token",
} as const satisfies Record<string, Traits["category"]>;

export type GeneralRule = keyof typeof GENERAL_RULES;

export function finding({ start, end }: Span, rule: GeneralRule, name?: string): Finding {
  const found: Finding = { start, end, rule, category: GENERAL_RULES[rule] };
  if (name) found.name = name;
  return found;
}

export const assignedRule = (sense: Sense): GeneralRule =>
  sense === "password" ? "assigned-password" : "assigned-token";
