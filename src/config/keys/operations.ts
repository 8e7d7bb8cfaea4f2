// The gateway's listener and its store.
import { z } from "zod";
import { count, words } from "./common.js";

export const store = z.strictObject({ url: z.string().min(1).optional(), pinDays: count(45), valueDays: count(180) });

export const server = z.strictObject({
  allowedHosts: words,
  tls: z.strictObject({ cert: z.string().min(1), key: z.string().min(1) }).optional(),
  drainSeconds: count(30),
});
