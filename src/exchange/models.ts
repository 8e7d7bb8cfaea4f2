import { percentDecoded } from "../detect/views.js";
import { type Edit, setString } from "../json/edits.js";
import type { JsonNode } from "../json/node.js";
import type { Request } from "./turn.js";

/** Maps the model's name, in the body or in the path. */
export function mapModel(
  models: Record<string, string>,
  { dialect, path }: Request,
  root: JsonNode | undefined,
  edits: Edit[],
): { path: string; model?: string; isMapped: boolean } {
  const node = root?.get("model");
  const [start = 0, end = 0] = dialect.modelInPath?.exec(path)?.indices?.[1] ?? [];
  const inPath = start === end ? "" : percentDecoded(path, { start, end }).text;
  const wireOf = (name: string | undefined): string | undefined =>
    name && Object.hasOwn(models, name) ? models[name] : undefined;
  const [forBody, forPath] = [wireOf(node?.text), wireOf(inPath)];
  if (node && forBody && !edits.some((edit) => edit.start < node.end && edit.end > node.start))
    edits.push(setString(node, forBody));
  const mapped = forPath ? path.slice(0, start) + encodeURIComponent(forPath) + path.slice(end) : path;
  return {
    path: mapped,
    model: forPath ? inPath : (node?.text ?? (inPath || undefined)),
    isMapped: Boolean(forBody ?? forPath),
  };
}
