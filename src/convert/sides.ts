// What an API gives the converter: a side that faces clients, and a side that faces providers.
import type { Profile } from "../config/keys/profile.js";
import type { Steps } from "../steps.js";
import type { NameRule, NameTable } from "../tools/names/names.js";
import type { FrameFilter } from "../wire/framing/frame.js";
import type { Edit } from "../wire/json/edits.js";
import type { JsonNode } from "../wire/json/node.js";
import type { BlockEvent, Ending, ModelInfo, Problem, ReplyEvent } from "./reply.js";
import type { History, Media, Notes, Prompt, Request } from "./request.js";

export interface StreamWriter {
  readonly contentType: string;
  /** What the client gets for one event, which may be nothing. */
  write(event: BlockEvent): string;
  /** The events that report an error in the middle of a stream. Without them, the stream is broken off. */
  fail?(problem: Problem): string;
}

export interface ClientSide {
  /** The paths whose requests it reads. */
  paths: RegExp;
  /** Whether its clients send opaque state back, so that a reply's record can travel with the reply. */
  carriesRecords: boolean;
  /** Headers of every reply. */
  headers?: Record<string, string>;
  /** Reads all of a request but its history. */
  read(root: JsonNode, target: { path: string; query: string }, notes: Notes): Steps<Request>;
  entriesOf(root: JsonNode): readonly JsonNode[];
  /** Adds an entry to those before it. It changes none of their turns but the last. Gives steps if that may take long. */
  readEntry(entry: JsonNode, index: number, history: History, notes: Notes): Steps<unknown> | undefined;
  stream(request: Request): StreamWriter;
  whole(request: Request, ending: Ending): object;
  counted(tokens: number): object;
  model(model: ModelInfo): object;
  models(models: readonly ModelInfo[]): object;
  error(problem: Problem): { status: number; body: object };
  /** Takes what the converter put into earlier replies out of a request that goes up unconverted. */
  strip(root: JsonNode, summaryOf: (sealed: string) => string): Steps<Edit[]>;
}

export interface ReplyReader {
  /** Evens out the frames of a stream before they are read. */
  filter?: FrameFilter;
  /** `root` is undefined for data that is not JSON. */
  event(root: JsonNode | undefined, name: string | undefined, data: Buffer): ReplyEvent[];
  whole(root: JsonNode): ReplyEvent[];
}

export interface ProviderSide {
  nameRule: NameRule;
  /** What holds for a model of which nothing else is known. */
  usual?: Profile;
  /** Whether a result can load tools that were offered as deferred. */
  defersTools?: boolean;
  /** The member of a request that holds the conversation. */
  history: string;
  takes(media: Media): boolean;
  /** The path has its version and its query. */
  write(prompt: Prompt, notes: Notes): Steps<{ path: string; body: object }>;
  reader(names: NameTable): ReplyReader;
  /** The member that holds a count of tokens, if the API can count them. */
  countMember?: string;
  models?: { path: string; read(root: JsonNode): ModelInfo[] };
}
