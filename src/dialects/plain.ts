// Every other path: the body is scanned as plain JSON, and the reply restored as plain JSON.
import type { JsonNode } from "../json/node.js";
import { compilePaths, type PathTable, under } from "../json/paths.js";
import { ANTHROPIC_BODY, ANTHROPIC_ENTRY, anthropicReader } from "./anthropic.js";
import { CHAT_BODY, CHAT_ENTRY, chatReader } from "./chat.js";
import { jsonFrame, wordNames } from "./common.js";
import type { Dialect, Failure, ReplyReader, ReplySink, Role } from "./dialect.js";
import { RESPONSES_BODY, RESPONSES_ENTRY, responsesReader } from "./responses.js";

/** Members that hold reasoning or calls in some dialect. What lies under them is not prose. */
const NOT_PROSE = /^(?:thinking|reasoning.*|summary|input|arguments|args|action|tool_calls|parts|output)$/;

const READERS = new Map<string | undefined, Dialect["reader"]>([
  ["chat.completion", chatReader],
  ["response", responsesReader],
]);

/** Batch results hold whole answers. Their calls face the wall, and their reasoning stays, as anywhere else. */
function readAnswersIn(node: JsonNode, out: ReplySink): void {
  const isMessage = node.textOf("type") === "message" && node.has("stop_reason");
  const readerOf = isMessage ? anthropicReader : READERS.get(node.textOf("object"));
  if (readerOf) {
    readerOf(out).whole(node);
    out.nextAnswer();
  } else for (const child of node.children) if (child.children.length > 0) readAnswersIn(child, out);
}

function reader(out: ReplySink): ReplyReader {
  return {
    whole(root) {
      out.model(root.get("model"));
      out.usage(root.get("usage"));
      readAnswersIn(root, out);
    },
    // No event is known to end such a stream, so each may.
    event: () => out.end(),
  };
}

/** Both the Anthropic and the OpenAI SDKs can read this. */
const errorBody = ({ status, message }: Failure): unknown => ({
  type: "error",
  error: { type: status < 500 ? "invalid_request_error" : "api_error", code: status, message },
  message,
});

export const plain: Dialect = {
  name: "plain",
  path: /^/,
  nameRule: wordNames(64),
  body: compilePaths({ model: "model" }),
  entry: compilePaths({}),
  speaker: () => "other",
  modelInPath: /\/models\/([^/:]+):/d,
  reader,
  isProse: (open) => !open.some(({ member }) => NOT_PROSE.test(member)),
  errorBody,
  errorEvents: (failure) => [jsonFrame("error", errorBody(failure))],
};

/** Results are fetched later, with no request to read names by, so batches keep their tool names. */
function sealedIn(table: PathTable<Role>): PathTable<Role> {
  return Object.fromEntries(
    Object.entries(table).filter(([, role]) => role === "sealed" || role === "credential" || role === "media"),
  );
}

export const batch: Dialect = {
  ...plain,
  name: "batch",
  path: /\/(?:batches|files|uploads\/[^/]+\/parts)$/,
  body: compilePaths(
    sealedIn({
      ...under("requests.*.params", { ...ANTHROPIC_BODY, ...under("messages.*", ANTHROPIC_ENTRY) }),
      ...under("body", {
        ...CHAT_BODY,
        ...RESPONSES_BODY,
        ...under("messages.*", CHAT_ENTRY),
        ...under("input.*", RESPONSES_ENTRY),
      }),
    }),
  ),
};
