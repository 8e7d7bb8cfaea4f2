// Gives memory back to the system while a service has nothing to do. V8 keeps the room that starting up or a burst of
// requests made it take, and a service spends most of its life idle.
import { setFlagsFromString } from "node:v8";
import type { Gateway } from "../server/gateway.js";

/** Longer than an agent usually pauses between turns, since the next request finds some code cold again. */
const IDLE_MS = 60_000;

/** Only the inspector's collection shrinks the heap. The session is within this process, and opens no port. */
async function shrinkHeap(): Promise<void> {
  if (!process.features.inspector) return;
  const session = new (await import("node:inspector/promises")).Session();
  session.connect();
  await session.post("HeapProfiler.collectGarbage").finally(() => session.disconnect());
}

/** Now, and once after each spell of work. Nothing wakes the process in between. */
export function shrinkWhenIdle({ engine, door }: Gateway): void {
  // Optimising undici's HTTP parser, one huge WebAssembly function, takes megabytes that are never given back.
  setFlagsFromString("--no-wasm-tier-up");
  setFlagsFromString("--no-wasm-dynamic-tiering");

  function shrink(): void {
    // If this fails, the process only stays larger.
    if (door.admission.requests === 0) shrinkHeap().catch(() => {});
  }
  let timer: NodeJS.Timeout | undefined;
  engine.listeners.add(() => {
    timer = timer?.refresh() ?? setTimeout(shrink, IDLE_MS).unref();
  });
  shrink();
}
