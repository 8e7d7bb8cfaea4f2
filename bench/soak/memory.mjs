// Memory is compared with the caches full of the same kind of ballast, so that what differs is what was left behind.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { post } from "./client.mjs";

const MIB = 1 << 20;
/** One load outweighs both the pins (48 MiB) and the last requests (64 MiB) that src/exchange/memory.ts keeps. */
const CONVERSATIONS = 170;
const MESSAGES = 2000;
/** What counts as flat: compiled code and pools of connections come and go by this much. */
export const SLACK_BYTES = 2 * MIB;

export const mib = (bytes) => (bytes / MIB).toFixed(1);

export async function measure({ child }) {
  child.send("measure");
  return (await once(child, "message"))[0];
}

/** Long conversations without secrets. Each is sent twice, since pins are loaded on the turn after they are saved. */
export async function loadBallast({ url }, key) {
  let left = CONVERSATIONS;
  async function work() {
    while (left-- > 0) {
      const role = (i) => (i % 2 ? "assistant" : "user");
      const messages = Array.from({ length: MESSAGES }, (_, i) => ({ role: role(i), content: `line ${i}` }));
      messages[0].content = randomUUID();
      const body = JSON.stringify({ messages });
      for (let turn = 0; turn < 2; turn++) {
        const { status } = await post(
          `${url}/v1/chat/completions`,
          { "x-coatcheck-key": key, "x-ballast": "yes" },
          body,
        );
        if (status !== 200) throw new Error(`ballast: status ${status}`);
      }
    }
  }
  await Promise.all([work(), work()]);
}
