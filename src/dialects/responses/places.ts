// Responses: what stands where in a request.
import type { JsonNode } from "../../wire/json/node.js";
import { compilePaths, type PathTable, under } from "../../wire/json/paths.js";
import type { RequestFormat, Role } from "../request.js";
import { definitionUnlessCalledFromCode, noticeIn, speakerByRole, wordNames } from "../request.js";

/** The provider matches these against schemas of its own. */
const RESERVED = /^(?:web\.run$|collaboration\.)/;

const TOOLS: PathTable<Role> = under("tools.*", {
  "[type=function|custom].name": (tool) =>
    RESERVED.test(tool.textOf("name") ?? "") ? "fixed" : definitionUnlessCalledFromCode(tool),
  "[type=namespace]": "namespace",
  "[type=mcp].{authorization,headers,server_url}": "credential",
  "{container,environment}.network_policy.domain_secrets.*.value": "credential",
  "[type=image_generation].input_image_mask.image_url": "media",
});

export const RESPONSES_BODY: PathTable<Role> = {
  ...TOOLS,
  model: "model",
  "{previous_response_id,prompt_cache_key,safety_identifier,client_metadata,stream_id}": "sealed",
  "tool_choice[type=function|custom].name": "reference",
  "tool_choice.tools.*[type=function|custom].name": "reference",
  "[type=content_part_buffer.append].{audio,data}": "media",
};

export const RESPONSES_ENTRY: PathTable<Role> = {
  ...under("[type=additional_tools|tool_search_output]", TOOLS),
  "{id,call_id}": "sealed",
  content: "prose",
  "content.*[type=input_text|output_text].text": "prose",
  "{content,output}.*[type=input_image].image_url": "media",
  "{content,output}.*[type=input_file].file_data": "media",
  "{content,output}.*[type=input_audio].input_audio.data": "media",
  "{content,output}.*[type=encrypted_content].encrypted_content": "sealed",
  "[type=computer_call_output].output.image_url": "media",
  "[type=image_generation_call].result": "media",
  "[type=reasoning|compaction|compaction_summary].encrypted_content": "sealed",
  "[type=program].fingerprint": "sealed",
  "[type=function_call].encrypted_function_args": "sealed",
  "[type=function_call|custom_tool_call].name": "call",
  "[type=function_call_output|custom_tool_call_output].name": "result",
};

const MODELS_ITEM =
  /_call$|^(?:reasoning|item_reference|compaction|program|program_output|mcp_list_tools|mcp_approval_request)$/;
export const MAX_PARALLEL_CALLS = 64;

export const isHosted = (item: JsonNode): boolean =>
  item.textOf("execution") === "server" || item.get("environment")?.textOf("type")?.startsWith("container") === true;

export function speaker(
  item: JsonNode,
  history: readonly JsonNode[] = [],
  index = 0,
): ReturnType<RequestFormat["speaker"]> {
  if (item.kind === "string") return "user";
  if (item.has("role")) return speakerByRole(item);
  const type = item.textOf("type") ?? "item_reference";
  if (MODELS_ITEM.test(type) || isHosted(item)) return "model";
  // The output of a shell that the provider ran is part of the reply, and only its call says so.
  const recent = type === "shell_call_output" ? history.slice(Math.max(0, index - MAX_PARALLEL_CALLS), index) : [];
  return recent.some((call) => isHosted(call) && call.textOf("call_id") === item.textOf("call_id")) ? "model" : "other";
}

export const responsesRequest: RequestFormat = {
  nameRule: { ...wordNames(64), maxInGroup: 128 },
  history: "input",
  body: compilePaths(RESPONSES_BODY),
  entry: compilePaths(RESPONSES_ENTRY),
  speaker,
  isStateful: () => true,
  continues: (body) => body.textOf("previous_response_id"),
  replyInPath: /\/responses\/([^/]+)/,
  notice: (body, sentence) =>
    /^response\.(?!create$)/.test(body.textOf("type") ?? "") ? undefined : noticeIn("instructions")(body, sentence),
};

/** Items kept by the provider have the shape of Responses' input, under another name. */
export const conversationsRequest: RequestFormat = {
  ...responsesRequest,
  history: "items",
  isStateful: undefined,
  replyInPath: undefined,
  notice: undefined,
};
