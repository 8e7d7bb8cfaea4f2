// What the page and its routes exchange. The page imports this file too, so it imports nothing but the record's types.
import type { AuditEvent, KeptBodies, RequestRow, SecretSummary } from "../../audit/record.js";

export const MAX_TRIAL_LENGTH = 65_536;
export const SECRETS_PER_PAGE = 200;
export const RANGE_HOURS = [1, 24, 168, 720] as const;
export const SHOWN = ["all", "attention", "hidden", "restored", "failed"] as const;

export type Mode = NonNullable<RequestRow["mode"]>;

export interface Session {
  name: string;
  isAdmin: boolean;
  isShared: boolean;
  /** The mode of every upstream that has none of its own. */
  mode: Mode;
  /** Those that have. */
  upstreams: { name: string; mode: Mode }[];
  wall: { mode: string; unknown: string };
  mayTrust: boolean;
}

/** What needs attention: an event or an error. */
export interface Cause {
  event?: AuditEvent;
  error?: RequestRow["error"];
  upstream?: string;
  /** The event's placeholder; for a private key, those of all its lines. */
  placeholders?: string[];
  /** The hosts that its value belongs to, which tell two values of one name apart. */
  homes?: string[];
  /** Every host that it names has been trusted since. */
  isTrusted?: boolean;
  /** For an exposure: where the value was first recognised. */
  found?: { request: string; where?: string };
}

/** Everything of one cause. */
export interface Alert extends Cause {
  key: string;
  isDismissed?: boolean;
  requests: number;
  /** Of its latest request; "" if that is no longer on record. */
  id: string;
  time: number;
  callerName: string;
}

export interface Latency {
  median: number | null;
  p95: number | null;
}

export interface Bucket extends Latency {
  time: number;
  requests: number;
  findings: Record<string, number>;
}

export interface Growing {
  /** Older requests are still being read. */
  isLoading: boolean;
  /** How many parts of the store cannot be read. */
  damaged: number;
}

export interface Overview extends Growing, Latency {
  hasRecord: boolean;
  requests: number;
  counts: RequestRow["counts"];
  alerts: Alert[];
  /** Alerts beyond those that are listed. */
  moreAlerts: number;
  /** How many are dismissed. They are listed, in place of the others, only when asked for. */
  dismissed: number;
  kinds: [rule: string, count: number][];
  buckets: Bucket[];
}

export interface ListedRequest
  extends Pick<RequestRow, "id" | "time" | "callerName" | "agent" | "method" | "path" | "model" | "status" | "counts"> {
  added: number;
  hasError: boolean;
  isScanned: boolean;
  isConverted: boolean;
  /** It carried a value in the clear that was recognised later. */
  wentUp: boolean;
}

export interface RequestList extends Growing {
  rows: ListedRequest[];
  matching: number;
  /** How many newer ones match. */
  skipped: number;
  /** What `before` is for the page of newer ones; "" for the newest. */
  newer: string;
  hasOlder: boolean;
}

export interface RequestDetail {
  row: RequestRow;
  /** Its own, and the exposures that later requests found in it. */
  causes: Cause[];
  /** False if its contexts and bodies are left out, because they may hold a value that was forgotten since. */
  showsText: boolean;
}

export interface Bodies {
  request: string;
  reply: string;
  inClear?: KeptBodies["inClear"];
  isCut: boolean;
}

export interface ListedSecret extends SecretSummary {
  callerName: string;
}

export interface SecretList extends Growing {
  secrets: ListedSecret[];
  matching: number;
  skipped: number;
  hasOlder: boolean;
}

/** Where the pasted text has a secret. The page already has the text, so none of it is sent back. */
export interface TrialHit {
  start: number;
  end: number;
  placeholder: string;
  rule: string;
  /** It was called a false alarm, so it goes up as it is. */
  isAllowed?: boolean;
}

/** A change to the configuration: `value` is set at `path`, or with `appends` added to the list there. */
export interface Setting {
  path: string[];
  value: unknown;
  appends?: boolean;
}

/** How to make that change in the file as it is now. */
export interface Placement {
  file: string;
  /** At the file's end, on new lines below `line`, just inside the bracket after `key`, or in place of `key`'s value. */
  how: "end" | "below" | "inside" | "replace";
  line: number;
  key: string;
  text: string;
}

export interface AgentStatus {
  name: string;
  title: string;
  state: "routed" | "partly-routed" | "not-routed" | "cannot-be-routed";
  details: string[];
  lastRequest?: number;
}

export interface ListedGrant {
  host: string;
  /** Absent if the host may have every value of this caller. */
  placeholder?: string;
  name?: string;
  time: number;
  caller: string;
  callerName: string;
}

/** What coatcheck covers. A caller of a shared gateway is shown none of it. */
export interface Coverage {
  /** Absent on a shared gateway, which cannot see its callers' machines. */
  agents?: AgentStatus[];
  /** A command has no count if this process only reads the record, and so has not run it. */
  sources?: { kind: string; name: string; values?: number; problem?: string }[];
  /** What keeps a part of the gateway from working. */
  problems: string[];
}
