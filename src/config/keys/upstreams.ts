// Where requests go, and under which model's name.
import { z } from "zod";
import { label, mode } from "./common.js";

const upstream = z.strictObject({
  url: z.url({ protocol: /^https?$/ }),
  apiKeyEnv: z.string().min(1).optional(),
  hide: z.boolean().default(true),
  mode: mode.optional(),
});

export const upstreams = z.record(label, upstream).default({});
export const models = z.record(z.string(), z.string().min(1)).default({});
