// The record as OpenTelemetry logs, in OTLP's JSON form. Logs travel further than the sealed record, so only the
// members that are listed here go: no context, no body, no path into a request, and no message.
import { isAlert } from "./reader.js";
import { type AuditEvent, hostsOf, type RequestRow } from "./record.js";

/** A row with more events than this still has them all in its counts. */
const MAX_EVENTS = 50;
const SEVERITIES = { INFO: 9, WARN: 13, ERROR: 17 };

type Value = string | number | undefined | Value[] | { [key: string]: Value };

function membersOf(object: Record<string, Value>): object[] {
  return Object.entries(object).flatMap(([key, value]) => (value === undefined ? [] : { key, value: anyValue(value) }));
}

function anyValue(value: Value): object {
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  if (typeof value === "object") return { kvlistValue: { values: membersOf(value) } };
  // A collector refuses a whole batch for one lone surrogate.
  if (typeof value !== "number") return { stringValue: Buffer.from(value ?? "").toString() };
  return { intValue: String(Math.round(value)) };
}

function eventOf(event: AuditEvent): Value {
  const { type, count, placeholder, rule, name, tool, reason, media } = event;
  const hosts = hostsOf(event);
  return { type, count, placeholder, rule, name, tool, reason, media, hosts: hosts.length > 0 ? hosts : undefined };
}

/** One `LogRecord`, as JSON. */
export function logRecordOf(row: RequestRow): string {
  const alerts = row.events.filter(isAlert);
  const severity = row.counts.exposed || row.error ? "ERROR" : alerts.length > 0 ? "WARN" : "INFO";
  const events = [...alerts, ...row.events.filter((event) => !isAlert(event))].slice(0, MAX_EVENTS);
  const counts = Object.entries(row.counts);
  return JSON.stringify({
    timeUnixNano: `${row.time}000000`,
    severityNumber: SEVERITIES[severity],
    severityText: severity,
    eventName: "coatcheck.request",
    body: anyValue([`request ${row.status}`, ...counts.map(([type, count]) => `${count} ${type}`)].join(", ")),
    attributes: membersOf({
      "log.record.uid": row.id,
      "http.request.method": row.method,
      "http.response.status_code": row.status,
      "user_agent.original": row.agent,
      "error.type": row.error?.kind,
      "gen_ai.request.model": row.model,
      "gen_ai.usage.input_tokens": row.usage?.input,
      "gen_ai.usage.output_tokens": row.usage?.output,
      "coatcheck.caller": row.callerName,
      "coatcheck.upstream": row.upstream,
      "coatcheck.api": row.dialect,
      "coatcheck.provider_api": row.conversion?.to,
      "coatcheck.transport": row.transport,
      "coatcheck.mode": row.mode,
      "coatcheck.total_us": row.ms.total * 1000,
      "coatcheck.added_us": row.ms.added * 1000,
      ...Object.fromEntries(counts.map(([type, count]) => [`coatcheck.count.${type}`, count])),
      "coatcheck.events": events.length > 0 ? events.map(eventOf) : undefined,
    }),
  });
}

/** The body of one export. */
export function exportOf(logRecords: readonly string[]): string {
  const resource = JSON.stringify({ attributes: membersOf({ "service.name": "coatcheck" }) });
  const scopeLogs = `[{"scope":{"name":"coatcheck"},"logRecords":[${logRecords.join()}]}]`;
  return `{"resourceLogs":[{"resource":${resource},"scopeLogs":${scopeLogs}}]}`;
}
