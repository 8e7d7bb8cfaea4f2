// What counts as a secret, and what is done about it.
import { z } from "zod";
import { label, mode, words } from "./common.js";
import { sourceKeys } from "./sources.js";

const PERSONAL_KINDS = ["email", "phone", "card", "iban", "ip", "national-id"] as const;

export const secrets = z.strictObject({
  mode: mode.default("hide"),
  rules: z.array(z.strictObject({ name: label, pattern: z.string().min(1) })).default([]),
  disable: words,
  ...sourceKeys,
  allow: words,
  personal: z.array(z.enum(PERSONAL_KINDS)).default([]),
  notice: z.boolean().default(false),
});
