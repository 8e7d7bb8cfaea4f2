// Collects one request's row for the record. All text from a client or a model passes through `safe` first.
import { randomUUID } from "node:crypto";
import type { AuditEvent, Conversion, EventType, Exposure, RequestRow, StopReason } from "../../audit/record.js";
import type { Issued } from "../../core/ledger.js";
import type { CoatcheckError } from "../../errors.js";
import { type Edit, shifted, spliceText } from "../../wire/json/edits.js";
import type { Text } from "../../wire/json/long-text.js";

/** Routine events have their place and context up to this many; those that need action, up to twice as many. */
const MAX_EVENTS = 200;
/** Past that, this many more values are listed briefly, so that a search still finds their request. */
const MAX_BRIEF_EVENTS = 2000;
const ROUTINE: readonly EventType[] = ["hidden", "observed", "restored", "renamed", "media", "dropped"];
const CONTEXT = 48;
/** Text is masked with this much around it, so that no secret is cut before it is recognised. */
const MARGIN = 4096;
const MAX_LABEL = 200;
const MAX_HOSTS = 32;
const AGENT = /^[\w./ -]{0,64}/;

/** A string that shares no memory with the request it was cut from. */
const copy = (text: string): string => Buffer.from(text).toString();

const round = (ms: number): number => Math.round(ms * 100) / 100;

/** The text around one of its edits, with all of them applied. */
export function contextOf(text: Text, edits: readonly Edit[], index: number): string {
  const { start, end } = edits[index] as Edit;
  let first = index;
  let last = index;
  while (first > 0 && (edits[first - 1] as Edit).end > start - CONTEXT) first--;
  while (last + 1 < edits.length && (edits[last + 1] as Edit).start < end + CONTEXT) last++;
  const from = Math.max(0, Math.min(start - CONTEXT, (edits[first] as Edit).start));
  const to = Math.max(end + CONTEXT, (edits[last] as Edit).end);
  return copy(spliceText(text.slice(from, to), shifted(edits.slice(first, last + 1), -from)));
}

type Identity = Pick<
  RequestRow,
  "caller" | "callerName" | "agent" | "upstream" | "dialect" | "transport" | "method" | "path" | "mode"
>;

/** A call that was stopped. Its texts are given as they are, and masked here. */
export interface Stop {
  /** "" for a part of a reply that is not known to be a call. */
  tool: string;
  reason: StopReason;
  /** The value that it was stopped for, if there is one. */
  issued?: Issued;
  /** Every host that the value may not go to. */
  hosts?: readonly string[];
  /** A sentence that says why, where the reason and the hosts do not say it all. */
  advice?: string;
  /** What the user can type to let it through. */
  command?: string;
  /** The call's input as the model wrote it. */
  input?: string;
}

export class Report {
  readonly row: RequestRow;
  readonly #began = performance.now();
  /** By type and subject. Most requests have none. */
  #events: Map<string, AuditEvent> | undefined;
  #brief = 0;
  /** Replaced by one that knows the caller's values, once they are loaded. */
  mask: (text: string) => string;

  constructor(identity: Identity, mask: (text: string) => string) {
    this.mask = mask;
    const time = Date.now();
    this.row = {
      id: time.toString(36) + randomUUID().slice(0, 6),
      time,
      caller: identity.caller,
      callerName: identity.callerName,
      agent: identity.agent,
      upstream: identity.upstream,
      dialect: identity.dialect,
      transport: identity.transport,
      method: identity.method,
      path: identity.path,
      mode: identity.mode,
      status: 499,
      ms: { total: 0, added: 0, store: 0 },
      texts: { pinned: 0, scanned: 0 },
      counts: {},
      events: [],
    };
  }

  safe(label: string): string {
    return copy(this.mask(label.slice(0, MARGIN)).slice(0, MAX_LABEL));
  }

  /** The model's own text around a placeholder. */
  contextIn(text: string, start: number, placeholder: string): string {
    const before = this.mask(text.slice(Math.max(0, start - MARGIN), start)).slice(-CONTEXT);
    const end = start + placeholder.length;
    return copy(before + placeholder + this.mask(text.slice(end, end + MARGIN)).slice(0, CONTEXT));
  }

