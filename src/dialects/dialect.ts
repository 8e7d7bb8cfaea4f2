// What the gateway must know about one API. A dialect only says where things are; it changes nothing itself.

import type { Form } from "../core/restorer.js";
import type { Frame } from "../wire/framing/frame.js";
import type { OpenValue } from "../wire/json/nesting.js";
import type { JsonNode } from "../wire/json/node.js";
import type { RequestFormat } from "./request.js";

export type { Role } from "./request.js";

/** `verbatim` is never restored: reasoning, and calls that the provider runs itself. */
export type LaneForm = Exclude<Form, "raw" | "fragment"> | "verbatim";

/** Makes a delta for a lane. `sample` is the lane's last event, and `previous` the last event that the client got. */
export type MakeDelta = (text: string, sample: JsonNode, previous: JsonNode) => Frame;

export interface CallHead {
  id?: string;
  name?: JsonNode;
  /** Responses' namespace. */
  group?: JsonNode;
  /** For a tool of the provider's that the client runs: its name, which is never mapped. */
  builtIn?: string;
}

/**
 * Where a dialect reports what an event holds. A reply is made of parts (a block, an item, a call), and a part of
 * fields. With several choices, a part's key starts with the choice and a slash. Strings that are not reported are
 * restored as plain text.
 */
export interface ReplySink {
  /** The part is a call that the client will run. */
  call(part: string, head: CallHead): void;
  /** The next piece of a streamed field. */
  piece(part: string, field: string, node: JsonNode | undefined, form: LaneForm, makeDelta: MakeDelta): void;
  /** All of a field, for the first time or again. It may be an object. */
  whole(part: string, field: string, node: JsonNode | undefined, form: LaneForm): void;
  /** Held text must be released now; more may follow. */
  flush(part: string, field?: string): void;
  close(part: string): void;
  closeAll(prefix?: string): void;
  /** Another answer follows in the same reply, and may use the same keys. */
  nextAnswer(): void;
  /** Neither restored nor pinned. */
  ignore(node: JsonNode | undefined): void;
  /** A number that counts into these fields' text, joined. */
  offset(part: string, fields: readonly string[], node: JsonNode | undefined, unit: "character" | "byte"): void;
  /** A tool's name outside a call. */
  reference(name: JsonNode | undefined, group?: JsonNode): void;
  model(node: JsonNode | undefined): void;
  usage(node: JsonNode | undefined): void;
  /** The id by which a later request may continue from this reply. */
  identify(id: string | undefined): void;
  /** The id by which a later request may refer to one of its items. */
  identifyItem(id: string | undefined): void;
  /** The provider's list of reasoning that it withheld from the model. */
  transformations(node: JsonNode | undefined): void;
  /** The reply is complete. */
  end(): void;
  /** The provider has reported an error. */
  fail(): void;
}

export interface ReplyReader {
  whole(root: JsonNode): void;
  event(root: JsonNode, name: string | undefined): void;
}

export interface Failure {
  status: number;
  message: string;
}

export type Provider = "anthropic" | "openai" | "gemini" | "bedrock";

export interface Dialect extends RequestFormat {
  name: string;
  provider?: Provider;
  /** Tested against the path without its query. */
  path: RegExp;
  request: RequestFormat;

  reader(out: ReplySink): ReplyReader;
  /** Whether a string at this place of a whole answer is surely prose, going by what came before it. */
  isProse(open: readonly OpenValue[]): boolean;

  /** The status of a refusal on policy, where agents would retry a 400. */
  policyStatus?: number;
  errorBody(failure: Failure): unknown;
  errorHeaders?(failure: Failure): Record<string, string>;
  /** The events that end a stream with an error. */
  errorEvents(failure: Failure, previous: JsonNode | undefined): Frame[];
  /** The client heeds only an error that follows the events as bare JSON. */
  endsWithBareError?: boolean;
}
