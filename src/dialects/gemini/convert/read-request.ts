// Reads a Gemini client's request into the neutral form.
import { unescape as unescapePath } from "node:querystring";
import { decoded, Joined, Slice, type Text } from "../../../convert/json.js";
import { SHOWN_MARK } from "../../../convert/marks.js";
import {
  addModelTurn,
  cannotCarry,
  checkParts,
  effortNamed,
  effortOfBudget,
  ONE_ANSWER,
  objectAt,
  required,
  SEND_HISTORY,
  SEND_INLINE,
  samplingOf,
  sortMembers,
  stringAt,
  textPart,
  wordOf,
} from "../../../convert/reading.js";
import {
  type Content,
  type Effort,
  type Format,
  type History,
  type ModelPart,
  type Notes,
  type Request,
  type Result,
  SAMPLING,
  type ToolChoice,
  type Turn,
} from "../../../convert/request.js";
import { fromGoogle } from "../../../convert/schema.js";
import type { Steps } from "../../../steps.js";
import type { JsonNode } from "../../../wire/json/node.js";
import { camelCased, listAt, member, numberAt } from "./members.js";

const bothSpellings = (names: readonly string[]): string[] => names.flatMap((name) => [name, camelCased(name)]);
const CARRIED = bothSpellings("model contents system_instruction tools tool_config generation_config".split(" "));
const CARRIED_CONFIG = bothSpellings([
  ..."max_output_tokens stop_sequences candidate_count thinking_config response_modalities".split(" "),
  ..."response_mime_type response_schema response_json_schema".split(" "),
  ...SAMPLING,
]);
const CARRIED_OF_TOOL = bothSpellings("name description parameters parameters_json_schema".split(" "));
const REFUSED = Object.fromEntries(
  bothSpellings(["cached_content", "continuation_token"]).map((name) => [name, SEND_HISTORY]),
);

/** What Google's own tools left in an earlier reply. */
const SERVERS_WORK = ["executableCode", "codeExecutionResult", "toolCall", "toolResponse"];
const STORED_FILE = /^gs:|^https:\/\/generativelanguage\.googleapis\.com\/|^files\//;

const typeOf = (data: JsonNode): string => member(data, "mimeType")?.text?.toLowerCase() ?? "application/octet-stream";

function readPart(part: JsonNode, where: string): Content[] {
  const text = part.kind === "string" ? part : stringAt(part, "text");
  if (text) return [textPart(text)];
  const [inline, file] = [member(part, "inlineData"), member(part, "fileData")];
  if (inline)
    return [
      {
        kind: "media",
        type: typeOf(inline),
        data: standardBase64(required(stringAt(inline, "data"), `${where}.inlineData.data`)),
        where,
      },
    ];
  if (file) {
    const url = member(file, "fileUri");
    if (!url?.text || STORED_FILE.test(url.text)) throw cannotCarry(`${where}.fileData`, SEND_INLINE);
    return [{ kind: "media", type: typeOf(file), url, where }];
  }
  const unknown = part.children.find(({ key, source }) => !key.startsWith("thought") && source !== "null");
  if (unknown) throw cannotCarry(`${where}.${wordOf(unknown.key)}`);
  return [];
}

/** Google's Python client writes base64 with the alphabet for URLs, which no other provider reads. */
function standardBase64(data: JsonNode): Text {
  const written = data.bytes.subarray(data.start + 1, data.end - 1);
  if (!written.includes("-") && !written.includes("_")) return data;
  const copy = Buffer.from(written);
  for (let i = 0; i < copy.length; i++)
    copy[i] = copy[i] === 0x2d ? 0x2b : copy[i] === 0x5f ? 0x2f : (copy[i] as number);
  return new Joined([new Slice(copy), written.includes("\\") ? "" : "=".repeat(-copy.length & 3)]);
}

/** A response is any object. One that only wraps a text is given as that text. */
function readResult(result: JsonNode, where: string): Result {
  const response = objectAt(result, "response");
  const [first, second] = response?.children ?? [];
  const wrapper = response?.children.filter(({ key }) => key !== "name");
  const only = !second ? first : wrapper?.length === 1 && wrapper[0]?.key === "content" ? wrapper[0] : undefined;
  const text =
    only?.kind === "string" && /^(?:output|error|content|result)$/.test(only.key) ? only : first && response?.source;
  const attached = listAt(result, "parts").flatMap((part, i) =>
    readPart(part, `${where}.functionResponse.parts[${i}]`),
  );
  const content = [...(text ? [textPart(text)] : []), ...attached];
  return {
    kind: "result",
    id: result.textOf("id"),
    name: result.textOf("name"),
    content,
    isError: response?.has("error") ?? false,
  };
}

function readModelPart(part: JsonNode, where: string, notes: Notes): ModelPart[] {
  const call = member(part, "functionCall");
  if (call)
    return [
      {
        kind: "call",
        id: call.textOf("id"),
        name: required(call.textOf("name"), `${where}.functionCall.name`),
        input: objectAt(call, "args") ?? "",
      },
    ];
  const work = SERVERS_WORK.find((name) => member(part, name));
  if (work) notes.dropped(work);
  else if (!part.has("thought")) {
    const content = readPart(part, where);
    if (content.every((one) => one.kind === "text")) return content;
    throw cannotCarry(where);
  } else if (!part.textOf("text")?.startsWith(SHOWN_MARK)) notes.dropped("another model's reasoning");
  return [];
}

/** A client may keep each chunk of a stream as a part or an entry, so texts in a row are one text. */
function addModelPart(turns: Turn[], part: ModelPart): void {
  const turn = turns.at(-1);
  const parts = turn?.role === "model" ? turn.parts : [];
  const last = parts.at(-1);
  if (last?.kind === "text" && part.kind === "text")
    parts.splice(-1, 1, textPart(decoded(last.text) + decoded(part.text)));
  else addModelTurn(turns, [part]);
}

