// What is kept about each request. These are stored data: fields may be added, never changed.
// Every text here has been masked, so a secret in it is a placeholder.

export const EVENT_TYPES = [
  // A value in new text: replaced, only noted (`mode: observe`), or the cause of a refusal (`mode: block`).
  "hidden",
  "observed",
  "blocked",
  "restored",
  // A call that the client got under another name, so that it did not run.
  "stopped",
  // A value left as its placeholder, because a call or a link would have sent it to `hosts`.
  "withheld",
  // A value restored into a call that sends it to `hosts`: it has no known home, or the wall only logs.
  "sent",
  // A value restored into a command line unquoted, though it has characters that a shell acts on.
  "shell",
  // A value that went up in the clear before it was recognised.
  "exposed",
  // An image, a document or a sound that went up unscanned.
  "media",
  // A part of the request that the provider's API has no place for.
  "dropped",
  // A tool offered under another name, and a call whose name had drifted.
  "renamed",
  "resolved",
  // The provider rejected or dropped thinking because what came before it had changed.
  "prefix",
] as const;

export type EventType = (typeof EVENT_TYPES)[number];

/**
 * Why a call was stopped: it would send a value to a host that is not its home, a value cannot be written safely in
 * its place, it would loosen coatcheck, a `wall.deny` rule matched, or the model miscopied a placeholder.
 */
export type StopReason = "wall" | "landing" | "loosening" | "denied" | "miscopied";

/** Where an exposed value went up in the clear. */
export interface Exposure {
  /** The name of the conversation's log, which is a digest. */
  conversation?: string;
  /** The id of the row of the request that first carried it. */
  request?: string;
  /** A path into that request, as in `AuditEvent.where`. */
  where?: string;
}

export interface Conversion {
  /** The client's API and the provider's. */
  from: string;
  to: string;
  /** The model that the provider was asked for. */
  model?: string;
}

export interface AuditEvent {
  type: EventType;
  /** How often it happened in that place. */
  count: number;
  placeholder?: string;
  /** The detection rule; for `resolved`, the reading that fitted. */
  rule?: string;
  /** The variable that the value was assigned to. */
  name?: string;
  /** A path into the request, such as `messages[2].content[0].content`, or `text` or `call Bash` in the reply. */
  where?: string;
  /** The text around it, as the provider saw it. */
  context?: string;
  /** Added when the row is read: where `context` masks a value that the provider got in the clear. */
  inClear?: readonly number[];
  /** The first of `hosts`. Older rows have only this one. */
  host?: string;
  hosts?: string[];
  /** For `stopped`: the tool's name, why, and what the user can type to let the call through. */
  tool?: string;
  reason?: StopReason;
  command?: string;
  wentUp?: Exposure;
  /** For `media`: its type, such as `image/png`. */
  media?: string;
  from?: string;
  to?: string;
  /** What the user should know or do. */
  advice?: string;
}

export interface RequestRow {
  id: string;
  /** Milliseconds since 1970. */
  time: number;
  /** The caller's id in the store; "" for nobody. */
  caller: string;
  callerName: string;
  /** From the User-Agent header. */
  agent: string;
  upstream: string;
  dialect: string;
  transport: "http" | "websocket" | "library";
  method: string;
  /** Without its query. */
  path: string;
  model?: string;
  /** The mode that applied to this request. With "off" it was not scanned. Older rows do not say. */
  mode?: "hide" | "observe" | "block" | "off";
  conversion?: Conversion;
  /** 499 if the client left before an answer began. */
  status: number;
  /** The gateway's own refusal, or why it ended the reply. */
  error?: { kind: string; message: string };
  /** `added` is the time before the request went up, plus the time spent on the reply. `store` is part of it. */
  ms: { total: number; added: number; store: number };
  usage?: { input?: number; output?: number; cached?: number };
  /** Texts that a pin spared from scanning, and texts that were scanned. */
  texts: { pinned: number; scanned: number };
  /** Complete, even where `events` was cut at its limit. */
  counts: Partial<Record<EventType, number>>;
  events: AuditEvent[];
  /** Whether its bodies were kept. */
  kept?: boolean;
}

/** With `audit.bodies`: what the provider saw and wrote. Of a stream, the assembled parts are kept. */
export interface KeptBodies {
  id: string;
  caller: string;
  /** With those query parameters that choose a format. */
  path: string;
  /** Only headers that carry no credential. */
  headers: Record<string, string>;
  request: string;
  reply: string;
  /** Where `request` and `reply` mask a value that the provider had in the clear. */
  inClear?: { request: readonly number[]; reply: readonly number[] };
  /** A request that was cut short cannot be sent again. */
  truncated: boolean;
}

/** What lists tell of a stored value. It is worked out when asked for, and never holds the value. */
export interface SecretSummary {
  placeholder: string;
  caller: string;
  rule: string;
  name?: string;
  firstSeen: number;
  lastSeen: number;
  /** The public hosts that a call may send it to. Absent if it may go anywhere. */
  homes?: string[];
  /** The hosts that its caller has trusted with it. */
  trusted: string[];
  allowed: boolean;
  exposed: boolean;
}

/** A reply with this status may quote a provider's key in a form that nothing recognises, so it is never kept or shown. */
export const KEY_REFUSED = 401;

export const hostsOf = ({ host, hosts }: AuditEvent): string[] => hosts ?? (host === undefined ? [] : [host]);
