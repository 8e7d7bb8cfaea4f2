// OpenAI Responses, as the converter sees it.
import { MARK } from "../../../convert/marks.js";
import type { ClientSide, ProviderSide } from "../../../convert/sides.js";
import { without } from "../../../convert/writing.js";
import type { JsonNode } from "../../../wire/json/node.js";
import { forClients, modelList } from "../../chat/convert/openai.js";
import { wordNames } from "../../request.js";
import { replyReader } from "./read-reply.js";
import { isCompaction, readEntry, readRequest } from "./read-request.js";
import { writeStream, writeWhole } from "./write-reply.js";
import { takes, writeRequest } from "./write-request.js";

const sealedIn = (item: JsonNode): string => item.textOf("encrypted_content") ?? "";

export const client: ClientSide = {
  ...forClients,
  paths: /\/responses(?:\/input_tokens|\/compact)?$/,
  carriesRecords: true,
  // Without this, Codex adds the size of every record to its count of the tokens in use.
  headers: { "x-reasoning-included": "true" },
  read: readRequest,
  entriesOf: (root) => root.list("input"),
  readEntry,
  stream: writeStream,
  whole: writeWhole,
  *strip(root, summaryOf) {
    const edits = without(root.get("input"), (item) => !isCompaction(item) && sealedIn(item).startsWith(MARK));
    for (const item of root.list("input")) {
      yield;
      if (!isCompaction(item) || !sealedIn(item).startsWith(MARK)) continue;
      const message = {
        type: "message",
        role: "user",
        content: [{ type: "input_text", text: summaryOf(sealedIn(item)) }],
      };
      edits.push({ start: item.start, end: item.end, text: JSON.stringify(message) });
    }
    return edits;
  },
};

export const provider: ProviderSide = {
  nameRule: wordNames(64),
  history: "input",
  takes,
  write: writeRequest,
  reader: replyReader,
  countMember: "input_tokens",
  models: modelList,
};
