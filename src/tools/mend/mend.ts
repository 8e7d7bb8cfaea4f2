// Help for weaker models on Chat Completions: recovery, repair and strict schemas. It works on the provider's side,
// with wire names and placeholders, and its output is then treated as if the provider had written it.
import type { Config } from "../../config/schema.js";
import type { FrameFilter } from "../../wire/framing/frame.js";
import { appendTo, type Edit, setString, splice } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { tryReadJson } from "../../wire/json/reader.js";
import type { NameTable } from "../names/names.js";
import { objectAt, partsOf, replace } from "./chat-calls.js";
import { createStreamMender, isTruncated } from "./mend-stream.js";
import { ArgumentsMender, Offer, TextMender } from "./mending.js";

export { strictEdits } from "./strict.js";

export interface Mender {
  /** Runs after the name joiner. Under repair, a call that cannot be mended throws. */
  stream(): FrameFilter;
  /** `cutOff`: under repair, a call cannot be mended. It is left as it was, and the model should be asked again. */
  whole(body: Buffer): { body: Buffer; cutOff: boolean };
}

function setMember(object: JsonNode, key: string, source: string): Edit {
  const member = object.get(key);
  return member ? replace(member, source) : appendTo(object, `"${key}":${source}`);
}

function recover(offer: Offer, choice: JsonNode, message: JsonNode): Edit[] {
  const mender = new TextMender(offer);
  const released = mender.push(message);
  const { text, calls } = mender.finish(false);
  if (calls.length === 0) return [];
  const edits = [
    setMember(message, "tool_calls", `[${calls.join(",")}]`),
    setMember(choice, "finish_reason", '"tool_calls"'),
  ];
  const content = message.get("content");
  const kept = released + text;
  if (content?.text && content.text !== kept) edits.push(replace(content, JSON.stringify(kept || null)));
  return edits;
}

function mendWhole(offer: Offer, body: Buffer): { body: Buffer; cutOff: boolean } {
  const edits: Edit[] = [];
  let cutOff = false;
  for (const choice of tryReadJson(body)?.list("choices") ?? []) {
    const message = objectAt(choice, "message");
    const truncated = isTruncated(choice.textOf("finish_reason"));
    const parts = partsOf(message);
    if (message && parts.length === 0 && !truncated) edits.push(...recover(offer, choice, message));
    for (const { kind, name, input } of parts) {
      const written = input?.text;
      if (kind === "custom" || !input || written === undefined) continue;
      const mender = new ArgumentsMender(offer, name);
      const mended = mender.push(written) + mender.finish(truncated);
      if (mender.failed) cutOff = true;
      else if (mended !== written) edits.push(setString(input, mended));
    }
  }
  return { body: splice(body, edits), cutOff };
}

export const isMending = ({ recover, repair, strict }: Config["tools"]): boolean => recover || repair || strict;

/** `request` has wire names. Undefined when recovery, repair and strict schemas are all off. */
export function createMender(options: Config["tools"], request: JsonNode, table: NameTable): Mender | undefined {
  if (!isMending(options)) return undefined;
  const offer = new Offer(options, request, table);
  return {
    stream: () => createStreamMender(offer),
    whole: (body) => mendWhole(offer, body),
  };
}
