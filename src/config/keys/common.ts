// The types that several sections of the configuration share.
import { z } from "zod";

export const mode = z.enum(["hide", "observe", "block"]);
export const label = z.string().regex(/^[A-Za-z][\w-]{0,63}$/, "use a letter, then letters, digits, - and _");
export const words = z.array(z.string().min(1)).default([]);
export const count = (fallback: number): z.ZodDefault<z.ZodInt> => z.int().positive().default(fallback);
