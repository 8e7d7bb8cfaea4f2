// Bedrock: what stands where in a request.
import type { JsonNode } from "../../wire/json/node.js";
import { compilePaths, type PathTable, under } from "../../wire/json/paths.js";
import { ANTHROPIC_BODY, ANTHROPIC_ENTRY } from "../anthropic/places.js";
import { CHAT_BODY, CHAT_ENTRY } from "../chat/places.js";
import type { RequestFormat, Role } from "../request.js";
import { addMember, appendSentence, noticeIn, speakerByRole, wordNames } from "../request.js";

export const BODY: PathTable<Role> = {
  "toolConfig.tools.*.toolSpec.name": "definition",
  "toolConfig.tools.*.systemTool.name": "fixed",
  "toolConfig.toolChoice.tool.name": "reference",
  "additionalModelRequestFields.tools.*[type].name": "fixed",
  "input.invokeModel.body": "media",
};

const MEDIA: PathTable<Role> = { "{image,document,video,audio}.source.bytes": "media" };
export const isServerCall = (toolUse: JsonNode): boolean => toolUse.textOf("type") === "server_tool_use";

export const ENTRY: PathTable<Role> = under("content.*", {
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

export const converseNotice: NonNullable<RequestFormat["notice"]> = (body, text) => {
  const system = body.get("system");
  return system ? appendSentence(system, text, { text }) : addMember(body, "system", [{ text }]);
};

export const converseRequest: RequestFormat = {
  nameRule: wordNames(64),
  unwrap: (root) => root.get("input")?.get("converse"),
  history: "messages",
  body: compilePaths(BODY),
  entry: compilePaths(ENTRY),
  speaker: speakerByRole,
  modelInPath: /\/model\/(.+)\/[^/]+$/d,
  notice: (body, text) => (body.has("messages") ? converseNotice(body, text) : undefined),
};

/** InvokeModel takes the body of whichever API the model's maker has. */
export const invokeRequest: RequestFormat = {
  ...converseRequest,
  body: compilePaths({ ...CHAT_BODY, ...ANTHROPIC_BODY, ...BODY }),
  entry: compilePaths({ ...CHAT_ENTRY, ...ANTHROPIC_ENTRY, ...ENTRY }),
  notice: (body, text) =>
    body.has("anthropic_version") && body.has("messages") ? noticeIn("system")(body, text) : undefined,
};
