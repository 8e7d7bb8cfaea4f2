// Chat Completions, with what compatible hosts add to it: what stands where in a request.
import { compilePaths } from "../../wire/json/paths.js";
import { appendSentence, type Places, type RequestFormat, ROUTER_KEY, speakerByRole, wordNames } from "../request.js";

export const CHAT_BODY: Places = {
  "{prompt_cache_key,safety_identifier}": "id",
  // Azure searches the user's own data with these.
  "{data_sources,dataSources}.*.parameters.{authentication,embedding_dependency}": "credentials",
  "{data_sources,dataSources}.*.parameters.{endpoint,key,connectionString,embeddingKey}": "credential",
  "tools.*[type=mcp].{authorization,server_url}": "credential",
  "tools.*[type=mcp].headers.*": "credential",
  "tools.*.{function,custom}.name": "definition",
  "functions.*.name": "definition",
  "tool_choice.{function,custom}.name": "reference",
  "tool_choice.allowed_tools.tools.*.{function,custom}.name": "reference",
  "function_call.name": "reference",
};

export const CHAT_ENTRY: Places = {
  content: "prose",
  "content.*[type=text].text": "prose",
  "content.*[type=image_url|video_url|audio_url].{image_url,video_url,audio_url}.url": "media",
  "content.*[type=image_url|document_url].{image_url,document_url}": "media",
  "content.*[type=input_audio].input_audio.data": "media",
  "content.*[type=file].file.file_data": "media",
  tool_call_id: "id",
  "audio.id": "id",
  "extra_content.google.thought_signature": "encrypted",
  reasoning_opaque: "encrypted",
  "[reasoning_opaque].reasoning_text": "signed",
  "{reasoning_details,thinking_blocks}.*.{data,signature}": "encrypted",
  "{reasoning_details,thinking_blocks}.*[signature].{text,thinking}": "signed",
  "{reasoning_details,tool_calls}.*.id": "id",
  "tool_calls.*.extra_content.google.thought_signature": "encrypted",
  "tool_calls.*.{function,custom}.{arguments,input}": "input",
  "function_call.arguments": "input",
  "[role=function|tool].content": "output",
  "tool_calls.*.{function,custom}.name": "call",
  "function_call.name": "call",
  "[role=function|tool].name": "result",
};

export const chatRequest: RequestFormat = {
  nameRule: wordNames(64),
  history: "messages",
  body: compilePaths({ ...CHAT_BODY, ...ROUTER_KEY }),
  entry: compilePaths(CHAT_ENTRY),
  speaker: speakerByRole,
  modelInPath: /\/deployments\/([^/]+)\//d,
  notice(body, sentence) {
    const [first] = body.list("messages");
    const content = first && speakerByRole(first) === "other" ? first.get("content") : undefined;
    if (content) return appendSentence(content, sentence, { type: "text", text: sentence });
    const text = `${JSON.stringify({ role: "system", content: sentence })},`;
    return first && { start: first.start, end: first.start, text };
  },
};
