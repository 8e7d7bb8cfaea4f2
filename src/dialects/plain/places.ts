import { compilePaths, type PathTable, under } from "../../wire/json/paths.js";
import { ANTHROPIC_BODY, ANTHROPIC_ENTRY } from "../anthropic/places.js";
import { CHAT_BODY, CHAT_ENTRY } from "../chat/places.js";
import type { RequestFormat, Role } from "../request.js";
import { wordNames } from "../request.js";
import { RESPONSES_BODY, RESPONSES_ENTRY } from "../responses/places.js";

/** Results are fetched later, with no request to read names by, so batches keep their tool names. */
export function sealedIn(table: PathTable<Role>): PathTable<Role> {
  return Object.fromEntries(
    Object.entries(table).filter(([, role]) => role === "sealed" || role === "credential" || role === "media"),
  );
}

export const plainRequest: RequestFormat = {
  nameRule: wordNames(64),
  body: compilePaths({ model: "model" }),
  entry: compilePaths({}),
  speaker: () => "other",
  modelInPath: /\/models\/([^/:]+):/d,
};

export const batchRequest: RequestFormat = {
  ...plainRequest,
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
