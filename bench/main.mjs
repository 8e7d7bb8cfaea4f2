// npm run bench [-- PART...]. The method and the current figures are in docs/performance.md.
import { availableParallelism, cpus } from "node:os";
import converter from "./converter.mjs";
import { cost } from "./cost.mjs";
import { idle, latency } from "./felt.mjs";
import { hard, limits, scale, stalls, start, streams } from "./load.mjs";
import { startProvider } from "./rig.mjs";
import { slow, wide } from "./slow.mjs";

const PARTS = { cost, converter, latency, start, idle, scale, stalls, streams, limits, hard, slow, wide };
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (process.platform !== "linux" || names.some((name) => !Object.hasOwn(PARTS, name))) {
  console.error(`The benchmarks need Linux. The parts: ${Object.keys(PARTS).join(", ")}.`);
  process.exit(2);
}
console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}\n`);
const provider = await startProvider();
for (const name of names) await PARTS[name](provider);
process.exit();
