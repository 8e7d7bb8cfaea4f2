// Where a restored secret may go.
import { z } from "zod";
import { label } from "./common.js";

const DENY_PRESETS = ["pipe-to-shell", "coatcheck-home"] as const;
const denyRule = z.strictObject({
  name: label.describe("The name by which errors and the record refer to this rule."),
  tool: z.string().optional().describe("An RE2 pattern for the whole name of the tool."),
  pattern: z.string().optional().describe("An RE2 pattern for any part of the call's arguments."),
});
const hosts = z.array(z.string().min(1));

export const wall = z.strictObject({
  mode: z
    .enum(["enforce", "log", "off"])
    .default("enforce")
    .describe("Whether a call that sends a secret to a foreign host is stopped, only recorded, or not examined."),
  withheld: z
    .enum(["stop", "placeholder"])
    .default("stop")
    .describe("Whether a refused call is stopped, or reaches the client with the placeholder left in it."),
  unknown: z
    .enum(["log", "withhold"])
    .default("log")
    .describe("Whether a secret with no known home may go to any host, and is only recorded, or to no public host."),
  trusted: hosts.default([]).describe("Hosts that may have every secret, each with its subdomains."),
  homes: z
    .record(z.string(), hosts)
    .default({})
    .describe("More hosts for a secret, by its variable's name (* matches anything), its rule or its placeholder."),
  callersMayTrust: z
    .boolean()
    .default(true)
    .describe("Whether the callers of a shared gateway may trust hosts for their own secrets."),
  deny: z
    .array(z.union([z.enum(DENY_PRESETS), denyRule]))
    .default([])
    .describe("Calls that end the reply with an error, whether or not they hold a secret."),
});
