// What counts as a secret, and what is done about it.
import { z } from "zod";
import { label, mode, words } from "./common.js";
import { sourceKeys } from "./sources.js";

const PERSONAL_KINDS = ["email", "phone", "card", "iban", "ip", "national-id"] as const;

const rule = z.strictObject({
  name: label.describe("The rule's id, as findings and secrets.disable give it."),
  pattern: z.string().min(1).describe("An RE2 pattern; a group named secret narrows what is hidden."),
});

export const secrets = z.strictObject({
  mode: mode.default("hide").describe("Whether a secret is hidden, only recorded, or has its request refused."),
  rules: z.array(rule).default([]).describe("Your own patterns for secrets."),
  disable: words.describe("The ids of rules to switch off."),
  ...sourceKeys,
  allow: words.describe("Exact values that are never hidden."),
  personal: z.array(z.enum(PERSONAL_KINDS)).default([]).describe("The kinds of personal data to hide as well."),
  media: z
    .enum(["pass", "block"])
    .default("pass")
    .describe("Whether images, PDFs and audio, which are not scanned, go up or have their request refused."),
  notice: z.boolean().default(false).describe("Whether the model is told what placeholders are."),
});
