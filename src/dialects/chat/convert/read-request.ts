// Reads a Chat client's request into the neutral form.
import { SHOWN_MARK } from "../../../convert/marks.js";
import {
  addModelTurn,
  cannotCarry,
  effortNamed,
  fileIn,
  isFalse,
  mediaAt,
  ONE_ANSWER,
  objectAt,
  required,
  samplingOf,
  sortMembers,
  stringAt,
  stringsAt,
  textPart,
  unknownType,
  wordOf,
  wrapped,
} from "../../../convert/reading.js";
import {
  type Call,
  type Content,
  type History,
  type ModelPart,
  type Notes,
  type Request,
  SAMPLING,
  type ToolChoice,
} from "../../../convert/request.js";
import type { Steps } from "../../../steps.js";
import type { JsonNode } from "../../../wire/json/node.js";
import { formatOf, toolOf } from "./openai.js";

const CARRIED = [
  ..."model messages tools tool_choice parallel_tool_calls max_tokens max_completion_tokens stop stream stream_options".split(
    " ",
  ),
  ..."response_format reasoning_effort prompt_cache_key n".split(" "),
  ...SAMPLING,
];
const USE_TOOLS = "Use tools and tool_choice, which have replaced it.";
const REFUSED = { audio: undefined, web_search_options: undefined, functions: USE_TOOLS, function_call: USE_TOOLS };

function readPart(part: JsonNode, where: string): Content {
  switch (part.textOf("type")) {
    case "text":
    case "refusal":
      return textPart(required(stringAt(part, "text") ?? stringAt(part, "refusal"), `${where}.text`));
    case "image_url": {
      const url = stringAt(part.get("image_url"), "url") ?? stringAt(part, "image_url");
      return mediaAt(required(url, `${where}.image_url.url`), "image/*", where);
    }
    case "file":
      return fileIn(part.get("file"), `${where}.file`);
    case "input_audio": {
      const audio = part.get("input_audio");
      const data = required(stringAt(audio, "data"), `${where}.input_audio.data`);
      return { kind: "media", type: `audio/${audio?.textOf("format") ?? "wav"}`, data, where };
    }
    default:
      throw unknownType(part, where);
  }
}

function readContent(message: JsonNode, where: string): Content[] {
  const text = stringAt(message, "content");
  // Mistral keeps its reasoning among the parts.
  const read = (part: JsonNode, i: number): Content[] =>
    part.textOf("type") === "thinking" ? [] : [readPart(part, `${where}.content[${i}]`)];
  return text ? [textPart(text)] : message.list("content").flatMap(read);
}

function readCall(call: JsonNode, where: string): Call {
  const custom = objectAt(call, "custom");
  const body = custom ?? objectAt(call, "function");
  const input = custom
    ? wrapped(custom.textOf("input"))
    : (objectAt(body, "arguments") ?? body?.textOf("arguments") ?? "");
  return {
    kind: "call",
    id: call.textOf("id"),
    name: required(body?.textOf("name"), `${where}.tool_calls[].name`),
    input,
  };
}

function readReply(message: JsonNode, where: string, notes: Notes): ModelPart[] {
  if (message.has("audio")) throw cannotCarry(`${where}.audio`);
  if (message.has("function_call")) throw cannotCarry(`${where}.function_call`, USE_TOOLS);
  const reasoning = message.textOf("reasoning_content") || message.textOf("reasoning");
  if (reasoning && !reasoning.startsWith(SHOWN_MARK)) notes.dropped("another model's reasoning");
  const parts: ModelPart[] = stringsAt(message, "refusal").map(textPart);
  for (const part of readContent(message, where)) {
    if (part.kind !== "text") throw cannotCarry(`${where}.content`);
    parts.push(part);
  }
  return parts.concat(message.list("tool_calls").map((call) => readCall(call, where)));
}

function readChoice(choice: JsonNode | undefined): ToolChoice | undefined {
  const mode = choice?.text;
  if (mode === "auto" || mode === "none" || mode === "required") return { mode };
  if (!choice || choice.kind === "scalar") return undefined;
  const allowed = objectAt(choice, "allowed_tools");
  const only = (allowed?.list("tools") ?? [choice]).map((tool) => ({
    name: required((tool.get("function") ?? tool.get("custom"))?.textOf("name"), "tool_choice.function.name"),
  }));
  return { mode: allowed?.textOf("mode") === "auto" ? "auto" : "required", only };
}

export function* readRequest(root: JsonNode, _target: unknown, notes: Notes): Steps<Request> {
  sortMembers(root, CARRIED, REFUSED, notes);
  if ((root.numberOf("n") ?? 1) > 1) throw cannotCarry("n", ONE_ANSWER);
  const format = root.get("response_format");
  const request: Request = {
    purpose: "reply",
    model: root.textOf("model") ?? "",
    isStreamed: root.has("stream"),
    variant: root.get("stream_options")?.has("include_usage") ? "usage" : undefined,
    turns: [],
    tools: [],
    serverTools: [],
    choice: readChoice(root.get("tool_choice")),
    oneCallOnly: isFalse(root.get("parallel_tool_calls")),
    format: formatOf(format?.textOf("type"), format?.get("json_schema")),
    effort: effortNamed(root.textOf("reasoning_effort")),
    showsReasoning: true,
    maxOutput: root.numberOf("max_completion_tokens") ?? root.numberOf("max_tokens"),
    stops: stringsAt(root, "stop"),
    sampling: samplingOf((key) => root.numberOf(key)),
    cacheKey: root.textOf("prompt_cache_key"),
  };
  for (const tool of root.list("tools")) {
    const type = tool.textOf("type") ?? "function";
    if (type === "function" || type === "custom")
      request.tools.push(toolOf(type, required(tool.get(type), `tools[].${type}`)));
    else request.serverTools.push(`tools[].${wordOf(type)}`);
    yield;
  }
  return request;
}

export function readEntry(message: JsonNode, index: number, { turns }: History, notes: Notes): undefined {
  const [role, where] = [message.textOf("role"), `messages[${index}]`];
  if (role !== "tool" && message.has("name")) notes.dropped("messages[].name");
  if (role === "assistant") addModelTurn(turns, readReply(message, where, notes));
  else if (role === "user") turns.push({ role, parts: readContent(message, where) });
  else if (role === "system" || role === "developer")
    turns.push({ role: "system", parts: readContent(message, where) });
  else if (role !== "tool") throw cannotCarry(`${where}.role (${wordOf(role)})`);
  else {
    const [id, name] = [message.textOf("tool_call_id"), message.textOf("name")];
    turns.push({
      role: "user",
      parts: [{ kind: "result", id, name, content: readContent(message, where), isError: false }],
    });
  }
}
