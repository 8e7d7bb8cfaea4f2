// However a reply is cut into deltas and chunks, and however slowly it comes, the client gets the same.
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { SimilarFrames } from "../../src/exchange/cache/similar-frames.js";
import { APIS, call, text, thinking, user } from "../support/apis/index.js";
import { events, json, requestOf, startScene } from "../support/transcript.js";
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

/** Sends white space until the client has the answer's head, as some providers do, and then the rest in chunks. */
async function slowly(scene, path, request, bytes: Buffer, chunks: number[]) {
  let provider;
  const response = await scene.open(path, request, {
    answer(_, to) {
      provider = to.writeHead(200, { "content-type": "application/json" });
      provider.write(" ".repeat(64));
    },
  });
  await writeInChunks(provider, bytes, chunks);
  return response.text();
}

test.each(APIS)("$name: a whole answer that arrives slowly equals one that arrives at once", async (api) => {
  const scene = await startScene();
  const path = api.path({ model: "large", stream: false });
  const cases = fc.tuple(await replies(scene), sizes(30), fc.constantFrom([], ["Write"]), fc.boolean());
  await Promise.all(
    fc.sample(cases, { seed: SEED, numRuns: 5 }).map(async ([parts, chunks, tools, escapes]) => {
      const request = requestOf(api, [user("Go")], { stream: false, tools });
      const source = JSON.stringify(api.whole(parts, "r1"));
      const bytes = Buffer.from(escapes ? source.replaceAll("/", "\\/").replaceAll("é", "\\u00e9") : source);
      const atOnce = await scene.send(path, request, {
        answer: (_, response) => response.writeHead(200, { "content-type": "application/json" }).end(bytes),
      });
      expect((await slowly(scene, path, request, bytes, chunks)).trimStart()).toBe(atOnce.text);
    }),
  );
});

test.each(APIS)("$name: the shortcut for similar frames changes no byte", async (api) => {
  const scene = await startScene();
  const send = async (sent) =>
    (
      await scene.send(api.path({ model: "large", stream: true }), requestOf(api, [user("Go")]), {
        answer: events(sent, api.wire),
      })
    ).bytes;
  const property = fc.asyncProperty(await replies(scene), sizes(6), async (parts, deltas) => {
    const sent = api.events(parts, cutEvery(...deltas), "r1");
    const withShortcut = await send(sent);
    const match = vi.spyOn(SimilarFrames.prototype, "match").mockReturnValue(undefined);
    const plain = await send(sent).finally(() => match.mockRestore());
    expect(withShortcut.toString("latin1")).toBe(plain.toString("latin1"));
  });
  await fc.assert(property, { seed: SEED, numRuns: 15 });
});
