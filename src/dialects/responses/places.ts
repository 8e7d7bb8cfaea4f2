// Responses: what stands where in a request.
import type { JsonNode } from "../../wire/json/node.js";
import { compilePaths, under } from "../../wire/json/paths.js";
import {
  definitionUnlessCalledFromCode,
  noticeIn,
  type Places,
  type RequestFormat,
  ROUTER_KEY,
  type Speaker,
  speakerByRole,
  wordNames,
} from "../request.js";

/** The provider matches these against schemas of its own. */
const RESERVED = /^(?:web\.run$|collaboration\.)/;

export const TOOLS: Places = under("tools.*", {
  "[type=function|custom].name": (tool) =>
    RESERVED.test(tool.textOf("name") ?? "") ? "fixed" : definitionUnlessCalledFromCode(tool),
  "[type=namespace]": "namespace",
  "[type=mcp].{authorization,server_url}": "credential",
  "[type=mcp].headers.*": "credential",
  "{container,environment}.network_policy.domain_secrets.*.value": "credential",
  "[type=image_generation].input_image_mask.image_url": "media",
});

const MEDIA: Places = {
  "[type=input_image|computer_screenshot].image_url": "media",
  "[type=input_file].{file_data,file_url}": "media",
  "[type=input_audio].input_audio.data": "media",
};

export const RESPONSES_BODY: Places = {
  ...TOOLS,
  "{previous_response_id,prompt_cache_key,safety_identifier,stream_id}": "id",
  "client_metadata.*": "id",
  ...under("prompt.variables.*", MEDIA),
  "tool_choice[type=function|custom].name": "reference",
  "tool_choice.tools.*[type=function|custom].name": "reference",
  "[type=content_part_buffer.append].{audio,data}": "media",
};

export const RESPONSES_ENTRY: Places = {
  ...under("[type=additional_tools|tool_search_output]", TOOLS),
  "{id,call_id}": "id",
  content: "prose",
  "content.*[type=input_text|output_text].text": "prose",
  ...under("{content,output}.*", MEDIA),
  "{content,output}.*[type=encrypted_content].encrypted_content": "encrypted",
  "[type=computer_call_output].output.image_url": "media",
  "[type=image_generation_call].result": "media",
  "[type=reasoning|compaction|compaction_summary].encrypted_content": "encrypted",
  "[type=program].fingerprint": "encrypted",
  "[type=function_call].encrypted_function_args": "encrypted",
  "[type=function_call|custom_tool_call].name": "call",
  "[call_id].{arguments,input,action}": "input",
  output: "output",
  "[type=function_call_output|custom_tool_call_output].name": "result",
};

const MODELS_ITEM =
  /_call$|^(?:reasoning|item_reference|compaction|program|program_output|mcp_list_tools|mcp_approval_request)$/;
export const MAX_PARALLEL_CALLS = 64;

export const isHosted = (item: JsonNode): boolean =>
  item.textOf("execution") === "server" || item.get("environment")?.textOf("type")?.startsWith("container") === true;

export function speaker(item: JsonNode, history: readonly JsonNode[] = [], index = 0): Speaker {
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
  body: compilePaths({ ...RESPONSES_BODY, ...ROUTER_KEY }),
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
