// Bedrock: what stands where in a request.
import type { JsonNode } from "../../wire/json/node.js";
import { compilePaths, under } from "../../wire/json/paths.js";
import { ANTHROPIC_BODY, ANTHROPIC_ENTRY } from "../anthropic/places.js";
import { CHAT_BODY, CHAT_ENTRY } from "../chat/places.js";
import {
  addMember,
  appendSentence,
  noticeIn,
  type Places,
  type RequestFormat,
  speakerByRole,
  wordNames,
} from "../request.js";

const BODY: Places = {
  "toolConfig.tools.*.toolSpec.name": "definition",
  "toolConfig.tools.*.systemTool.name": "fixed",
  "toolConfig.toolChoice.tool.name": "reference",
  "additionalModelRequestFields.tools.*[type].name": "fixed",
  "input.invokeModel.body": "media",
};

const MEDIA: Places = {
  "{image,document,video,audio}.source.bytes": "media",
  "{image,document,video,audio}.source.s3Location.uri": "media",
};
export const isServerCall = (toolUse: JsonNode): boolean => toolUse.textOf("type") === "server_tool_use";

const ENTRY: Places = under("content.*", {
  ...MEDIA,
  ...under("toolResult.content.*", MEDIA),
  text: "prose",
  "guardContent.image.source.bytes": "media",
  "reasoningContent.reasoningText[signature].text": "signed",
  "reasoningContent.reasoningText.signature": "encrypted",
  "reasoningContent.redactedContent": "encrypted",
  "{toolUse,toolResult}.toolUseId": "id",
  "toolUse.input": "input",
  "toolResult.content": "output",
  "toolUse.name": (toolUse) => (isServerCall(toolUse) ? undefined : "call"),
  "{toolAddition,toolRemoval}.tool.name": "reference",
});

const converseNotice: NonNullable<RequestFormat["notice"]> = (body, text) => {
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