/** A request for a count may wrap the request that it is about. */
const bodyOf = (root: JsonNode): JsonNode => member(root, "generateContentRequest") ?? root;

export const entriesOf = (root: JsonNode): readonly JsonNode[] => listAt(bodyOf(root), "contents");

export function readEntry(entry: JsonNode, index: number, { turns }: History, notes: Notes): undefined {
  const [parts, where] = [listAt(entry, "parts"), `contents[${index}]`];
  if (entry.textOf("role") === "model") {
    for (const [i, part] of parts.entries())
      for (const read of readModelPart(part, `${where}.parts[${i}]`, notes)) addModelPart(turns, read);
    return;
  }
  const read = (part: JsonNode, i: number): (Content | Result)[] => {
    const result = member(part, "functionResponse");
    return result ? [readResult(result, `${where}.parts[${i}]`)] : readPart(part, `${where}.parts[${i}]`);
  };
  turns.push({ role: "user", parts: parts.flatMap(read) });
}

function* readTools(body: JsonNode, request: Request, notes: Notes): Steps<void> {
  for (const entry of listAt(body, "tools").flatMap(({ children }) => children)) {
    if (camelCased(entry.key) !== "functionDeclarations") {
      if (entry.kind !== "scalar") request.serverTools.push(`tools[].${wordOf(entry.key)}`);
      continue;
    }
    for (const tool of entry.children) {
      sortMembers(tool, CARRIED_OF_TOOL, {}, notes, "functionDeclarations[].");
      const [schema, own] = [member(tool, "parametersJsonSchema"), member(tool, "parameters")];
      const name = required(tool.textOf("name"), "functionDeclarations[].name");
      request.tools.push({
        form: "function",
        name,
        description: stringAt(tool, "description"),
        schema: schemaOf(schema, own),
      });
      yield;
    }
  }
}

/** Gemini CLI writes types in upper case even where JSON Schema is asked for. */
function schemaOf(standard: JsonNode | undefined, own: JsonNode | undefined): Format["schema"] {
  const schema = standard ?? own;
  if (schema?.kind !== "object") return undefined;
  return standard && !/^[A-Z]/.test(standard.textOf("type") ?? "") ? standard : fromGoogle(schema);
}

function readChoice(body: JsonNode): ToolChoice | undefined {
  const config = member(member(body, "toolConfig"), "functionCallingConfig");
  const mode = config?.textOf("mode")?.toUpperCase();
  const only = listAt(config, "allowedFunctionNames").map(({ text = "" }) => ({ name: text }));
  return (
    config && {
      mode: mode === "NONE" ? "none" : mode === "ANY" ? "required" : "auto",
      only: only.length > 0 ? only : undefined,
    }
  );
}

function readEffort(thinking: JsonNode | undefined): Effort | undefined {
  const budget = numberAt(thinking, "thinkingBudget") ?? 0;
  // A budget of -1 leaves it to the model.
  return (
    effortNamed(member(thinking, "thinkingLevel")?.text) ??
    (budget > 0 ? effortOfBudget(budget) : budget < 0 ? "medium" : undefined)
  );
}

function readFormat(config: JsonNode | undefined): Format | undefined {
  const type = member(config, "responseMimeType")?.text ?? "text/plain";
  if (type === "text/plain") return undefined;
  if (type !== "application/json") throw cannotCarry("generationConfig.responseMimeType");
  return { schema: schemaOf(member(config, "responseJsonSchema"), member(config, "responseSchema")) };
}

export function* readRequest(
  root: JsonNode,
  { path, query }: { path: string; query: string },
  notes: Notes,
): Steps<Request> {
  const body = bodyOf(root);
  const config = member(body, "generationConfig");
  sortMembers(body, CARRIED, REFUSED, notes);
  sortMembers(config, CARRIED_CONFIG, {}, notes, "generationConfig.");
  sortMembers(member(body, "toolConfig"), bothSpellings(["function_calling_config"]), {}, notes, "toolConfig.");
  if ((numberAt(config, "candidateCount") ?? 1) > 1) throw cannotCarry("generationConfig.candidateCount", ONE_ANSWER);
  if (listAt(config, "responseModalities").some(({ text }) => text?.toUpperCase() !== "TEXT"))
    throw cannotCarry("generationConfig.responseModalities");
  const [, model = "", method] = /\/models\/(.+)(?::|%3A)(\w+)$/i.exec(path) ?? [];
  const system = member(body, "systemInstruction");
  checkParts(system);
  const systemParts = system?.kind === "string" ? [system] : listAt(system, "parts");
  const thinking = member(config, "thinkingConfig");
  const request: Request = {
    purpose: method === "countTokens" ? "count" : "reply",
    model: unescapePath(model),
    isStreamed: method === "streamGenerateContent",
    variant: /alt=sse/.test(query) ? undefined : "array",
    turns: [
      { role: "system", parts: systemParts.flatMap((part, i) => readPart(part, `systemInstruction.parts[${i}]`)) },
    ],
    tools: [],
    serverTools: [],
    choice: readChoice(body),
    format: readFormat(config),
    effort: readEffort(thinking),
    showsReasoning: member(thinking, "includeThoughts")?.source === "true",
    maxOutput: numberAt(config, "maxOutputTokens"),
    stops: listAt(config, "stopSequences").filter(({ kind }) => kind === "string"),
    sampling: samplingOf((key) => numberAt(config, camelCased(key))),
  };
  yield* readTools(body, request, notes);
  return request;
}
