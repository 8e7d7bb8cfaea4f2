import { compilePaths, type PathTable } from "../../wire/json/paths.js";
import type { RequestFormat, Role } from "../request.js";
import { appendSentence, speakerByRole, wordNames } from "../request.js";

export const CHAT_BODY: PathTable<Role> = {
  model: "model",
  "{prompt_cache_key,safety_identifier}": "sealed",
  "tools.*.{function,custom}.name": "definition",
  "functions.*.name": "definition",
  "tool_choice.{function,custom}.name": "reference",
  "tool_choice.allowed_tools.tools.*.{function,custom}.name": "reference",
  "function_call.name": "reference",
};

export const CHAT_ENTRY: PathTable<Role> = {
  content: "prose",
  "content.*[type=text].text": "prose",
  "content.*[type=image_url].image_url.url": "media",
  "content.*[type=input_audio].input_audio.data": "media",
  "content.*[type=file].file.file_data": "media",
  tool_call_id: "sealed",
  "audio.id": "sealed",
  "extra_content.google.thought_signature": "sealed",
  "reasoning_details.*.{data,signature,id}": "sealed",
  "reasoning_details.*[signature].text": "sealed",
  "tool_calls.*.id": "sealed",
  "tool_calls.*.extra_content.google.thought_signature": "sealed",
  "tool_calls.*.{function,custom}.name": "call",
  "function_call.name": "call",
  "[role=function|tool].name": "result",
};

export const chatRequest: RequestFormat = {
  nameRule: wordNames(64),
  history: "messages",
  body: compilePaths(CHAT_BODY),
  entry: compilePaths(CHAT_ENTRY),
  speaker: speakerByRole,
  modelInPath: /\/deployments\/([^/]+)\//d,
  isMendable: true,
  notice(body, sentence) {
    const [first] = body.list("messages");
    const content = first && speakerByRole(first) === "other" ? first.get("content") : undefined;
    if (content) return appendSentence(content, sentence, { type: "text", text: sentence });
    const text = `${JSON.stringify({ role: "system", content: sentence })},`;
    return first && { start: first.start, end: first.start, text };
  },
};
