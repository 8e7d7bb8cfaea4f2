// Reads a Responses client's request into the neutral form.
import { joinTexts } from "../../../convert/json.js";
import { MARK, recordIn } from "../../../convert/marks.js";
import {
  addModelTurn,
  cannotCarry,
  effortNamed,
  fileIn,
  isFalse,
  mediaAt,
  objectAt,
  required,
  SEND_HISTORY,
  SEND_INLINE,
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
  type Notes,
  type Request,
  SAMPLING,
  type Tool,
  type ToolChoice,
} from "../../../convert/request.js";
import type { Steps } from "../../../steps.js";
import type { JsonNode } from "../../../wire/json/node.js";
import { formatOf, toolOf } from "../../chat/convert/openai.js";

const CARRIED = [
  ..."model input instructions tools tool_choice parallel_tool_calls max_output_tokens stream".split(" "),
  ..."text reasoning include prompt_cache_key".split(" "),
  ...SAMPLING,
];
const REFUSED = {
  previous_response_id: SEND_HISTORY,
  conversation: SEND_HISTORY,
  prompt: SEND_HISTORY,
  background: undefined,
};

const SEARCH = "tool_search";
/** What OpenAI's own tools left in an earlier reply. */
const SERVERS_WORK =
  /^(?:(?:web_search|file_search|code_interpreter|image_generation|mcp)_call|mcp_list_tools|mcp_approval_re\w+)$/;

export const isCompaction = (item: JsonNode): boolean => /^compaction(?:_summary)?$/.test(item.textOf("type") ?? "");

function readPart(part: JsonNode, where: string): Content {
  switch (part.textOf("type")) {
    case "input_text":
    case "output_text":
    case "text":
    case "refusal":
      return textPart(required(stringAt(part, "text") ?? stringAt(part, "refusal"), `${where}.text`));
    case "input_image": {
      const url = stringAt(part, "image_url");
      if (!url) throw cannotCarry(`${where}.file_id`, SEND_INLINE);
      return mediaAt(url, "image/*", where);
    }
    case "input_file":
      return fileIn(part, where);
    default:
      throw unknownType(part, where);
  }
}

function readContent(item: JsonNode, key: string, where: string): Content[] {
  const text = stringAt(item, key);
  return text ? [textPart(text)] : item.list(key).map((part, i) => readPart(part, `${where}.${key}[${i}]`));
}

/** Adds the tools that a request or an item lists, and returns them. */
function* readTools(holder: JsonNode, history: History, isFound = false): Steps<Tool[]> {
  const from = history.tools.length;
  for (const entry of holder.list("tools")) {
    const isGroup = entry.textOf("type") === "namespace";
    let about = isGroup && entry.has("description") ? stringAt(entry, "description") : undefined;
    for (const node of isGroup ? entry.list("tools") : [entry]) {
      const type = node.textOf("type");
      if (type === "function" || type === "custom") {
        const tool = { ...toolOf(type, node), group: isGroup ? entry.textOf("name") : undefined, isFound };
        // A namespace's own description is told once, with its first tool.
        history.tools.push(about ? { ...tool, description: joinTexts([about, tool.description ?? ""], "\n\n") } : tool);
        about = undefined;
      } else if (type === SEARCH && node.textOf("execution") === "client")
        history.tools.push({
          form: "search",
          isSearch: true,
          name: SEARCH,
          description: stringAt(node, "description"),
          schema: objectAt(node, "parameters"),
        });
      else history.serverTools.push(`tools[].${wordOf(type)}`);
      yield;
    }
  }
  return history.tools.slice(from);
}

function readCall(item: JsonNode, type: string, where: string): Call {
  const name = type === "tool_search_call" ? SEARCH : required(item.textOf("name"), `${where}.name`);
  const input =
    type === "custom_tool_call"
      ? wrapped(item.textOf("input"))
      : (objectAt(item, "arguments") ?? item.textOf("arguments") ?? "");
  return { kind: "call", id: item.textOf("call_id"), name, group: item.textOf("namespace"), input };
}

function readMessage(item: JsonNode, where: string, { turns }: History): void {
  const [role, parts] = [item.textOf("role"), readContent(item, "content", where)];
  if (role !== "assistant") turns.push({ role: role === "system" || role === "developer" ? "system" : "user", parts });
  else if (parts.every((part) => part.kind === "text")) addModelTurn(turns, parts);
  else throw cannotCarry(`${where}.content`);
}

