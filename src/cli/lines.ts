// How a row of the record reads on a terminal. Rows hold masked text from clients and models, which must stay text.
import { type AuditEvent, type EventType, hostsOf, type RequestRow } from "../audit/record.js";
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

function warningOf(event: AuditEvent): string | undefined {
  const { type, name, rule, placeholder, where, wentUp, command, advice } = event;
  const secret = `${name ?? rule} (${placeholder})`;
  const place = where?.replace(/^call /, "call to ");
  const hosts = hostsOf(event).join(", ");
  switch (type) {
    case "stopped": {
      const why = hosts ? `It would have sent ${secret} to ${hosts}.` : advice;
      return [`stopped a ${place}.`, why, command && `To allow it, run: ${command}`].filter(Boolean).join(" ");
    }
    case "withheld": {
      const next = command ? `run: ${command}` : `configure: ${advice}`;
      return `withheld ${secret} from ${hosts} in a ${place}. To allow it, ${next}`;
    }
    case "sent":
      return `${secret} went to ${hosts}, which is not known as its home, in a ${place}.`;
    case "exposed": {
      const places = [wentUp?.request && `request ${wentUp.request}`, wentUp?.where].filter(Boolean).join(", ");
      return `exposed: ${secret}${places && ` in ${places}`}. ${advice}`;
    }
    case "shell":
      return `${secret} entered a command. ${advice}`;
    default:
      return type === "prefix" ? advice : undefined;
  }
}

/** What else happened to the request on its way up. */
function notesOf({ mode, conversion, counts, events }: RequestRow): (string | false | undefined)[] {
  const dropped = events.flatMap(({ type, where }) => (type === "dropped" ? [where] : []));
  return [
    mode === "off" && "not scanned",
    counts.media !== undefined && `unscanned media ×${counts.media}`,
    conversion && `${conversion.from} → ${conversion.to}${conversion.model ? ` (${conversion.model})` : ""}`,
    dropped.length > 0 && `dropped ${dropped.join(", ")}`,
  ];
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
    [...summary, ...notesOf(row)].filter(Boolean).join("; "),
  ];
  return [printable(parts.filter(Boolean).join("  ")), ...warningsOf(row).map((warning) => `          ! ${warning}`)];
}
