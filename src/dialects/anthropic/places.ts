// Anthropic Messages: what stands where in a request.
import type { JsonNode } from "../../wire/json/node.js";
import { compilePaths, under } from "../../wire/json/paths.js";
import {
  definitionUnlessCalledFromCode,
  noticeIn,
  type Place,
  type Places,
  type RequestFormat,
  ROUTER_KEY,
  speakerByRole,
  wordNames,
} from "../request.js";

const definition = (tool: JsonNode): Place =>
  (tool.textOf("type") ?? "custom") === "custom" ? definitionUnlessCalledFromCode(tool) : "fixed";

export const ANTHROPIC_MEDIA: Places = {
  "[type=image|document].source.{data,url}": (source) => (source.textOf("type") === "text" ? undefined : "media"),
  "[type=document].source.content.*[type=image].source.{data,url}": "media",
};

export const ANTHROPIC_BODY: Places = {
  container: "id",
  "container.id": "id",
  "metadata.user_id": "id",
  "thread.previous_message_id": "id",
  fallback_credit_token: "encrypted",
  "{fallback_credit_token,resumption}.token": "encrypted",
  "mcp_servers.*.{url,authorization_token}": "credential",
  "tools.*.name": definition,
  "tools.*.url_sources.*.tools.*.name": "reference",
  "tool_choice.name": "reference",
  "context_management.edits.*.{exclude_tools,clear_tool_inputs}.*": "reference",
};

export const ANTHROPIC_ENTRY: Places = {
  content: "prose",
  ...under("content.*", {
    ...ANTHROPIC_MEDIA,
    ...under("[type=tool_result|mcp_tool_result].content.*", ANTHROPIC_MEDIA),
    ...under("[type=web_fetch_tool_result].content.content", ANTHROPIC_MEDIA),
    "[type=text].text": "prose",
    "[type=text].citations.*.encrypted_index": "encrypted",
    "[type=thinking][signature].thinking": "signed",
    "[type=thinking].signature": "encrypted",
    "[type=redacted_thinking].data": "encrypted",
    "[type=compaction].{encrypted_content,signature}": "encrypted",
    "[type=compaction].tool_changes": "signed",
    "[type=compaction][signature].content": "signed",
    "[type=tool_use|server_tool_use|mcp_tool_use].id": "id",
    "[type=tool_use|mcp_tool_use].input": "input",
    "[type=tool_result|mcp_tool_result].content": "output",
    "[type=tool_use].name": (block) => (block.has("toolset_name") ? undefined : "call"),
    tool_use_id: "id",
    "[type=web_search_tool_result].content.*.encrypted_content": "encrypted",
    "[type=code_execution_tool_result|advisor_tool_result].content.{encrypted_content,encrypted_stdout}": "encrypted",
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
  body: compilePaths({ ...ANTHROPIC_BODY, ...ROUTER_KEY }),
  entry: compilePaths(ANTHROPIC_ENTRY),
  speaker: speakerByRole,
  isStateful: (body) => body.has("thread"),
  continues: (body) => body.get("thread")?.textOf("previous_message_id"),
  modelInPath: /\/publishers\/anthropic\/models\/([^/:]+):/d,
  notice: noticeIn("system"),
};
