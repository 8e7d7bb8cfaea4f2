// One vocabulary for every API, so that a scenario is written once and runs in all of them.
import type { Cut, Wire, WireEvent } from "../wire.js";

export type Part =
  | { type: "text"; text: string }
  | { type: "thinking"; text: string }
  | { type: "call"; id: string; name: string; input: object };

export type Message =
  | { role: "user"; text: string }
  | { role: "model"; parts: Part[] }
  | { role: "tool"; id: string; name: string; text: string };

export const text = (text: string): Part => ({ type: "text", text });
export const thinking = (text: string): Part => ({ type: "thinking", text });
export const call = (name: string, input: object, id = "call_1"): Part => ({ type: "call", id, name, input });
export const user = (text: string): Message => ({ role: "user", text });
export const model = (...parts: Part[]): Message => ({ role: "model", parts });
export const result = (name: string, text: string, id = "call_1"): Message => ({ role: "tool", id, name, text });

export const SIGNATURE = "c2lnbmF0dXJl";
export const SCHEMA = { type: "object" };

export interface Ask {
  model: string;
  system: string;
  tools: string[];
  stream: boolean;
}

export interface Api {
  name: string;
  wire: Wire;
  /** The member that holds the history. */
  history: string;
  path(ask: Ask): string;
  /** A request without its history. */
  preamble(ask: Ask): object;
  entries(message: Message): object[];
  offered(request): string[];

  whole(parts: Part[], id: string): object;
  events(parts: Part[], cut: Cut, id: string): WireEvent[];
  readWhole(answer): Part[];
  /** Puts a stream's deltas together, as a client does. */
  readEvents(events: WireEvent[]): Part[];
}

/** Gathers streamed parts by key. */
export function assembly() {
  const parts = new Map();
  return {
    start: (key, part) => parts.set(key, { text: "", ...part }),
    add(key, type, piece) {
      if (!piece) return;
      if (!parts.has(key)) parts.set(key, { type, text: "" });
      parts.get(key).text += piece;
    },
    /** A call that was cut short is left out, as clients do. */
    parts: (): Part[] =>
      [...parts.values()].flatMap((part) => {
        if (part.type !== "call") return part.text ? [part] : [];
        try {
          return [call(part.name, JSON.parse(part.text), part.id)];
        } catch {
          return [];
        }
      }),
  };
}

/** What a part's deltas add up to. */
export const sourceOf = (part: Part): string => (part.type === "call" ? JSON.stringify(part.input) : part.text);

export const typed = (type: string, members = {}): WireEvent => ({ name: type, data: { type, ...members } });
