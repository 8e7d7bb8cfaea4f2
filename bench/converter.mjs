// CPU time for one converted exchange, from an Anthropic client to a Chat provider, beside a proxy that only parses
// and, if it is installed, @musistudio/llms. To compare, install that in a folder of its own and set LLMS_DIR to it.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { BIN, median, post, printTable, startProcess, startYardstick } from "./rig.mjs";
import { addStep, conversation, listing, newSecret, shownIn, textOf, word } from "./traffic.mjs";

const ROUNDS = 5;
const WARM_UP_ROUNDS = 3;

function chatStream(deltas) {
  const event = (delta, finish_reason = null) =>
    `data: ${JSON.stringify({ id: "c", object: "chat.completion.chunk", model: "bench", choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  const call = {
    index: 0,
    id: `call_${word(20)}`,
    type: "function",
    function: { name: "Read", arguments: '{"path":"lib/next.js"}' },
  };
  const all = [
    { role: "assistant", reasoning_content: "The next file may have it." },
    ...deltas.map((content) => ({ content })),
    { tool_calls: [call] },
  ];
  return `${all.map((delta) => event(delta)).join("")}${event({}, "tool_calls")}data: [DONE]\n\n`;
}

/** The reply as a client keeps it, so that the next request carries whatever the converter put into it. */
function blocksOf(reply) {
  const blocks = [];
  for (const line of reply.match(/^data: \{.*$/gm)) {
    const { index, content_block, delta = {} } = JSON.parse(line.slice(6));
    if (content_block) blocks[index] = content_block;
    for (const key of ["text", "thinking", "signature"])
      if (delta[key]) blocks[index][key] = (blocks[index][key] ?? "") + delta[key];
  }
  const isCall = ({ type }) => type === "tool_use";
  const kept = blocks.filter(Boolean);
  return [...kept.filter((block) => !isCall(block)), ...kept.filter(isCall)];
}

/** The conversation starts at `bytes`, and grows by `skip` turns before `count` are measured. */
const WORKLOADS = {
  "next turn of 1 MB, after another model's": { bytes: 0.87e6, skip: 1, count: 40, deltas: 4 },
  "next turn of 1 MB, after 150 of its own": { bytes: 0, skip: 150, count: 40, deltas: 4 },
  "2,000 deltas": { bytes: 0, skip: 1, count: 10, deltas: 2000 },
};

async function measure(provider, proxy, { bytes, skip, count, deltas }) {
  const secret = newSecret();
  const body = { ...conversation(secret, bytes), model: proxy.model ?? "bench" };
  let before;
  for (let n = 0; n < skip + count; n++) {
    const pieces = listing(deltas * 4)
      .match(/.{1,4}/gsu)
      .slice(0, deltas);
    provider.answer = (seen, response) => {
      assert.equal(seen.includes(secret), !proxy.hides);
      response
        .writeHead(200, { "content-type": "text/event-stream" })
        .end(chatStream([...pieces, ` ${shownIn(seen)} `]));
    };
    if (n === skip) before = proxy.cpuMs();
    const { status, text } = await post(proxy, "/v1/messages", JSON.stringify(body));
    assert.equal(status, 200);
    assert.ok((proxy.converts ? textOf(text) : text).includes(secret), "the secret did not come back");
    const call = { type: "tool_use", id: `call_${word(20)}`, name: "Read", input: {} };
    addStep(body, proxy.converts ? blocksOf(text) : [{ type: "text", text: pieces.join("") + secret }, call]);
  }
  return (proxy.cpuMs() - before) / count;
}

async function startLlms(provider) {
  let entry;
  try {
    entry = createRequire(`${process.env.LLMS_DIR ?? process.cwd()}/`).resolve("@musistudio/llms");
  } catch {
    return undefined;
  }
  const providers = [
    { name: "mock", api_base_url: `${provider.url}/v1/chat/completions`, api_key: "made-up", models: ["bench"] },
  ];
  const script = (PORT) => {
    const options = { logger: false, initialConfig: { providers, HOST: "127.0.0.1", PORT } };
    return `new (require(${JSON.stringify(entry)}).default)(${JSON.stringify(options)}).start()`;
  };
  return { ...(await startProcess((port) => ["--eval", script(port)])), model: "mock,bench", converts: true };
}

export default async function converter(provider) {
  const serve = (port) => [BIN, "serve", "--port", port, "--upstream", provider.url, "--api", "chat"];
  const started = {
    parse: await startYardstick("parse", provider),
    "@musistudio/llms": await startLlms(provider),
    coatcheck: { ...(await startProcess(serve)), converts: true, hides: true },
  };
  const proxies = Object.entries(started).filter(([, proxy]) => proxy);
  const rows = [["CPU ms per converted exchange", ...proxies.map(([name]) => name), "coatcheck / parse"]];
  for (const [about, workload] of Object.entries(WORKLOADS)) {
    const rounds = [];
    // The first workload has warmed up all that the others run.
    for (let round = rows.length > 1 ? 0 : -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      const ms = {};
      for (const [name, proxy] of proxies) ms[name] = await measure(provider, proxy, workload);
      if (round >= 0) rounds.push(ms);
    }
    const cells = proxies.map(([name]) => median(rounds.map((ms) => ms[name])).toFixed(2));
    rows.push([about, ...cells, median(rounds.map((ms) => ms.coatcheck / ms.parse)).toFixed(2)]);
  }
  for (const [, proxy] of proxies) await proxy.stop();
  printTable(rows);
}
