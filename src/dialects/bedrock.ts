// Amazon Bedrock: Converse, and InvokeModel with each model family's own shapes inside.
import type { JsonNode } from "../json/node.js";
import { compilePaths, type PathTable, under } from "../json/paths.js";
import { ANTHROPIC_BODY, ANTHROPIC_ENTRY, anthropicReader } from "./anthropic.js";
import { CHAT_BODY, CHAT_ENTRY, chatReader } from "./chat.js";
import { addMember, appendSentence, jsonFrame, noticeIn, pathOf, speakerByRole, wordNames } from "./common.js";
import type { Dialect, Failure, MakeDelta, ReplyReader, ReplySink, Role } from "./dialect.js";

const BODY: PathTable<Role> = {
  "toolConfig.tools.*.toolSpec.name": "definition",
  "toolConfig.tools.*.systemTool.name": "fixed",
  "toolConfig.toolChoice.tool.name": "reference",
  "additionalModelRequestFields.tools.*[type].name": "fixed",
  "input.invokeModel.body": "media",
};

const MEDIA: PathTable<Role> = { "{image,document,video,audio}.source.bytes": "media" };
const isServerCall = (toolUse: JsonNode): boolean => toolUse.textOf("type") === "server_tool_use";

const ENTRY: PathTable<Role> = under("content.*", {
  ...MEDIA,
  ...under("toolResult.content.*", MEDIA),
  text: "prose",
  "guardContent.image.source.bytes": "media",
  "reasoningContent.reasoningText[signature].{text,signature}": "sealed",
  "reasoningContent.redactedContent": "sealed",
  "{toolUse,toolResult}.toolUseId": "sealed",
  "toolUse.name": (toolUse) => (isServerCall(toolUse) ? undefined : "call"),
  "{toolAddition,toolRemoval}.tool.name": "reference",
});

const deltaOf =
  (shape: (text: string) => object): MakeDelta =>
  (text, sample) => {
    const wrapped = sample.get("contentBlockDelta");
    const event = { contentBlockIndex: (wrapped ?? sample).numberOf("contentBlockIndex"), delta: shape(text) };
    return jsonFrame("contentBlockDelta", wrapped ? { contentBlockDelta: event } : event);
  };
const textDelta = deltaOf((text) => ({ text }));
const inputDelta = deltaOf((input) => ({ toolUse: { input } }));

/** `spansBlocks`: Nova's own stream gives each fragment of text a block of its own. */
function converseReader(out: ReplySink, spansBlocks = false): ReplyReader {
  const calls = new Set<string>();
  let count = 0;

  function readCall(part: string, toolUse: JsonNode | undefined): boolean {
    if (!toolUse || isServerCall(toolUse)) return false;
    calls.add(part);
    out.call(part, { id: toolUse.textOf("toolUseId"), name: toolUse.get("name") });
    out.whole(part, "input", toolUse.get("input"), "text");
    return true;
  }

  function readDelta(part: string, delta: JsonNode): void {
    const [toolUse, reasoning] = [delta.get("toolUse"), delta.get("reasoningContent")];
    if (delta.get("text")) out.piece(spansBlocks ? "text" : part, "", delta.get("text"), "prose", textDelta);
    else if (toolUse) out.piece(part, "", toolUse.get("input"), calls.has(part) ? "json" : "verbatim", inputDelta);
    else if (reasoning) out.piece(part, "", reasoning.get("text"), "verbatim", textDelta);
    else out.whole(part, `delta${count++}`, delta, delta.has("citation") ? "text" : "verbatim");
  }

  return {
    whole(root) {
      out.usage(root.get("usage"));
      for (const [n, block] of (root.get("output")?.get("message")?.list("content") ?? []).entries()) {
        const part = String(n);
        if (block.get("text")) out.whole(part, "", block.get("text"), "prose");
        else if (!readCall(part, block.get("toolUse")))
          out.whole(part, "block", block, block.has("citationsContent") ? "text" : "verbatim");
      }
    },
    event(root, name) {
      const part = String(root.numberOf("contentBlockIndex"));
      const delta = root.get("delta");
      if (name === "contentBlockDelta" && delta) readDelta(part, delta);
      else if (name === "contentBlockStart") {
        if (readCall(part, root.get("start")?.get("toolUse"))) out.flush("text");
      } else if (name === "contentBlockStop") out.close(part);
      else if (name === "metadata") out.usage(root.get("usage"));
      else if (name === "messageStop") out.end();
      else if (name === "exception") out.fail();
    },
  };
}

