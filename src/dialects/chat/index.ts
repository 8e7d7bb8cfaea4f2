import { compilePaths } from "../../wire/json/paths.js";
import { appendSentence, jsonFrame, pathOf, speakerByRole, wordNames } from "../common.js";
import type { Dialect } from "../dialect.js";
import { openAiError } from "./errors.js";
import { chatReader } from "./events.js";
import { CHAT_BODY, CHAT_ENTRY } from "./places.js";

export const chat: Dialect = {
  name: "chat",
  provider: "openai",
  path: /\/completions$|\/chat\/completions\/[^/]+(?:\/messages)?$/,
  nameRule: wordNames(64),
  history: "messages",
  body: compilePaths(CHAT_BODY),
  entry: compilePaths(CHAT_ENTRY),
  speaker: speakerByRole,
  modelInPath: /\/deployments\/([^/]+)\//d,
  notice(body, sentence) {
    const [first] = body.list("messages");
    const content = first && speakerByRole(first) === "other" ? first.get("content") : undefined;
    if (content) return appendSentence(content, sentence, { type: "text", text: sentence });
    return (
      first && {
        start: first.start,
        end: first.start,
        text: `${JSON.stringify({ role: "system", content: sentence })},`,
      }
    );
  },
  reader: chatReader,
  isProse: (open) => /^choices\.\*\.(?:text|message\.(?:content|refusal))$/.test(pathOf(open)),
  errorBody: openAiError,
  errorEvents: (failure) => [jsonFrame(undefined, openAiError(failure))],
};
