// Anthropic Messages, as the converter sees it.
import { MARK } from "../../../convert/marks.js";
import type { ModelInfo } from "../../../convert/reply.js";
import type { ClientSide, ProviderSide } from "../../../convert/sides.js";
import { withoutParts } from "../../../convert/writing.js";
import { wordNames } from "../../request.js";
import { replyReader } from "./read-reply.js";
import { readEntry, readRequest } from "./read-request.js";
import { writeError, writeStream, writeWhole } from "./write-reply.js";
import { takes, writeRequest } from "./write-request.js";

const model = ({ id, window, maxOutput }: ModelInfo): object => ({
  type: "model",
  id,
  display_name: id,
  created_at: "1970-01-01T00:00:00Z",
  max_input_tokens: window ?? null,
  max_tokens: maxOutput ?? null,
});

export const client: ClientSide = {
  paths: /\/messages(?:\/count_tokens)?$/,
  carriesRecords: true,
  read: readRequest,
  entriesOf: (root) => root.list("messages"),
  readEntry,
  stream: writeStream,
  whole: writeWhole,
  error: writeError,
  counted: (tokens) => ({ input_tokens: tokens }),
  model,
  models: (list) => ({
    data: list.map(model),
    has_more: false,
    first_id: list[0]?.id ?? null,
    last_id: list.at(-1)?.id ?? null,
  }),
  strip: (root) =>
    withoutParts(root.get("messages"), "content", (block) => block.textOf("signature")?.startsWith(MARK)),
};

export const provider: ProviderSide = {
  nameRule: wordNames(128),
  usual: { sampling: false, deferredTools: true },
  defersTools: true,
  history: "messages",
  takes,
  write: writeRequest,
  reader: replyReader,
  countMember: "input_tokens",
  models: {
    path: "/v1/models?limit=1000",
    read: (root) =>
      root.list("data").map((entry) => ({
        id: entry.textOf("id") ?? "",
        window: entry.numberOf("max_input_tokens"),
        maxOutput: entry.numberOf("max_tokens"),
      })),
  },
};