function answer(item: JsonNode, content: Content[], { turns }: History): void {
  turns.push({ role: "user", parts: [{ kind: "result", id: item.textOf("call_id"), content, isError: false }] });
}

function* readFound(item: JsonNode, history: History): Steps<void> {
  const found = yield* readTools(item, history, true);
  const references = found.map(({ name, group }): Content => ({ kind: "reference", name, group }));
  answer(item, found.length > 0 ? references : [textPart("No tool was found.")], history);
}

export function readEntry(item: JsonNode, index: number, history: History, notes: Notes): Steps<unknown> | undefined {
  const type = item.textOf("type") ?? (item.has("role") ? "message" : "item_reference");
  if (type === "additional_tools") return readTools(item, history);
  if (type === "tool_search_output" && item.textOf("execution") !== "server") return readFound(item, history);
  readItem(item, type, `input[${index}]`, history, notes);
  return undefined;
}

function readItem(item: JsonNode, type: string, where: string, history: History, notes: Notes): void {
  const { turns } = history;
  const sealed = item.textOf("encrypted_content");
  if (type === "message" || type === "agent_message") readMessage(item, where, history);
  else if (type === "function_call_output" || type === "custom_tool_call_output")
    answer(item, readContent(item, "output", where), history);
  else if (SERVERS_WORK.test(type) || item.textOf("execution") === "server") notes.dropped(wordOf(type));
  else if (/^(?:function|custom_tool|tool_search)_call$/.test(type)) addModelTurn(turns, [readCall(item, type, where)]);
  else if (type === "reasoning") {
    if (recordIn(sealed)) addModelTurn(turns, [], sealed);
    else if (sealed !== MARK) notes.dropped("another model's reasoning");
  } else if (type === "compaction_trigger") history.wantsSummary = true;
  else if (type === "item_reference")
    throw cannotCarry(`${where} (type item_reference)`, `${SEND_HISTORY} Set store to false.`);
  else if (!isCompaction(item)) throw unknownType(item, where);
  else if (sealed?.startsWith(MARK)) turns.push({ role: "user", parts: [{ kind: "summary", sealed }] });
  else
    throw cannotCarry(
      `${where} (type compaction)`,
      "Only the provider that wrote it can read it. Go back to that model, or start a new conversation.",
    );
}

function readChoice(choice: JsonNode | undefined): ToolChoice | undefined {
  const mode = choice?.text;
  if (mode === "auto" || mode === "none" || mode === "required") return { mode };
  if (!choice || choice.kind === "scalar") return undefined;
  const named = (choice.textOf("type") === "allowed_tools" ? choice.list("tools") : [choice]).filter((tool) =>
    /^(?:function|custom)$/.test(tool.textOf("type") ?? ""),
  );
  if (named.length === 0) throw unknownType(choice, "tool_choice");
  const only = named.map((tool) => ({
    name: required(tool.textOf("name"), "tool_choice.name"),
    group: tool.textOf("namespace"),
  }));
  return { mode: choice.textOf("mode") === "auto" ? "auto" : "required", only };
}

export function* readRequest(root: JsonNode, { path }: { path: string }, notes: Notes): Steps<Request> {
  sortMembers(root, CARRIED, REFUSED, notes);
  sortMembers(root.get("text"), ["format"], {}, notes, "text.");
  sortMembers(root.get("reasoning"), ["effort", "summary"], {}, notes, "reasoning.");
  const format = root.get("text")?.get("format");
  const isCompacting = path.endsWith("/compact");
  const request: Request = {
    purpose: path.endsWith("/input_tokens") ? "count" : isCompacting ? "summary" : "reply",
    variant: isCompacting ? "compaction" : undefined,
    model: root.textOf("model") ?? "",
    isStreamed: root.has("stream"),
    turns: [{ role: "system", parts: stringsAt(root, "instructions").map(textPart) }],
    tools: [],
    serverTools: [],
    choice: readChoice(root.get("tool_choice")),
    oneCallOnly: isFalse(root.get("parallel_tool_calls")),
    format: formatOf(format?.textOf("type"), format),
    effort: effortNamed(root.get("reasoning")?.textOf("effort")),
    showsReasoning: root.get("reasoning")?.textOf("summary") !== "none",
    maxOutput: root.numberOf("max_output_tokens"),
    stops: [],
    sampling: samplingOf((key) => root.numberOf(key)),
    cacheKey: root.textOf("prompt_cache_key"),
  };
  yield* readTools(root, request);
  const text = stringAt(root, "input");
  if (text) request.turns.push({ role: "user", parts: [textPart(text)] });
  return request;
}
