// What the page and its routes exchange. The page imports this file too, so it imports nothing but the record's types.
import type { AuditEvent, RequestRow, SecretSummary } from "../../audit/record.js";

export const MAX_TRIAL_LENGTH = 65_536;
export const RANGE_HOURS = [1, 24, 168, 720] as const;
export const SHOWN = ["all", "attention", "hidden", "restored", "failed"] as const;

export interface Session {
  name: string;
  isAdmin: boolean;
  isShared: boolean;
  mode: string;
}

/** Everything of one cause, in the range. It has an event or an error. */
export interface Alert {
  key: string;
  event?: AuditEvent;
  error?: RequestRow["error"];
  requests: number;
  /** Of its latest request. */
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

interface Growing {
  /** Older requests are still being read. */
  isLoading: boolean;
}

export interface Overview extends Growing, Latency {
  hasRecord: boolean;
  requests: number;
  counts: RequestRow["counts"];
  alerts: Alert[];
  /** Alerts beyond those that are listed. */
  moreAlerts: number;
  kinds: [rule: string, count: number][];
  buckets: Bucket[];
}

export interface ListedRequest
  extends Pick<RequestRow, "id" | "time" | "callerName" | "agent" | "method" | "path" | "model" | "status" | "counts"> {
  added: number;
  hasError: boolean;
}

export interface RequestList extends Growing {
  rows: ListedRequest[];
  matching: number;
  hasOlder: boolean;
}

export interface RequestDetail {
  row: RequestRow;
  /** False if its contexts and bodies are left out, because they may hold a value that was forgotten since. */
  showsText: boolean;
}

export interface Bodies {
  request: string;
  reply: string;
  isCut: boolean;
}

export interface ListedSecret extends SecretSummary {
  callerName: string;
}

export interface SecretList extends Growing {
  secrets: ListedSecret[];
  matching: number;
}

/** Where the pasted text has a secret. The page already has the text, so none of it is sent back. */
export interface TrialHit {
  start: number;
  end: number;
  placeholder: string;
  rule: string;
}
