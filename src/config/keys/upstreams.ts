// Where requests go, and under which model's name.
import { z } from "zod";
import { APIS } from "../apis.js";
import { label, mode } from "./common.js";
import { profileKeys } from "./profile.js";

const upstream = z
  .strictObject({
    url: z.url({ protocol: /^https?$/ }).describe("The provider's base URL, with or without its version."),
    api: z.enum(APIS).optional().describe("The API that it speaks; requests in another API are converted."),
    apiKeyEnv: z.string().min(1).optional().describe("The variable that holds the provider's key."),
    hide: z.boolean().default(true).describe("With false, this upstream sees secrets."),
    mode: mode.optional().describe("The mode for this upstream, in place of secrets.mode."),
  })
  .refine(({ hide, mode }) => hide || mode === undefined || mode === "observe", {
    path: ["mode"],
    error: "hide: false sends secrets to this upstream, which this mode forbids. Remove one of the two",
  });

const model = z.strictObject({
  upstream: label.optional().describe("The configured or built-in upstream that serves this model."),
  model: z.string().min(1).optional().describe("The provider's name for the model; by default, the client's."),
  ...profileKeys,
});

export const upstreams = z.record(label, upstream).default({}).describe("The providers that requests can go to.");

export const models = z
  .record(z.string(), z.union([z.string().min(1), model]))
  .default({})
  .describe("For a client's model name, in which * stands for any text: the provider's name, or where and how to ask.");

export type UpstreamEntry = z.output<typeof upstream>;
export type ModelEntry = z.output<typeof model>;
