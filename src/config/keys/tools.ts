// Tool names, and help for weaker models.
import { z } from "zod";

export const tools = z.strictObject({
  namespace: z
    .string()
    .regex(/^[A-Za-z][A-Za-z0-9-]{0,23}$/, "use a letter, then up to 23 letters, digits and -")
    .optional(),
  recover: z.boolean().default(false),
  repair: z.boolean().default(false),
  strict: z.boolean().default(false),
});
