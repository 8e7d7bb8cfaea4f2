// Memory is compared with the caches full of the same kind of ballast, so that what differs is what was left behind.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { post } from "./client.mjs";
import { BALLAST, THINK } from "./provider.mjs";

const MIB = 1 << 20;
/** One load outweighs each cache of conversations: pins (48 MiB), last requests (64), and the converter's two (48, 32). */
const CONVERSATIONS = 170;
const MESSAGES = 2000;
const FILLER = " and so on".repeat(12_000);
/** What counts as flat: notes on compiled code and pools of connections come and go by this much. */
export const SLACK_BYTES = 2 * MIB;

export const mib = (bytes) => (bytes / MIB).toFixed(1);

export async function measure({ child }) {
  child.send("measure");
  return (await once(child, "message"))[0];
}

async function send({ url }, key, body) {
  const { status, text } = await post(`${url}/v1/chat/completions`, { "x-coatcheck-key": key }, JSON.stringify(body));
  if (status !== 200) throw new Error(`ballast: status ${status}`);
  return JSON.parse(text).choices[0].message;
}

/** Conversations without secrets. Each has two requests, since what one saves is loaded by the next. */
export async function loadBallast(replica, key) {
  let left = CONVERSATIONS;
  async function work() {
    while (left-- > 0) {
      const role = (i) => (i % 2 ? "assistant" : "user");
      const messages = Array.from({ length: MESSAGES }, (_, i) => ({ role: role(i), content: `line ${i}` }));
      messages[0].content = `${BALLAST} ${randomUUID()}`;
      for (let turn = 0; turn < 2; turn++) await send(replica, key, { messages });

      // The converter remembers all but the last three entries.
      const opening = { role: "user", content: messages[0].content + FILLER };
      const converted = { model: "as-anthropic", messages: [opening, messages[1], { role: "user", content: THINK }] };
      converted.messages.push(await send(replica, key, converted), messages[4]);
      await send(replica, key, converted);
    }
  }
  await Promise.all([work(), work()]);
}
