// Hides the names in private-names.txt, one on each line: customers, projects, hosts. They match in any case, as
// whole words, and come back as they were written.
import { readFileSync } from "node:fs";

const names = readFileSync(new URL("private-names.txt", import.meta.url), "utf8")
  .split("\n")
  .map((line) => line.trim())
  .filter((line) => line !== "" && !line.startsWith("#"))
  // Longest first, so that a name wins over one that it starts with.
  .sort((a, b) => b.length - a.length)
  .map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
const pattern = new RegExp(`(?<![\\p{L}\\p{N}])(?:${names.join("|")})(?![\\p{L}\\p{N}])`, "giu");

/** @type {import("coatcheck").Plugin} */
export default {
  name: "private-names",
  find(text) {
    if (names.length === 0) return undefined;
    return [...text.matchAll(pattern)].map(({ index, 0: name }) => ({ start: index, end: index + name.length }));
  },
};
