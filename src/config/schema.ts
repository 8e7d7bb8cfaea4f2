// The configuration: every key, its type and its default. An unknown key is an error.
import { z } from "zod";

const MIB = 1024 * 1024;

const mode = z.enum(["hide", "observe", "block"]);
const label = z.string().regex(/^[A-Za-z][\w-]{0,63}$/, "use a letter, then letters, digits, - and _");
const words = z.array(z.string().min(1)).default([]);
const count = (fallback: number): z.ZodDefault<z.ZodInt> => z.int().positive().default(fallback);

const PERSONAL_KINDS = ["email", "phone", "card", "iban", "ip", "national-id"] as const;
const DENY_PRESETS = ["pipe-to-shell", "coatcheck-home"] as const;

const upstream = z.strictObject({
  url: z.url({ protocol: /^https?$/ }),
  apiKeyEnv: z.string().min(1).optional(),
  hide: z.boolean().default(true),
  mode: mode.optional(),
});

const secrets = z.strictObject({
  mode: mode.default("hide"),
  rules: z.array(z.strictObject({ name: label, pattern: z.string().min(1) })).default([]),
  disable: words,
  env: words,
  files: words,
  allow: words,
  personal: z.array(z.enum(PERSONAL_KINDS)).default([]),
  notice: z.boolean().default(false),
});

const tools = z.strictObject({
  namespace: z
    .string()
    .regex(/^[A-Za-z][A-Za-z0-9-]{0,23}$/, "use a letter, then up to 23 letters, digits and -")
    .optional(),
  recover: z.boolean().default(false),
  repair: z.boolean().default(false),
  strict: z.boolean().default(false),
});

const denyRule = z.strictObject({ name: label, tool: z.string().optional(), pattern: z.string().optional() });

const wall = z.strictObject({
  unknown: z.enum(["log", "withhold"]).default("log"),
  homes: z.record(z.string(), z.array(z.string().min(1))).default({}),
  deny: z.array(z.union([z.enum(DENY_PRESETS), denyRule])).default([]),
});

const plugin = z.strictObject({
  path: z.string().min(1),
  reveal: z.boolean().optional(),
  timeoutMs: z.int().positive().optional(),
});

const limits = z.strictObject({
  requestBytes: count(128 * MIB),
  eventBytes: count(64 * MIB),
  silenceSeconds: count(30 * 60),
  memoryBytes: count(1024 * MIB),
  requestsPerCaller: count(2048),
  valuesPerCaller: count(1_000_000),
});

export const configSchema = z.strictObject({
  upstreams: z.record(label, upstream).default({}),
  models: z.record(z.string(), z.string().min(1)).default({}),
  secrets: secrets.prefault({}),
  tools: tools.prefault({}),
  wall: wall.prefault({}),
  plugins: z.array(z.union([z.string().min(1), plugin])).default([]),
  store: z.strictObject({ url: z.string().min(1).optional(), pinDays: count(45), valueDays: count(180) }).prefault({}),
  audit: z.strictObject({ bodies: z.boolean().default(false), days: count(30), megabytes: count(256) }).prefault({}),
  server: z
    .strictObject({
      allowedHosts: words,
      tls: z.strictObject({ cert: z.string().min(1), key: z.string().min(1) }).optional(),
      drainSeconds: count(30),
    })
    .prefault({}),
  limits: limits.prefault({}),
});

export type Config = z.output<typeof configSchema>;
export type ConfigInput = z.input<typeof configSchema>;
export type Mode = z.output<typeof mode>;
