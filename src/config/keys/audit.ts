// What the record keeps, and for how long.
import { z } from "zod";
import { count } from "./common.js";

export const audit = z.strictObject({ bodies: z.boolean().default(false), days: count(30), megabytes: count(256) });