  /** `describe` is called only for the first event of its type and subject. */
  note(type: EventType, subject: string, describe: () => Omit<AuditEvent, "type" | "count">): void {
    const key = `${type} ${subject}`;
    if (this.#isNew(type, key) && this.#hasRoom(type)) this.#add(key, { type, count: 1, ...describe() });
  }

  noteValue(
    type: EventType,
    { placeholder, traits }: Issued,
    place: string | number,
    describe: () => Partial<AuditEvent>,
  ): void {
    const full = `${type} ${placeholder} ${place}`;
    const isBrief = !this.#events?.has(full) && !this.#hasRoom(type);
    const key = isBrief ? `${type} ${placeholder}` : full;
    if (!this.#isNew(type, key)) return;
    if (isBrief && (!ROUTINE.includes(type) || this.#brief === MAX_BRIEF_EVENTS)) return;
    const event = { type, count: 1, placeholder, rule: traits.rule, name: traits.name && this.safe(traits.name) };
    if (isBrief) this.#brief++;
    this.#add(key, isBrief ? event : Object.assign(event, describe()));
  }

  /** The members of an event that name its hosts. */
  hosts(hosts: readonly string[]): Pick<AuditEvent, "host" | "hosts"> {
    const masked = hosts.slice(0, MAX_HOSTS).map((host) => this.safe(host));
    return masked.length > 0 ? { host: masked[0], hosts: masked } : {};
  }

  /** A call that was stopped for several values is noted once for each. */
  stopped({ tool, reason, issued, hosts = [], advice, command, input = "" }: Stop): void {
    const describe = (): Partial<AuditEvent> => {
      const at = issued ? input.indexOf(issued.placeholder) : -1;
      return {
        tool: this.safe(tool),
        where: tool ? `call ${this.safe(tool)}` : "reply",
        reason,
        ...this.hosts(hosts),
        advice: advice && this.mask(advice),
        command: command && this.mask(command),
        context: issued && at >= 0 ? this.contextIn(input, at, issued.placeholder) : this.safe(input) || undefined,
      };
    };
    const subject = `${tool} ${reason} ${hosts.join()}`;
    if (issued) this.noteValue("stopped", issued, subject, describe);
    else this.note("stopped", subject, describe);
  }

  /** Noted once for each conversation that holds the value in the clear. */
  exposed(issued: Issued, { conversation, request, where }: Exposure): void {
    this.noteValue("exposed", issued, "", () => ({
      wentUp: { conversation, request, where: where && this.safe(where) },
      advice: "It went to the provider in the clear before it was recognised. Rotate it.",
    }));
  }

  converted({ from, to, model }: Conversion): void {
    this.row.conversion = { from, to, model: model && this.safe(model) };
  }

  /** `field` names what the conversion left out, such as `top_k` or `tools[].web_search`. */
  dropped(field: string): void {
    this.note("dropped", field, () => ({ where: this.safe(field) }));
  }

  /** `type` is a media type, or a word such as `image`. `where` is called only for the first of its type. */
  media(type: string, where?: () => string): void {
    this.note("media", type, () => ({ media: this.safe(type), where: where && this.safe(where()) }));
  }

  /** A stream gives its counts piecemeal, so one that is missing or zero leaves the earlier one standing. */
  tokens({ input, output, cached }: NonNullable<RequestRow["usage"]>): void {
    const { usage } = this.row;
    this.row.usage = { input: input || usage?.input, output: output || usage?.output, cached: cached || usage?.cached };
  }

  /** Counts the event, and says whether it is the first of its key. */
  #isNew(type: EventType, key: string): boolean {
    const { counts } = this.row;
    counts[type] = (counts[type] ?? 0) + 1;
    const earlier = this.#events?.get(key);
    if (earlier) earlier.count++;
    return !earlier;
  }

  #hasRoom(type: EventType): boolean {
    return this.row.events.length - this.#brief < (ROUTINE.includes(type) ? MAX_EVENTS : 2 * MAX_EVENTS);
  }

  #add(key: string, event: AuditEvent): void {
    this.#events ??= new Map();
    this.#events.set(key, event);
    this.row.events.push(event);
  }

  prefixChanged(outcome: "rejected" | "dropped", isKnown: boolean): void {
    const cause = isKnown
      ? "This conversation was known to coatcheck and replayed from its pins, so the client probably edited it."
      : "This conversation was not known to coatcheck: it began elsewhere, under another key, or its pins expired.";
    const advice = `The provider ${outcome} thinking because the history before it changed. ${cause} If it goes on, start a new conversation.`;
    this.note("prefix", "", () => ({ rule: isKnown ? "known" : "unknown", advice }));
  }

  fail(error: CoatcheckError): void {
    this.row.error = { kind: error.kind, message: error.message };
  }

  async timeStore<T>(work: () => Promise<T>): Promise<T> {
    const began = performance.now();
    try {
      return await work();
    } finally {
      this.row.ms.store += performance.now() - began;
    }
  }

  finish(): RequestRow {
    const { row } = this;
    row.ms = { total: round(performance.now() - this.#began), added: round(row.ms.added), store: round(row.ms.store) };
    row.path = this.safe(row.path);
    row.agent = AGENT.exec(this.safe(row.agent))?.[0].trim() ?? "";
    row.model &&= this.safe(row.model);
    return row;
  }
}
