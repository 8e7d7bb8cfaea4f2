// OpenAI Chat Completions, as the converter sees it.
import { SHOWN_MARK } from "../../../convert/marks.js";
import type { ClientSide, ProviderSide } from "../../../convert/sides.js";
import { without } from "../../../convert/writing.js";
import type { Edit } from "../../../wire/json/edits.js";
import type { JsonNode } from "../../../wire/json/node.js";
import { wordNames } from "../../request.js";
import { forClients, modelList } from "./openai.js";
import { replyReader } from "./read-reply.js";
import { readEntry, readRequest } from "./read-request.js";
import { writeStream, writeWhole } from "./write-reply.js";
import { takes, writeRequest } from "./write-request.js";

const isShown = (member: JsonNode): boolean | undefined =>
  member.key.startsWith("reasoning") && member.text?.includes(SHOWN_MARK);

export const client: ClientSide = {
  ...forClients,
  paths: /\/chat\/completions$/,
  carriesRecords: false,
  read: readRequest,
  entriesOf: (root) => root.list("messages"),
  readEntry,
  stream: writeStream,
  whole: writeWhole,
  *strip(root) {
    const edits: Edit[] = [];
    for (const message of root.list("messages")) {
      for (const edit of without(message, isShown)) edits.push(edit);
      yield;
    }
    return edits;
  },
};

export const provider: ProviderSide = {
  nameRule: wordNames(64),
  // Many hosts reject a member that they do not know.
  usual: { cacheHints: false },
  history: "messages",
  takes,
  write: writeRequest,
  reader: replyReader,
  models: modelList,
};
