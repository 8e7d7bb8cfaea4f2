import type { PathTable } from "../../wire/json/paths.js";
import type { Role } from "../dialect.js";

/** Results are fetched later, with no request to read names by, so batches keep their tool names. */
export function sealedIn(table: PathTable<Role>): PathTable<Role> {
  return Object.fromEntries(
    Object.entries(table).filter(([, role]) => role === "sealed" || role === "credential" || role === "media"),
  );
}
