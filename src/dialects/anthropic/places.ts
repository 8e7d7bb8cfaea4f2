// Anthropic Messages: what stands where in a request.
import type { JsonNode } from "../../wire/json/node.js";
import { compilePaths, type PathTable, under } from "../../wire/json/paths.js";
import type { RequestFormat, Role } from "../request.js";
import { definitionUnlessCalledFromCode, noticeIn, speakerByRole, wordNames } from "../request.js";

const definition = (tool: JsonNode): Role =>
  (tool.textOf("type") ?? "custom") === "custom" ? definitionUnlessCalledFromCode(tool) : "fixed";

const MEDIA: PathTable<Role> = {
  "[type=image|document].source[type=base64].data": "media",
  "[type=document].source.content.*[type=image].source[type=base64].data": "media",
};

export const ANTHROPIC_BODY: PathTable<Role> = {
  model: "model",
  "{container,fallback_credit_token}": "sealed",
  "metadata.user_id": "sealed",
  "resumption.token": "sealed",
  "thread.previous_message_id": "sealed",
  "mcp_servers.*.authorization_token": "credential",
  "tools.*.name": definition,
  "tools.*.url_sources.*.tools.*.name": "reference",
  "tool_choice.name": "reference",
  "context_management.edits.*.{exclude_tools,clear_tool_inputs}.*": "reference",
};

export const ANTHROPIC_ENTRY: PathTable<Role> = {
  content: "prose",
  ...under("content.*", {
    ...MEDIA,
    ...under("[type=tool_result|mcp_tool_result].content.*", MEDIA),
    ...under("[type=web_fetch_tool_result].content.content", MEDIA),
    "[type=text].text": "prose",
    "[type=text].citations.*.encrypted_index": "sealed",
    "[type=thinking][signature].{thinking,signature}": "sealed",
    "[type=redacted_thinking].data": "sealed",
    "[type=compaction].{encrypted_content,signature,tool_changes}": "sealed",
    "[type=compaction][signature].content": "sealed",
    "[type=tool_use|server_tool_use|mcp_tool_use].id": "sealed",
    "[type=tool_use].name": (block) => (block.has("toolset_name") ? undefined : "call"),
    "[tool_use_id].tool_use_id": "sealed",
    "[type=web_search_tool_result].content.*.encrypted_content": "sealed",
    "[type=code_execution_tool_result|advisor_tool_result].content.{encrypted_content,encrypted_stdout}": "sealed",
    "[type=tool_result].content.*[type=tool_reference].tool_name": "reference",
    "[type=tool_search_tool_result].content.tool_references.*.tool_name": "reference",
    "[type=tool_addition|tool_removal].tool.name": (tool) =>
      tool.textOf("type")?.startsWith("mcp_") ? undefined : "reference",
    "[type=tool_addition].tool.definition.name": definition,
  }),
};

export const anthropicRequest: RequestFormat = {
  nameRule: wordNames(128),
  history: "messages",
  body: compilePaths(ANTHROPIC_BODY),
  entry: compilePaths(ANTHROPIC_ENTRY),
  speaker: speakerByRole,
  isStateful: (body) => body.has("thread"),
  continues: (body) => body.get("thread")?.textOf("previous_message_id"),
  modelInPath: /\/publishers\/anthropic\/models\/([^/:]+):/d,
  notice: noticeIn("system"),
};
