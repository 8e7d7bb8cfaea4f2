// Gemini's Interactions API: what each event of a reply holds.
import type { JsonNode } from "../../wire/json/node.js";
import { jsonFrame, readSpan } from "../common.js";
import type { MakeDelta, ReplyReader, ReplySink } from "../dialect.js";
import { speaker } from "./places.js";

const deltaOf =
  (type: string, field: string): MakeDelta =>
  (text, sample) =>
    jsonFrame("step.delta", {
      index: sample.numberOf("index"),
      delta: { [field]: text, type },
      event_type: "step.delta",
    });
const textDelta = deltaOf("text", "text");
const argumentsDelta = deltaOf("arguments_delta", "arguments");

export function reader(out: ReplySink): ReplyReader {
  const calls = new Set<string>();
  let count = 0;

  function readStep(part: string, step: JsonNode | undefined, isStart: boolean): void {
    const type = step?.textOf("type");
    if (!step || speaker(step) !== "model") return;
    if (type === "function_call") {
      calls.add(part);
      out.call(part, { id: step.textOf("id"), name: step.get("name") });
      out.whole(part, "input", step.get("arguments"), "text");
    } else if (type === "model_output")
      for (const [n, content] of step.list("content").entries()) {
        if (isStart) out.piece(part, "text0", content.get("text"), "prose", textDelta);
        else out.whole(part, `text${n}`, content.get("text"), "prose");
        for (const note of content.list("annotations")) readSpan(out, part, `text${n}`, note, "byte");
      }
    else {
      if (type === "tool_search_result") for (const tool of step.list("result")) out.reference(tool.get("name"));
      out.whole(part, "step", step, "verbatim");
    }
  }

  function readDelta(part: string, delta: JsonNode): void {
    const type = delta.textOf("type");
    if (type === "text") out.piece(part, "text0", delta.get("text"), "prose", textDelta);
    else if (type === "arguments_delta")
      out.piece(part, "", delta.get("arguments"), calls.has(part) ? "json" : "verbatim", argumentsDelta);
    else if (type === "function_call") readStep(part, delta, false);
    else if (!delta.has("annotations")) out.whole(part, `delta${count++}`, delta, "verbatim");
    for (const note of delta.list("annotations")) readSpan(out, part, "text0", note, "byte");
  }

  function readInteraction(interaction: JsonNode | undefined): void {
    out.identify(interaction?.textOf("id"));
    out.model(interaction?.get("model"));
    out.usage(interaction?.get("usage"));
    for (const tool of interaction?.list("tools") ?? [])
      if (tool.textOf("type") === "function") out.reference(tool.get("name"));
    for (const [n, step] of (interaction?.list("steps") ?? []).entries()) readStep(String(n), step, false);
  }

  return {
    whole: readInteraction,
    event(root) {
      const type = root.textOf("event_type");
      const part = String(root.numberOf("index"));
      const delta = root.get("delta");
      if (type === "step.delta" && delta) readDelta(part, delta);
      else if (type === "step.start") readStep(part, root.get("step"), true);
      else if (type === "step.stop") out.close(part);
      else if (root.has("error")) out.fail();
      else readInteraction(root.get("interaction"));
      if (type === "interaction.completed") out.end();
    },
  };
}
