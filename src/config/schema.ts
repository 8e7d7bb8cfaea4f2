// The configuration: keys/ gives every key its type and its default. An unknown key is an error.
import { z } from "zod";
import { audit } from "./keys/audit.js";
import type { mode } from "./keys/common.js";
import { limits } from "./keys/limits.js";
import { server, store } from "./keys/operations.js";
import { secrets } from "./keys/secrets.js";
import { tools } from "./keys/tools.js";
import { models, upstreams } from "./keys/upstreams.js";
import { wall } from "./keys/wall.js";

const plugin = z.strictObject({
  path: z.string().min(1).describe("The plugin's module."),
  reveal: z.boolean().optional().describe("Let the plugin ask for real values."),
  timeoutMs: z.int().positive().optional().describe("How long each of its hooks may take."),
});

export const configSchema = z.strictObject({
  upstreams,
  models,
  secrets: secrets.prefault({}),
  tools: tools.prefault({}),
  wall: wall.prefault({}),
  plugins: z
    .array(z.union([z.string().min(1), plugin]))
    .default([])
    .describe("Modules of your own that hook into each exchange."),
  store: store.prefault({}),
  audit: audit.prefault({}),
  server: server.prefault({}),
  limits: limits.prefault({}),
});

export type Config = z.output<typeof configSchema>;
export type ConfigInput = z.input<typeof configSchema>;
export type Mode = z.output<typeof mode>;
