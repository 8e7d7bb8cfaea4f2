// Bedrock: what stands where in a request.
import type { JsonNode } from "../../wire/json/node.js";
import { type PathTable, under } from "../../wire/json/paths.js";
import { addMember, appendSentence } from "../common.js";
import type { Dialect, Role } from "../dialect.js";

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

export const converseNotice: NonNullable<Dialect["notice"]> = (body, text) => {
  const system = body.get("system");
  return system ? appendSentence(system, text, { text }) : addMember(body, "system", [{ text }]);
};
