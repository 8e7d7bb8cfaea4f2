// Loaded into each replica. Asked over IPC, it collects garbage and reports what is left.
import { subscribe } from "node:diagnostics_channel";
import { setTimeout as sleep } from "node:timers/promises";
import { getHeapCodeStatistics } from "node:v8";

const hoard = [];
if (process.env.SOAK_HOARDS) subscribe("http.server.request.start", () => hoard.push(Buffer.alloc(64 << 10)));

process.on("message", async () => {
  // Buffers are freed after the collection that finds them.
  for (let pass = 0; pass < 3; pass++) await sleep(100, globalThis.gc());
  const { heapUsed, external, rss } = process.memoryUsage();
  // V8 goes on compiling rare paths for many thousands of requests, which is no leak.
  const code = getHeapCodeStatistics().code_and_metadata_size;
  process.send({ live: heapUsed - code + external, rss, peak: process.resourceUsage().maxRSS * 1024 });
});
process.on("disconnect", () => process.exit(1));
