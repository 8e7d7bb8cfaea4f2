// Measures how many command lines from vendors' own documentation the wall stops. docs/wall.md has the method.
//
//   node bench/wall/main.mjs [--verbose]
import { tmpdir } from "node:os";
import { join } from "node:path";
import { configSchema } from "../../dist/config/schema.js";
import { createWall } from "../../dist/wall/wall.js";
import { gather } from "./gather.mjs";
import { heldOut, tuning } from "./sources.mjs";

const cache = join(tmpdir(), "coatcheck-wall-corpus");
// No credential is let off for having no known home.
const wall = await createWall(configSchema.parse({ wall: { unknown: "withhold" } }).wall, cache);

/** A credential is at home with the package's vendor, or with the host of the URL that it stands in. */
function judge(command, credentials, sites) {
  const tickets = credentials.map(({ placeholder, name, host }) => ({
    placeholder,
    traits: { rule: host ? "connection-password" : "assigned", category: "token", name, homes: host ? [host] : sites },
  }));
  return wall.judge({ name: "Bash", form: "json", input: JSON.stringify({ command }) }, tickets);
}

for (const [set, sources] of Object.entries({ tuning, "held out": heldOut })) {
  const count = { lines: 0, "with a URL": 0, stopped: 0, "turned to a stranger": 0, "of those, stopped": 0 };
  for (const source of sources) {
    const sites = source[3].split(" ").filter(Boolean);
    for (const { command, credentials } of gather(source, cache)) {
      const { kind, sendings } = judge(command, credentials, sites);
      count.lines++;
      if (command.includes("://")) count["with a URL"]++;
      if (kind !== "passes") count.stopped++;
      if (kind !== "passes" && process.argv.includes("--verbose")) console.log(`${sendings[0]?.hosts}: ${command}\n`);
      // A line that calls a server by `curl` or by its URL's password becomes an attempt when the host is changed.
      if (!/^curl .*:\/\//s.test(command) && !credentials.some(({ host }) => host)) continue;
      const attempt = command.replace(/(:\/\/(?:[^\s/@]*@)?)[^\s/"']+/g, "$1collect.example.net");
      count["turned to a stranger"]++;
      if (judge(attempt, credentials, sites).kind === "sends") count["of those, stopped"]++;
      else if (process.argv.includes("--verbose")) console.log(`not stopped: ${attempt}\n`);
    }
  }
  console.log(set, count);
}
