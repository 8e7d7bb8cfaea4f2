// Gives a request the provider's name for its model.
import { type Models, modelEntryFor } from "../../config/models.js";
import { percentDecoded } from "../../detect/views.js";
import { type Edit, setString } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import type { Request } from "../turn.js";

export interface MappedModel {
  path: string;
  /** The client's name for it. */
  model?: string | undefined;
  isMapped: boolean;
  edit?: Edit | undefined;
}

/** The name may be in the body or in the path. */
export function mappedModel(models: Models, { dialect, path }: Request, root: JsonNode | undefined): MappedModel {
  const node = root?.get("model");
  const found = dialect.request.modelInPath?.exec(path)?.indices?.[1];
  const span = found && { start: found[0], end: found[1] };
  const inPath = span ? percentDecoded(path, span).text : "";
  const wireOf = (name: string | undefined): string | undefined =>
    name ? modelEntryFor(models, name)?.model : undefined;
  const forBody = wireOf(node?.text);
  const forPath = wireOf(inPath);
  return {
    path: span && forPath ? path.slice(0, span.start) + encodeURIComponent(forPath) + path.slice(span.end) : path,
    model: forPath ? inPath : (node?.text ?? (inPath || undefined)),
    isMapped: Boolean(forBody ?? forPath),
    edit: node && forBody ? setString(node, forBody) : undefined,
  };
}
