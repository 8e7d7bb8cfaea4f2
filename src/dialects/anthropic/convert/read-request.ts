// Reads an Anthropic client's request into the neutral form.
import { MARK, recordIn } from "../../../convert/marks.js";
import {
  addModelTurn,
  cannotCarry,
  checkParts,
  effortNamed,
  effortOfBudget,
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
} from "../../../convert/reading.js";
import type {
  Content,
  Effort,
  History,
  ModelPart,
  Notes,
  Request,
  Result,
  ToolChoice,
  Turn,
} from "../../../convert/request.js";
import type { Steps } from "../../../steps.js";
import type { JsonNode } from "../../../wire/json/node.js";

const CARRIED =
  "model messages system tools tool_choice max_tokens stop_sequences stream thinking output_config output_format temperature top_p top_k".split(
    " ",
  );
const CARRIED_OF_TOOL = "type name description input_schema strict defer_loading".split(" ");
const REFUSED = { container: SEND_HISTORY, thread: SEND_HISTORY, resumption: SEND_HISTORY };

/** Claude Code's first line is for Anthropic's billing. Some versions change it in every request, which defeats caches. */
const BILLING_LINE = /^x-anthropic-billing-header:[^\n]*\n?/;
/** What Anthropic's own tools left in an earlier reply. */
const SERVERS_WORK = /^(?:server_tool_use|mcp_tool_\w+|\w+_tool_result|fallback|tool_removal)$/;

function readSource(block: JsonNode, where: string, notes: Notes): Content[] {
  const source = required(objectAt(block, "source"), `${where}.source`);
  const kind = source.textOf("type");
  const type = source.textOf("media_type") ?? (block.textOf("type") === "image" ? "image/*" : "application/pdf");
  const [data, url, name] = [stringAt(source, "data"), stringAt(source, "url"), stringAt(block, "title")];
  if (block.get("citations")?.has("enabled")) notes.dropped("citations");
  const about = stringsAt(block, "context").map(textPart);
  if (kind === "base64" && data) return [...about, { kind: "media", type, data, name, where }];
  if (kind === "url" && url) return [...about, { kind: "media", type, url, name, where }];
  if (kind !== "text" && kind !== "content") throw cannotCarry(`${where}.source (type ${wordOf(kind)})`, SEND_INLINE);
  // Any other `data` counts as binary, and was not scanned.
  const text = kind === "text" && data ? [textPart(data)] : readContent(source, `${where}.source`, notes);
  return [...(name ? [textPart(name)] : []), ...about, ...text];
}

function readBlock(block: JsonNode, where: string, notes: Notes): Content[] {
  const type = block.textOf("type");
  if (type === "text") return [textPart(required(stringAt(block, "text"), `${where}.text`))];
  if (type === "image" || type === "document") return readSource(block, where, notes);
  if (type === "tool_reference") return [{ kind: "reference", name: block.textOf("tool_name") ?? "" }];
  if (type !== "search_result") throw unknownType(block, where);
  const about = [...stringsAt(block, "title"), ...stringsAt(block, "source")].map(textPart);
  return [...about, ...readContent(block, where, notes)];
}

function readContent(holder: JsonNode, where: string, notes: Notes): Content[] {
  const text = stringAt(holder, "content");
  if (text) return [textPart(text)];
  return holder.list("content").flatMap((block, i) => readBlock(block, `${where}.content[${i}]`, notes));
}

function readTool(tool: JsonNode, { tools, serverTools }: History, notes: Notes): void {
  const type = tool.textOf("type") ?? "custom";
  if (type === "custom") sortMembers(tool, CARRIED_OF_TOOL, {}, notes, "tools[].");
  if (type !== "custom") serverTools.push(`tools[].${wordOf(type)}`);
  else
    tools.push({
      form: "function",
      name: required(tool.textOf("name"), "tools[].name"),
      description: stringAt(tool, "description"),
      schema: objectAt(tool, "input_schema"),
      isStrict: tool.has("strict"),
      // Claude Code lists a deferred tool only once this has found it.
      isSearch: tool.textOf("name") === "ToolSearch",
      isFound: tool.has("defer_loading"),
    });
}

function readReply(message: JsonNode, where: string, turns: Turn[], notes: Notes): void {
  const text = stringAt(message, "content");
  const parts: ModelPart[] = text ? [textPart(text)] : [];
  let record: string | undefined;
  for (const [i, block] of message.list("content").entries()) {
    const type = block.textOf("type") ?? "";
    if (type === "text") parts.push(textPart(required(stringAt(block, "text"), `${where}.content[${i}].text`)));
    else if (type === "tool_use") {
      const name = required(block.textOf("name"), `${where}.content[${i}].name`);
      parts.push({ kind: "call", id: block.textOf("id"), name, input: objectAt(block, "input") ?? "" });
    } else if (type === "thinking" || type === "redacted_thinking") {
      const signature = block.textOf("signature");
      record = recordIn(signature) ?? record;
      if (!signature?.startsWith(MARK)) notes.dropped("another model's reasoning");
    } else if (SERVERS_WORK.test(type)) notes.dropped(wordOf(type));
    else throw unknownType(block, `${where}.content[${i}]`);
  }
  addModelTurn(turns, parts, record);
}