const TEXT_MEMBERS = ["outputText", "generation", "completion"];

function invokeReader(out: ReplySink): ReplyReader {
  const [claude, nova, chat] = [anthropicReader(out), converseReader(out, true), chatReader(out)];
  return {
    whole(root) {
      if (root.has("content")) claude.whole(root);
      else if (root.has("choices")) chat.whole(root);
      else nova.whole(root);
    },
    event(root, name) {
      const [first] = root.children;
      const member = TEXT_MEMBERS.find((key) => root.get(key));
      if (name === "exception") out.fail();
      else if (member)
        out.piece("text", "", root.get(member), "prose", (text) => jsonFrame("chunk", { [member]: text }));
      else if (root.has("type")) claude.event(root, name);
      else if (root.has("choices")) chat.event(root, name);
      else if (root.has("outputs"))
        out.piece("text", "", root.list("outputs")[0]?.get("text"), "prose", (text) =>
          jsonFrame("chunk", { outputs: [{ text }] }),
        );
      else if (first) nova.event(first, first.key);
      if (root.has("amazon-bedrock-invocationMetrics")) out.end();
    },
  };
}

function exceptionFor({ status }: Failure): string {
  if (status === 401 || status === 403) return "AccessDeniedException";
  if (status === 429) return "ThrottlingException";
  if (status === 503) return "ServiceUnavailableException";
  return status < 500 ? "ValidationException" : "InternalServerException";
}

const converseNotice: NonNullable<Dialect["notice"]> = (body, text) => {
  const system = body.get("system");
  return system ? appendSentence(system, text, { text }) : addMember(body, "system", [{ text }]);
};

export const converse: Dialect = {
  name: "converse",
  provider: "bedrock",
  path: /\/model\/.+\/(?:converse|converse-stream|count-tokens)$/,
  nameRule: wordNames(64),
  unwrap: (root) => root.get("input")?.get("converse"),
  history: "messages",
  body: compilePaths(BODY),
  entry: compilePaths(ENTRY),
  speaker: speakerByRole,
  modelInPath: /\/model\/(.+)\/[^/]+$/d,
  notice: (body, text) => (body.has("messages") ? converseNotice(body, text) : undefined),
  reader: (out) => converseReader(out),
  isProse: (open) => pathOf(open) === "output.message.content.*.text",
  errorBody: ({ message }) => ({ message }),
  errorHeaders: (failure) => ({ "x-amzn-errortype": exceptionFor(failure) }),
  errorEvents: ({ status, message }) => [
    jsonFrame(status < 500 ? "validationException" : "modelStreamErrorException", { message }),
  ],
};

export const invoke: Dialect = {
  ...converse,
  name: "invoke",
  path: /\/model\/.+\/(?:invoke|invoke-with-response-stream)$/,
  body: compilePaths({ ...CHAT_BODY, ...ANTHROPIC_BODY, ...BODY }),
  entry: compilePaths({ ...CHAT_ENTRY, ...ANTHROPIC_ENTRY, ...ENTRY }),
  notice: (body, text) =>
    body.has("anthropic_version") && body.has("messages") ? noticeIn("system")(body, text) : undefined,
  reader: invokeReader,
  isProse: (open) => /^(?:output\.message\.)?content\.\*\.text$/.test(pathOf(open)),
};
