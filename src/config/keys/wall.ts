// Where a restored secret may go.
import { z } from "zod";
import { label } from "./common.js";

const DENY_PRESETS = ["pipe-to-shell", "coatcheck-home"] as const;
const denyRule = z.strictObject({ name: label, tool: z.string().optional(), pattern: z.string().optional() });

export const wall = z.strictObject({
  unknown: z.enum(["log", "withhold"]).default("log"),
  homes: z.record(z.string(), z.array(z.string().min(1))).default({}),
  deny: z.array(z.union([z.enum(DENY_PRESETS), denyRule])).default([]),
});
