// Chat Completions: what each event of a reply holds.

import { CallTracker, partsOf } from "../../tools/mend/chat-calls.js";
import type { Frame } from "../../wire/framing/frame.js";
import type { JsonNode } from "../../wire/json/node.js";
import { jsonFrame, readSpan } from "../common.js";
import type { LaneForm, MakeDelta, ReplyReader, ReplySink } from "../dialect.js";

function chunk(sample: JsonNode, choice: object): Frame {
  const envelope = ["id", "object", "created", "model"].flatMap((key) => {
    const node = sample.get(key);
    return node ? [[key, JSON.parse(node.source) as unknown]] : [];
  });
  return jsonFrame(undefined, { ...Object.fromEntries(envelope), choices: [{ ...choice, finish_reason: null }] });
}

/** An empty delta names no lane: it may be sent before the lane has started. */
const deltaOf =
  (index: number, shape: (text: string) => object): MakeDelta =>
  (text, sample) =>
    chunk(sample, { index, delta: text ? shape(text) : {} });

interface Choice {
  index: number;
  /** The part that holds its text and reasoning. */
  message: string;
  /** The part of each call. */
  calls: CallTracker<string>;
  finished: boolean;
}

export function chatReader(out: ReplySink): ReplyReader {
  const choices = new Map<number, Choice>();
  let streamed = false;
  let callCount = 0;

  function lane(
    choice: Choice,
    part: string,
    field: string,
    node: JsonNode | undefined,
    form: LaneForm,
    shape: (text: string) => object,
  ): void {
    if (node?.kind !== "string") return;
    if (streamed) out.piece(part, field, node, form, deltaOf(choice.index, shape));
    else out.whole(part, field, node, form);
  }

  function readCalls(choice: Choice, message: JsonNode): void {
    for (const call of partsOf(message)) {
      const { node, kind, body, input } = call;
      const part = streamed ? choice.calls.callOf(call, message) : newCall(choice.index);
      const index = node.numberOf("index");
      out.call(part, { id: node.textOf("id"), name: call.name ? body?.get("name") : undefined });
      if (input?.kind === "object") out.whole(part, "input", input, "text");
      lane(choice, part, "", input, kind === "custom" ? "text" : "json", (text) => {
        if (kind === "legacy") return { function_call: { arguments: text } };
        return { tool_calls: [{ index, [kind]: kind === "custom" ? { input: text } : { arguments: text } }] };
      });
    }
  }

  function newCall(choice: number): string {
    out.flush(`${choice}/message`);
    return `${choice}/${callCount++}`;
  }

  function readMessage(choice: Choice, message: JsonNode): void {
    const part = choice.message;
    const reasoning = (field: string, node: JsonNode | undefined): void =>
      lane(choice, part, field, node, "verbatim", () => ({}));
    lane(choice, part, "content", message.get("content"), "prose", (content) => ({ content }));
    if (message.children.length === 1 && message.get("content")?.kind === "string") return;

    message.list("content").forEach((block, n) => {
      const field = streamed ? "content" : `content${n}`;
      if (block.textOf("type") === "text")
        lane(choice, part, field, block.get("text"), "prose", (content) => ({ content }));
      for (const thought of block.list("thinking")) reasoning(`${field}.thinking`, thought.get("text"));
    });
    lane(choice, part, "refusal", message.get("refusal"), "prose", (refusal) => ({ refusal }));
    lane(choice, part, "transcript", message.get("audio")?.get("transcript"), "prose", (transcript) => ({
      audio: { transcript },
    }));
    for (const field of ["reasoning_content", "reasoning"]) reasoning(field, message.get(field));
    for (const detail of message.list("reasoning_details"))
      for (const field of ["text", "summary"])
        reasoning(`detail${detail.numberOf("index")}.${field}`, detail.get(field));
    out.whole(part, "executed_tools", message.get("executed_tools"), "verbatim");
    for (const note of message.list("annotations"))
      readSpan(out, part, "content", note.get("url_citation"), "character");
    readCalls(choice, message);
  }

  function choiceAt(index: number): Choice {
    let choice = choices.get(index);
    if (!choice) {
      choice = { index, message: `${index}/message`, calls: new CallTracker(() => newCall(index)), finished: false };
      choices.set(index, choice);
    }
    return choice;
  }

  function read(root: JsonNode): void {
    out.model(root.get("model"));
    out.usage(root.get("usage"));
    // A stored completion's messages are listed under `data`.
    for (const [index, message] of streamed ? [] : root.list("data").entries()) readMessage(choiceAt(index), message);
    root.list("choices").forEach((node, position) => {
      const index = node.numberOf("index") ?? position;
      const choice = choiceAt(index);
      const message = node.get(streamed ? "delta" : "message");
      if (message) readMessage(choice, message);
      else if (streamed)
        out.piece(choice.message, "content", node.get("text"), "prose", (text, sample) =>
          chunk(sample, { index, text }),
        );
      else out.whole(choice.message, "content", node.get("text"), "prose");
      out.ignore(node.get("logprobs"));
      if (!node.has("finish_reason") || root.has("error")) return;
      choice.finished = true;
      out.closeAll(`${index}/`);
      if ([...choices.values()].every(({ finished }) => finished)) out.end();
    });
    if (root.has("error")) out.fail();
  }

  return {
    whole: read,
    event(root) {
      streamed = true;
      read(root);
    },
  };
}
