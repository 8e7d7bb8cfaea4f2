// Gemini, as the converter sees it.
import { SHOWN_MARK } from "../../../convert/marks.js";
import type { ModelInfo } from "../../../convert/reply.js";
import type { ClientSide, ProviderSide } from "../../../convert/sides.js";
import { withoutParts } from "../../../convert/writing.js";
import { GEMINI_NAMES } from "../places.js";
import { replyReader } from "./read-reply.js";
import { entriesOf, readEntry, readRequest } from "./read-request.js";
import { writeError, writeStream, writeWhole } from "./write-reply.js";
import { takes, writeRequest } from "./write-request.js";

const model = ({ id, window, maxOutput }: ModelInfo): object => ({
  name: `models/${id}`,
  displayName: id,
  inputTokenLimit: window,
  outputTokenLimit: maxOutput,
  supportedGenerationMethods: ["generateContent", "countTokens"],
});

export const client: ClientSide = {
  paths: /\/models\/.+(?::|%3A)(?:generateContent|streamGenerateContent|countTokens)$/i,
  carriesRecords: false,
  read: readRequest,
  entriesOf,
  readEntry,
  stream: writeStream,
  whole: writeWhole,
  error: writeError,
  counted: (tokens) => ({ totalTokens: tokens }),
  model,
  models: (list) => ({ models: list.map(model) }),
  strip: (root) =>
    withoutParts(
      (root.get("request") ?? root.get("generateContentRequest") ?? root).get("contents"),
      "parts",
      (part) => part.has("thought") && part.textOf("text")?.includes(SHOWN_MARK),
    ),
};

export const provider: ProviderSide = {
  nameRule: GEMINI_NAMES,
  usual: { maxOutput: 65_536 },
  history: "contents",
  takes,
  write: writeRequest,
  reader: replyReader,
  countMember: "totalTokens",
  models: {
    path: "/v1beta/models?pageSize=1000",
    read: (root) =>
      root.list("models").map((entry) => ({
        id: entry.textOf("name")?.replace(/^models\//, "") ?? "",
        window: entry.numberOf("inputTokenLimit"),
        maxOutput: entry.numberOf("outputTokenLimit"),
      })),
  },
};
