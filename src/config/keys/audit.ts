// What the record keeps, for how long, and where else it goes.
import { z } from "zod";
import { count } from "./common.js";

const otlp = z.strictObject({
  url: z
    .url({ protocol: /^https?$/ })
    .describe("The collector's whole address for logs, such as http://127.0.0.1:4318/v1/logs."),
  headersEnv: z
    .string()
    .min(1)
    .default("OTEL_EXPORTER_OTLP_HEADERS")
    .describe("The variable that holds headers for the collector, as name=value pairs between commas."),
});

export const audit = z.strictObject({
  bodies: z.boolean().default(false).describe("Whether masked copies of requests and replies are kept."),
  days: count(30).describe("How many days a request stays on record."),
  megabytes: count(256).describe("How large the record may grow before its oldest requests are dropped."),
  otlp: otlp.optional().describe("An OpenTelemetry collector that gets a log record for each request."),
});
