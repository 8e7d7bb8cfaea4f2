// Tool names, and help for weaker models.
import { z } from "zod";

export const tools = z.strictObject({
  namespace: z
    .string()
    .regex(/^[A-Za-z][A-Za-z0-9-]{0,23}$/, "use a letter, then up to 23 letters, digits and -")
    .optional()
    .describe("Offers every tool as mcp__NAMESPACE__name."),
  recover: z.boolean().default(false).describe("Turns a call that a Chat model wrote as text into a real call."),
  repair: z.boolean().default(false).describe("Mends a Chat model's arguments that are not valid JSON."),
  strict: z.boolean().default(false).describe("Offers a Chat model strict schemas, and drops the nulls that they add."),
});
