// A seeded search for inputs whose cost grows faster than their size. An input is a start, and a unit that is repeated.
// Each is sent through a gateway at one size and at ten times that, and the dearest so far is varied to make the next.
// The dearest of all is sent at a hundred times the size too, to see for how long it keeps another caller waiting.
// SEED and TRIES set the search, and READERS is a pattern for the readers' names.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { BIN, newHome, post, startProcess } from "./rig.mjs";
import { CONFIG, READERS, SECRET, VALUE } from "./slow-readers.mjs";
import { SHAPES } from "./slow-shapes.mjs";
import { shownIn } from "./traffic.mjs";

const LENGTH = 20_000;
const COUNT = 4000;
const SEED = Number(process.env.SEED ?? 1);
const TRIES = Number(process.env.TRIES ?? 16);
/** Linear cost gives a ratio of at most 10, and quadratic cost one of 100. Below `MIN_MS`, a ratio is noise. */
const MAX_RATIO = 25;
const MIN_MS = 150;
const MAX_WAIT_MS = 500;
const PATIENCE_MS = 60_000;

function randomFrom(seed) {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

function startGateway(provider) {
  const home = newHome();
  writeFileSync(`${home}/config.yaml`, JSON.stringify(CONFIG(provider.url)));
  return startProcess((port) => [BIN, "serve", "--port", port], home);
}

/** NaN for a gateway that has gone. */
const mainThreadMs = ({ pid }) =>
  existsSync(`/proc/${pid}`) ? Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8"), 10) / 1e6 : Number.NaN;

/** CPU milliseconds of the gateway's main thread, or Infinity if it gave no answer. */
async function costOf(provider, gateway, { path, body, headers, parts = [], type, raw }) {
  provider.answer = (seen, response, request) => {
    const filled = (text) => text.replaceAll(VALUE, shownIn(seen) ?? "");
    if (raw !== undefined) return response.writeHead(200, { "content-type": type }).end(filled(raw));
    if (/notes|files/.test(request.url)) return response.end();
    return { id: "reply", parts: JSON.parse(filled(JSON.stringify(parts))), pieceLength: 200 };
  };
  const text = (typeof body === "string" ? body : JSON.stringify(body)).replaceAll(VALUE, () => SECRET);
  const before = mainThreadMs(gateway);
  // A reply that is broken off is an answer too.
  const answered = post(gateway, path, text, headers).then(Boolean, Boolean);
  if (!(await Promise.race([answered, sleep(PATIENCE_MS, false, { ref: false })]))) return Infinity;
  return mainThreadMs(gateway) - before || Infinity;
}

/** The most CPU milliseconds that the gateway spent while another request waited, until `work` is done. */
async function longestWait(gateway, work) {
  let [isDone, longest] = [false, 0];
  work.then(() => {
    isDone = true;
  });
  while (!isDone) {
    const before = mainThreadMs(gateway);
    await fetch(`http://127.0.0.1:${gateway.port}/healthz`).then((response) => response.text(), Boolean);
    longest = Math.max(longest, mainThreadMs(gateway) - before);
    await sleep(5);
  }
  return longest;
}

function textOf({ start, unit }, length) {
  const once = unit.join("");
  return start.join("") + once.repeat(length / once.replaceAll(VALUE, () => SECRET).length);
}

const printRow = (name, figures, rest) =>
  console.log(name.padEnd(34), ...figures.map((one) => one.padStart(7)), ` ${rest}`);

function verdictOn(grows, wait) {
  const verdict = grows ? "NOT LINEAR" : wait <= MAX_WAIT_MS ? "" : "STALLS";
  if (verdict) process.exitCode = 1;
  return verdict;
}

/** The same test, for the shapes that are listed in slow-shapes.mjs. */
export async function wide(provider) {
  printRow(`With ${COUNT} of a kind`, ["CPU ms", "at 10×", "ratio", "wait"], "");
  for (const [name, make] of Object.entries(SHAPES)) {
    if (!new RegExp(process.env.READERS ?? "").test(name)) continue;
    const gateway = await startGateway(provider);
    const small = await costOf(provider, gateway, make(COUNT));
    const sending = costOf(provider, gateway, make(10 * COUNT));
    const [wait, large] = [await longestWait(gateway, sending), await sending];
    const figures = [small, large, large / small, wait].map((number) => number.toFixed(0));
    printRow(name, figures, verdictOn(!(large / small <= MAX_RATIO), wait));
    await gateway.stop();
  }
}

export async function slow(provider) {
  printRow(`Slowest input, seed ${SEED}`, ["CPU ms", "at 10×", "ratio", "wait"], "start and unit");
  let gateway = await startGateway(provider);
  for (const [index, [name, words, make]] of READERS.entries()) {
    if (!new RegExp(process.env.READERS ?? "").test(name)) continue;
    const random = randomFrom(SEED * 1000 + index);
    const some = (least, most) =>
      Array.from({ length: least + random(most - least + 1) }, () => words[random(words.length)]);
    const measure = async (input, times) => {
      const ms = await costOf(provider, gateway, make(textOf(input, times * LENGTH)));
      if (ms < Infinity) return ms;
      await gateway.stop();
      gateway = await startGateway(provider);
      return ms;
    };

    let worst = { ms: -1 };
    for (let tried = 0; tried < TRIES && worst.ms < Infinity; tried++) {
      const isVaried = tried > TRIES / 2 && random(2) === 0;
      const unit = isVaried ? worst.unit.toSpliced(random(worst.unit.length), random(2), ...some(1, 1)) : some(1, 3);
      const input = { start: some(0, 2), unit };
      const ms = await measure(input, 10);
      // A first run also pays for compiling the reader, so a new record must be set twice.
      const again = ms > worst.ms && ms < Infinity ? Math.min(ms, await measure(input, 10)) : ms;
      if (again > worst.ms) worst = { ...input, ms: again };
    }
    const small = Math.min(await measure(worst, 1), await measure(worst, 1));
    const grows = worst.ms > MIN_MS && !(worst.ms / small <= MAX_RATIO);
    const wait = grows ? Number.NaN : await longestWait(gateway, measure(worst, 100));
    const texts = [worst.start, worst.unit].map((part) => JSON.stringify(part.join("")));
    const figures = [small, worst.ms, worst.ms / small, wait].map((number) => number.toFixed(0));
    printRow(name, figures, `${texts.join(" ")} ${verdictOn(grows, wait)}`);
  }
  await gateway.stop();
}
