// However a reply is cut into deltas and chunks, and however slowly it comes, the client gets the same.
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { APIS, call, gemini, text, thinking, user } from "../support/apis/index.js";
import { json, requestOf, startScene } from "../support/transcript.js";
import { githubToken, password } from "../support/values.js";
import { chunksOf, cutEvery } from "../support/wire.js";

const SEED = Number(process.env.SEED ?? 7);
const sizes = (max: number) => fc.array(fc.integer({ min: 1, max }), { minLength: 1, maxLength: 6 });

async function replies(scene) {
  const tickets = [await scene.ticketFor(`${password()}"\\é😀`), await scene.ticketFor(githubToken())];
  const unit = fc.oneof(
    fc.constantFrom(...tickets),
    fc.constantFrom("CC", "C", " ", "\n", '"', "\\", "é", "😀", "}", "]", ")", "name", "![a](https://b.example/"),
  );
  const words = fc.array(unit, { minLength: 1, maxLength: 6 }).map((units) => units.join(" "));
  const nest = (leaf, depth) => (depth === 0 ? leaf : JSON.stringify({ arguments: nest(leaf, depth - 1) }));
  const nested = fc.tuple(words, fc.nat(3)).map(([leaf, depth]) => nest(leaf, depth));
  const parts = fc.tuple(
    words.map(thinking),
    nested.map(text),
    fc.tuple(nested, nested).map(([content, inner]) => call("Write", { content, arguments: inner })),
  );
  return parts.chain((all) => fc.subarray(all, { minLength: 1 }));
}

async function writeInChunks(response, bytes: Buffer, sizes: number[]) {
  for (const chunk of chunksOf(bytes, sizes)) await setImmediate(response.write(chunk));
  response.end();
}

test.each(APIS)("$name: streamed equals whole, for any deltas and chunks", async (api) => {
  const scene = await startScene();
  const send = (stream, answer) =>
    scene.send(api.path({ model: "large", stream }), requestOf(api, [user("Go")], { stream, tools: ["Write"] }), {
      answer,
    });
  const property = fc.asyncProperty(await replies(scene), sizes(20), sizes(900), async (parts, deltas, chunks) => {
    const whole = await send(false, json(api.whole(parts, "r1")));
    const bytes = Buffer.concat(api.events(parts, cutEvery(...deltas), "r1").map(api.wire.encode));
    const streamed = await send(true, (_, response) =>
      writeInChunks(response.writeHead(200, { "content-type": api.wire.type }), bytes, [...chunks, 300]),
    );
    expect(api.readEvents(api.wire.decode(streamed.bytes))).toEqual(api.readWhole(JSON.parse(whole.text)));
  });
  await fc.assert(property, { seed: SEED, numRuns: 15 });
});

/** Sends a whole answer's first byte, waits until the client has it, and then sends the rest in chunks. */
async function slowly(scene, path, request, bytes: Buffer, chunks: number[]) {
  let provider;
  const response = await scene.open(path, request, {
    answer(_, to) {
      provider = to.writeHead(200, { "content-type": "application/json" });
      provider.write(bytes.subarray(0, 1));
    },
  });
  await writeInChunks(provider, bytes.subarray(1), chunks);
  return response.text();
}

test.each(APIS)("$name: a whole answer that arrives slowly equals one that arrives at once", async (api) => {
  const scene = await startScene();
  const path = api.path({ model: "large", stream: false });
  const cases = fc.tuple(await replies(scene), sizes(30), fc.constantFrom([], ["Write"]), fc.boolean());
  await Promise.all(
    fc.sample(cases, { seed: SEED, numRuns: 25 }).map(async ([parts, chunks, tools, escapes]) => {
      const request = requestOf(api, [user("Go")], { stream: false, tools });
      const source = JSON.stringify(api.whole(parts, "r1"));
      const bytes = Buffer.from(escapes ? source.replaceAll("/", "\\/").replaceAll("é", "\\u00e9") : source);
      const atOnce = await scene.send(path, request, {
        answer: (_, response) => response.writeHead(200, { "content-type": "application/json" }).end(bytes),
      });
      expect(await slowly(scene, path, request, bytes, chunks)).toBe(atOnce.text);
    }),
  );
});

// In Gemini, a later member may show that a text is a thought.
test.each(APIS.filter((api) => api !== gemini))(
  "$name: the text of a whole answer is restored before the rest has arrived",
  async (api) => {
    const scene = await startScene();
    const secret = password();
    const source = JSON.stringify(api.whole([text(`Use ${await scene.ticketFor(secret)}.`), text("PAUSE")], "r1"));
    const request = requestOf(api, [user("Go")], { stream: false });
    const response = await scene.open(api.path({ model: "large", stream: false }), request, {
      answer: (_, to) => to.writeHead(200, { "content-type": "application/json" }).write(source.slice(0, -3)),
    });
    const got = [];
    void response.body.pipeTo(new WritableStream({ write: (chunk) => void got.push(chunk) })).catch(() => {});
    await expect.poll(() => Buffer.concat(got).toString(), { interval: 5, timeout: 3000 }).toContain(`Use ${secret}.`);
  },
);
