// Chat streams may send a call's name in pieces, or repeat it in every chunk. This filter lets each name out once and
// whole, in the call's first delta. It delays frames and never reorders them, so an ordinary stream keeps its bytes.
import { CoatcheckError } from "../../errors.js";
import { type Frame, type FrameFilter, withData } from "../../wire/framing/frame.js";
import { appendTo, type Edit, setString, splice } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { tryReadJson } from "../../wire/json/reader.js";
import type { NameTable } from "../names/names.js";
import { type CallPart, CallTracker, objectAt, partsOf, replace } from "./chat-calls.js";

/** Past either of these, the names are taken as they stand. */
const MAX_WAITING_FRAMES = 4096;
const MAX_WAITING_BYTES = 8 << 20;

/** What `tool_calls` and `function_call` share. Node would encode a string anew for each frame. */
const CALL_MEMBERS = Buffer.from("_call");

interface Waiting {
  frame: Frame;
  edits: Edit[];
  /** How many calls begin in this frame and have no settled name yet. */
  unsettled: number;
}

interface NamedCall {
  pieces: string[];
  kind: CallPart["kind"];
  /** The first delta, until the name is settled. */
  first: { part: CallPart; waiting: Waiting } | undefined;
  name?: string;
}

interface Choice {
  tracker: CallTracker<NamedCall>;
  unsettled: Set<NamedCall>;
}

function writeName({ node, body }: CallPart, kind: CallPart["kind"], name: string): Edit {
  const written = body?.get("name");
  if (written) return setString(written, name);
  const member = `"name":${JSON.stringify(name)}`;
  if (body) return appendTo(body, member);
  const empty = node.get(kind);
  return empty ? replace(empty, `{${member}}`) : appendTo(node, `"${kind}":{${member}}`);
}

export function createNameJoiner(table: NameTable): FrameFilter {
  const choices = new Map<number, Choice>();
  const queue: Waiting[] = [];
  let queuedBytes = 0;

  const isOffered = (name: string): boolean => /^(?:exact|client)$/.test(table.resolve(name).reading);

  /** `go`, `go` is `go` repeated or `gogo` in pieces. The offered names decide, then whether it came with arguments. */
  function join(pieces: readonly string[], repeats: boolean): string {
    const joined = pieces.join("");
    const once = pieces.reduce((name, piece) => (piece.startsWith(name) ? piece : name + piece), "");
    return joined !== once && isOffered(joined) && !(repeats && isOffered(once)) ? joined : once;
  }

  /** Arguments may begin before the name is whole. */
  const isUnfinished = (name: string): boolean =>
    !isOffered(name) && table.offered.some((tool) => table.wireName(tool.name).startsWith(name));

  function settle(choice: Choice, call: NamedCall, name = join(call.pieces, false)): void {
    if (!call.first) return;
    const { part, waiting } = call.first;
    if (name !== part.name) waiting.edits.push(writeName(part, call.kind, name));
    waiting.unsettled--;
    call.name = name;
    call.first = undefined;
    choice.unsettled.delete(call);
  }

  function settleAll(): void {
    for (const choice of choices.values()) for (const call of choice.unsettled) settle(choice, call);
  }

  function readPart(choice: Choice, part: CallPart, delta: JsonNode | undefined, waiting: Waiting): void {
    const call = choice.tracker.callOf(part, delta);
    if (call.name === undefined && !call.first) {
      call.first = { part, waiting };
      waiting.unsettled++;
      choice.unsettled.add(call);
    } else if (part.name !== "") waiting.edits.push(setString(part.body?.get("name") as JsonNode, ""));

    if (call.name !== undefined) {
      if (call.name.includes(part.name)) return;
      throw new CoatcheckError("provider", "the provider changed a tool's name in the middle of its call. Try again.");
    }
    if (part.name !== "") {
      call.pieces.push(part.name);
      call.kind = part.kind;
    }
    if (!part.input?.text) return;
    const name = join(call.pieces, part.name !== "");
    if (isUnfinished(name)) return;
    for (const earlier of choice.unsettled) {
      if (earlier === call) break;
      if (!isUnfinished(join(earlier.pieces, false))) settle(choice, earlier);
    }
    settle(choice, call, name);
  }

  function read(waiting: Waiting): void {
    const { data } = waiting.frame;
    const chunk = tryReadJson(data);
    if (data.length > 0 && (!chunk || chunk.has("error"))) settleAll();
    for (const node of chunk?.list("choices") ?? []) {
      const index = node.numberOf("index") ?? 0;
      const choice = choices.get(index) ?? {
        tracker: new CallTracker<NamedCall>(({ kind }) => ({ pieces: [], kind, first: undefined })),
        unsettled: new Set<NamedCall>(),
      };
      choices.set(index, choice);
      const delta = objectAt(node, "delta");
      for (const part of partsOf(delta)) readPart(choice, part, delta, waiting);
      if (node.has("finish_reason")) for (const call of choice.unsettled) settle(choice, call);
    }
  }

  function release(): Frame[] {
    const blocked = queue.findIndex(({ unsettled }) => unsettled > 0);
    return queue.splice(0, blocked < 0 ? queue.length : blocked).map(({ frame, edits }) => {
      queuedBytes -= frame.data.length;
      return withData(frame, splice(frame.data, edits));
    });
  }

  return {
    push(frame) {
      if (queue.length === 0 && !frame.data.includes(CALL_MEMBERS)) return [frame];
      const waiting: Waiting = { frame, edits: [], unsettled: 0 };
      read(waiting);
      queue.push(waiting);
      queuedBytes += frame.data.length;
      if (queue.length > MAX_WAITING_FRAMES || queuedBytes > MAX_WAITING_BYTES) settleAll();
      return release();
    },
    end() {
      settleAll();
      return release();
    },
  };
}
