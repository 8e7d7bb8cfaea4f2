import { type Models, modelEntryFor } from "../../config/models.js";
import { percentDecoded } from "../../detect/views.js";
import { type Edit, setString } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import type { Request } from "../turn.js";

/** Maps the model's name, in the body or in the path. */
export function mapModel(
  models: Models,
  { dialect, path }: Request,
  root: JsonNode | undefined,
  edits: Edit[],
): { path: string; model?: string; isMapped: boolean } {
  const node = root?.get("model");
  const found = dialect.modelInPath?.exec(path)?.indices?.[1];
  const span = found && { start: found[0], end: found[1] };
  const inPath = span ? percentDecoded(path, span).text : "";
  const wireOf = (name: string | undefined): string | undefined =>
    name ? modelEntryFor(models, name)?.model : undefined;
  const forBody = wireOf(node?.text);
  const forPath = wireOf(inPath);
  if (node && forBody && !edits.some((edit) => edit.start < node.end && edit.end > node.start))
    edits.push(setString(node, forBody));
  const mapped =
    span && forPath ? path.slice(0, span.start) + encodeURIComponent(forPath) + path.slice(span.end) : path;
  return {
    path: mapped,
    model: forPath ? inPath : (node?.text ?? (inPath || undefined)),
    isMapped: Boolean(forBody ?? forPath),
  };
}
