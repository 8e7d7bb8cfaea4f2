// How a row of the record reads on a terminal. Rows hold masked text from clients and models, which must stay text.
import type { AuditEvent, EventType, RequestRow } from "../audit/record.js";
import { printable } from "../config/file.js";

const SUMMARISED: readonly [EventType, string][] = [
  ["hidden", "hid"],
  ["observed", "saw"],
  ["blocked", "blocked"],
  ["restored", "restored"],
];

/** `github-pat ×2, private-key` */
function kindsOf(events: readonly AuditEvent[], type: EventType): string {
  const counts = new Map<string, number>();
  for (const { type: own, rule = "", count } of events)
    if (own === type) counts.set(rule, (counts.get(rule) ?? 0) + count);
  return [...counts].map(([rule, count]) => (count > 1 ? `${rule} ×${count}` : rule)).join(", ");
}

function warningOf({ type, name, rule, placeholder, host, where, advice }: AuditEvent): string | undefined {
  const secret = `${name ?? rule} (${placeholder})`;
  const place = where?.replace(/^call /, "call to ");
  if (type === "withheld") return `withheld ${secret} from ${host} in a ${place}. To allow it, configure: ${advice}`;
  if (type === "sent") return `${secret} has no known home, and went to ${host} in a ${place}.`;
  if (type === "exposed") return `exposed: ${secret}. ${advice}`;
  if (type === "shell") return `${secret} entered a command. ${advice}`;
  return type === "prefix" ? advice : undefined;
}

/** What the user should know or act on. */
export function warningsOf({ events, error }: RequestRow): string[] {
  return [...events.flatMap((event) => warningOf(event) ?? []), ...(error ? [error.message] : [])].map(printable);
}

export function linesOf(row: RequestRow): string[] {
  const summary = SUMMARISED.flatMap(([type, verb]) =>
    row.counts[type] ? `${verb} ${kindsOf(row.events, type)}` : [],
  );
  const time = new Date(row.time).toTimeString().slice(0, 8);
  const parts = [
    time,
    row.status,
    `${row.method} ${row.path}`,
    row.model,
    `${Math.round(row.ms.total)} ms`,
    summary.join("; "),
  ];
  return [printable(parts.filter(Boolean).join("  ")), ...warningsOf(row).map((warning) => `          ! ${warning}`)];
}
