// OpenAI Chat Completions, with the variations of compatible hosts, and legacy text completions.
import type { Frame } from "../framing/frame.js";
import type { JsonNode } from "../json/node.js";
import { compilePaths, type PathTable } from "../json/paths.js";
import { CallTracker, partsOf } from "../tools/chat-calls.js";
import { appendSentence, jsonFrame, pathOf, readSpan, speakerByRole, wordNames } from "./common.js";
import type { Dialect, Failure, LaneForm, MakeDelta, ReplyReader, ReplySink, Role } from "./dialect.js";

export const CHAT_BODY: PathTable<Role> = {
  model: "model",
  "{prompt_cache_key,safety_identifier}": "sealed",
  "tools.*.{function,custom}.name": "definition",
  "functions.*.name": "definition",
  "tool_choice.{function,custom}.name": "reference",
  "tool_choice.allowed_tools.tools.*.{function,custom}.name": "reference",
  "function_call.name": "reference",
};

export const CHAT_ENTRY: PathTable<Role> = {
  content: "prose",
  "content.*[type=text].text": "prose",
  "content.*[type=image_url].image_url.url": "media",
  "content.*[type=input_audio].input_audio.data": "media",
  "content.*[type=file].file.file_data": "media",
  tool_call_id: "sealed",
  "audio.id": "sealed",
  "extra_content.google.thought_signature": "sealed",
  "reasoning_details.*.{data,signature,id}": "sealed",
  "reasoning_details.*[signature].text": "sealed",
  "tool_calls.*.id": "sealed",
  "tool_calls.*.extra_content.google.thought_signature": "sealed",
  "tool_calls.*.{function,custom}.name": "call",
  "function_call.name": "call",
  "[role=function|tool].name": "result",
};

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

export function openAiError({ status, message }: Failure): { error: object } {
  const type = status === 429 ? "rate_limit_error" : status < 500 ? "invalid_request_error" : "server_error";
  return { error: { message, type, param: null, code: null } };
}

export const chat: Dialect = {
  name: "chat",
  provider: "openai",
  path: /\/completions$|\/chat\/completions\/[^/]+(?:\/messages)?$/,
  nameRule: wordNames(64),
  history: "messages",
  body: compilePaths(CHAT_BODY),
  entry: compilePaths(CHAT_ENTRY),
  speaker: speakerByRole,
  modelInPath: /\/deployments\/([^/]+)\//d,
  notice(body, sentence) {
    const [first] = body.list("messages");
    const content = first && speakerByRole(first) === "other" ? first.get("content") : undefined;
    if (content) return appendSentence(content, sentence, { type: "text", text: sentence });
    return (
      first && {
        start: first.start,
        end: first.start,
        text: `${JSON.stringify({ role: "system", content: sentence })},`,
      }
    );
  },
  reader: chatReader,
  isProse: (open) => /^choices\.\*\.(?:text|message\.(?:content|refusal))$/.test(pathOf(open)),
  errorBody: openAiError,
  errorEvents: (failure) => [jsonFrame(undefined, openAiError(failure))],
};
