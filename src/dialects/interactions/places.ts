// Gemini's Interactions API: what stands where in a request.
import type { JsonNode } from "../../wire/json/node.js";
import { compilePaths, type PathTable, under } from "../../wire/json/paths.js";
import { GEMINI_NAMES } from "../gemini/places.js";
import type { RequestFormat, Role } from "../request.js";
import { noticeIn } from "../request.js";

export const BODY: PathTable<Role> = {
  model: "model",
  "{previous_interaction_id,cached_content,continuation_token}": "sealed",
  "tools.*[type=function].name": "definition",
  "tools.*[type=computer_use]": "toolset",
  "tools.*[type=mcp_server].headers": "credential",
  "generation_config.tool_choice.allowed_tools.tools.*": "reference",
  "environment.env": "credential",
  "environment.network.allowlist.*.transform": "credential",
};

const CONTENT: PathTable<Role> = {
  "[type=text].text": "prose",
  "[type=image|audio|video|document].data": "media",
};

export const STEP: PathTable<Role> = {
  ...CONTENT,
  ...under("{content,result}.*", CONTENT),
  "{id,call_id,signature}": "sealed",
  "[type=thought][signature].summary": "sealed",
  "[type=function_call].name": "call",
  "[type=function_result].name": "result",
  "[type=tool_search_result].result.*.name": "reference",
};

export function speaker(step: JsonNode): ReturnType<RequestFormat["speaker"]> {
  const type = step.textOf("type") ?? "";
  if (type === "function_result") return "other";
  return step.textOf("role") === "model" || /^(?:model_output|thought)$|_(?:call|result)$/.test(type)
    ? "model"
    : "user";
}

export const interactionsRequest: RequestFormat = {
  nameRule: GEMINI_NAMES,
  history: "input",
  body: compilePaths(BODY),
  entry: compilePaths(STEP),
  speaker,
  isStateful: () => true,
  continues: (body) => body.textOf("previous_interaction_id"),
  replyInPath: /\/interactions\/([^/]+)/,
  notice: noticeIn("system_instruction"),
};
