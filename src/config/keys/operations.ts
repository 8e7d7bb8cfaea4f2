// The gateway's listener and its store.
import { z } from "zod";
import { count, words } from "./common.js";

export const store = z.strictObject({
  url: z
    .string()
    .min(1)
    .optional()
    .describe("A Redis URL, or memory:; without it, the store is SQLite in the home folder."),
  pinDays: count(45).describe("How many days a conversation is remembered after its last use."),
  valueDays: count(180).describe("How many days a caller's values are kept after their last use."),
});

export const server = z.strictObject({
  allowedHosts: words.describe("The names under which clients reach a shared gateway."),
  tls: z
    .strictObject({
      cert: z.string().min(1).describe("The PEM file of the certificate."),
      key: z.string().min(1).describe("The PEM file of its key."),
    })
    .optional()
    .describe("With these, the port serves only TLS."),
  drainSeconds: count(30).describe("How long replies may take to finish after SIGTERM."),
});