function readMessage(message: JsonNode, where: string, history: History, notes: Notes): void {
  const text = stringAt(message, "content");
  const parts: (Content | Result)[] = text ? [textPart(text)] : [];
  for (const [i, block] of message.list("content").entries()) {
    const [type, at] = [block.textOf("type") ?? "", `${where}.content[${i}]`];
    if (type === "tool_result") {
      const content = readContent(block, at, notes);
      parts.push({ kind: "result", id: block.textOf("tool_use_id"), content, isError: block.has("is_error") });
    } else if (type === "tool_addition") {
      const [tool, definition] = [block.get("tool"), objectAt(block.get("tool"), "definition")];
      if (definition) readTool(definition, history, notes);
      parts.push({ kind: "reference", name: (definition ?? tool)?.textOf("name") ?? "" });
    } else if (SERVERS_WORK.test(type)) notes.dropped(wordOf(type));
    else for (const part of readBlock(block, at, notes)) parts.push(part);
  }
  history.turns.push({ role: message.textOf("role") === "system" ? "system" : "user", parts });
}

export function readEntry(message: JsonNode, index: number, history: History, notes: Notes): undefined {
  if (message.textOf("role") === "assistant") readReply(message, `messages[${index}]`, history.turns, notes);
  else readMessage(message, `messages[${index}]`, history, notes);
}

function readSystem(root: JsonNode, notes: Notes): Turn {
  checkParts(root.get("system"));
  const texts = [
    ...stringsAt(root, "system"),
    ...root.list("system").flatMap((block) => stringAt(block, "text") ?? []),
  ];
  const parts = texts.map(textPart);
  const [first] = texts;
  if (first && BILLING_LINE.test(first.bytes.toString("latin1", first.start + 1, first.start + 32))) {
    parts[0] = textPart((first.text ?? "").replace(BILLING_LINE, ""));
    notes.dropped("x-anthropic-billing-header");
  }
  return { role: "system", parts };
}

function readChoice(choice: JsonNode | undefined): ToolChoice | undefined {
  const [type, name] = [choice?.textOf("type"), choice?.textOf("name")];
  if (type === "auto" || type === "none") return { mode: type };
  if (type === "any") return { mode: "required" };
  if (!choice || choice.kind === "scalar") return undefined;
  if (name === undefined) throw cannotCarry("tool_choice");
  return { mode: "required", only: [{ name }] };
}

function readEffort(root: JsonNode): Effort | undefined {
  const thinking = objectAt(root, "thinking");
  if (thinking?.textOf("type") === "disabled") return undefined;
  const budget = thinking?.numberOf("budget_tokens");
  return (
    effortNamed(root.get("output_config")?.textOf("effort")) ?? (budget ? effortOfBudget(budget) : thinking && "high")
  );
}

export function* readRequest(root: JsonNode, { path }: { path: string }, notes: Notes): Steps<Request> {
  sortMembers(root, CARRIED, REFUSED, notes);
  sortMembers(root.get("output_config"), ["effort", "format"], {}, notes, "output_config.");
  const thinking = root.get("thinking");
  const format = objectAt(root.get("output_config"), "format") ?? objectAt(root, "output_format");
  const request: Request = {
    purpose: path.includes("count_tokens") ? "count" : "reply",
    model: root.textOf("model") ?? "",
    isStreamed: root.has("stream"),
    turns: [readSystem(root, notes)],
    tools: [],
    serverTools: [],
    choice: readChoice(root.get("tool_choice")),
    oneCallOnly: root.get("tool_choice")?.has("disable_parallel_tool_use"),
    format: format && { schema: objectAt(format, "schema") },
    effort: readEffort(root),
    showsReasoning: thinking?.textOf("type") !== "disabled" && thinking?.textOf("display") !== "omitted",
    maxOutput: root.numberOf("max_tokens"),
    stops: stringsAt(root, "stop_sequences"),
    sampling: samplingOf((key) => root.numberOf(key)),
  };
  for (const tool of root.list("tools")) {
    readTool(tool, request, notes);
    yield;
  }
  const marked = [...root.list("system"), ...(root.list("messages").at(-1)?.list("content") ?? [])];
  if (marked.some((block) => block.has("cache_control"))) notes.dropped("cache_control");
  return request;
}
