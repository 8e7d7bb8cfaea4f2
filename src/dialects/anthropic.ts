// Anthropic Messages.
import type { JsonNode } from "../json/node.js";
import { compilePaths, type PathTable, under } from "../json/paths.js";
import { definitionUnlessCalledFromCode, jsonFrame, noticeIn, pathOf, speakerByRole, wordNames } from "./common.js";
import type { Dialect, Failure, LaneForm, MakeDelta, ReplyReader, ReplySink, Role } from "./dialect.js";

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

const deltaOf =
  (type: string, field: string): MakeDelta =>
  (text, sample) =>
    jsonFrame("content_block_delta", {
      type: "content_block_delta",
      index: sample.numberOf("index"),
      delta: { type, [field]: text },
    });
const textDelta = deltaOf("text_delta", "text");
const jsonDelta = deltaOf("input_json_delta", "partial_json");
const thinkingDelta = deltaOf("thinking_delta", "thinking");

export function anthropicReader(out: ReplySink): ReplyReader {
  /** By index. A stopped block's index may be used again, so each block gets a key of its own. */
  const blocks = new Map<number | undefined, { part: string; input: LaneForm }>();
  let count = 0;

  function readBlock(block: JsonNode, streamed: boolean): { part: string; input: LaneForm } {
    const part = String(count++);
    const type = block.textOf("type");
    if (type === "text") {
      if (streamed) out.piece(part, "", block.get("text"), "prose", textDelta);
      else out.whole(part, "", block.get("text"), "prose");
      out.whole(part, "citations", block.get("citations"), "text");
    } else if (type === "tool_use") {
      const name = block.get("name");
      out.call(part, { id: block.textOf("id"), ...(block.has("toolset_name") ? { builtIn: name?.text } : { name }) });
      out.whole(part, "input", block.get("input"), "text");
      out.whole(part, "", block.get("partial_json"), "json");
      return { part, input: "json" };
    } else if (type === "thinking" || type === "redacted_thinking") {
      if (streamed) out.piece(part, "", block.get("thinking"), "verbatim", thinkingDelta);
      else if (!block.has("signature")) out.whole(part, "", block.get("thinking"), "verbatim");
      out.ignore(block);
    } else {
      for (const reference of block.get("content")?.list("tool_references") ?? [])
        out.reference(reference.get("tool_name"));
      out.whole(part, "block", block, "verbatim");
    }
    return { part, input: "verbatim" };
  }

  function readMessage(message: JsonNode | undefined): void {
    if (!message) return;
    out.identify(message.textOf("id"));
    out.model(message.get("model"));
    out.usage(message.get("usage"));
    out.transformations(message.get("input_transformations"));
    for (const block of [...message.list("content"), ...message.list("incomplete_content")])
      out.close(readBlock(block, false).part);
  }

  function readDelta(index: number | undefined, delta: JsonNode): void {
    // A resumed stream may begin inside a block.
    const block = blocks.get(index) ?? { part: String(count++), input: "verbatim" };
    blocks.set(index, block);
    const type = delta.textOf("type");
    if (type === "text_delta") out.piece(block.part, "", delta.get("text"), "prose", textDelta);
    else if (type === "input_json_delta") out.piece(block.part, "", delta.get("partial_json"), block.input, jsonDelta);
    else if (type === "thinking_delta") out.piece(block.part, "", delta.get("thinking"), "verbatim", thinkingDelta);
    else if (type === "citations_delta") out.whole(block.part, `citation${count++}`, delta.get("citation"), "text");
    else if (type === "compaction_delta") out.whole(block.part, "", delta.get("content"), "verbatim");
    else if (type === "signature_delta") out.ignore(delta);
  }

  return {
    whole: readMessage,
    event(root) {
      const type = root.textOf("type");
      const index = root.numberOf("index");
      const inner = root.get(type === "content_block_start" ? "content_block" : "delta");
      if (type === "content_block_delta" && inner) readDelta(index, inner);
      else if (type === "content_block_start" && inner) blocks.set(index, readBlock(inner, true));
      else if (type === "content_block_stop") out.close(blocks.get(index)?.part ?? "");
      else if (type === "message_start") readMessage(root.get("message"));
      else if (type === "message_delta") {
        out.usage(root.get("usage"));
        out.transformations(root.get("input_transformations") ?? inner?.get("input_transformations"));
        if (inner?.has("stop_reason")) out.end();
      } else if (type === "message_stop") out.end();
      else if (type === "error") out.fail();
    },
  };
}

const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
};

function errorBody({ status, message }: Failure): unknown {
  return {
    type: "error",
    error: { type: ERROR_TYPES[status] ?? (status < 500 ? "invalid_request_error" : "api_error"), message },
  };
}

export const anthropic: Dialect = {
  name: "anthropic",
  provider: "anthropic",
  path: /(?<!\/(?:completions|threads)\/[^/]+)\/messages(?:\/count_tokens)?$|\/publishers\/anthropic\/.*[rR]awPredict$/,
  nameRule: wordNames(128),
  history: "messages",
  body: compilePaths(ANTHROPIC_BODY),
  entry: compilePaths(ANTHROPIC_ENTRY),
  speaker: speakerByRole,
  isStateful: (body) => body.has("thread"),
  continues: (body) => body.get("thread")?.textOf("previous_message_id"),
  modelInPath: /\/publishers\/anthropic\/models\/([^/:]+):/d,
  notice: noticeIn("system"),
  reader: anthropicReader,
  isProse: (open) => pathOf(open) === "content.*.text",
  policyStatus: 403,
  errorBody,
  errorEvents: (failure) => [jsonFrame("error", errorBody(failure))],
};
