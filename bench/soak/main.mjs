// The soak test: many conversations over several replicas, under faults. docs/deploying.md has the method.
// It exits with 1 if anything leaked, stayed a placeholder, came back wrong, changed in the past or was left in memory.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { converse } from "./client.mjs";
import { startFleet } from "./fleet.mjs";
import { loadBallast, measure, mib, SLACK_BYTES } from "./memory.mjs";
import { startProvider } from "./provider.mjs";

const REPLICAS = { redis: 3, sqlite: 4 };
const CALLERS = 5;
/** A round is cut into this many steps. A replica is killed after each, and Redis after every fourth. */
const STEPS = 16;
const FAILURES = [
  "leaks",
  "unrestored placeholders",
  "changed prefixes",
  "wrong values",
  "wrong replies",
  "crashes",
  "memory",
  "coverage",
];
/** A run in which one of these never happened has not shown what it claims. */
const REQUIRED = [
  "replicas killed",
  "broken streams",
  "slow readers",
  "clients that left",
  "credentials made by the model",
  "drifted names",
  "converted turns",
  "stopped calls",
  "values sent before they were marked",
];

const { values: flags } = parseArgs({
  options: {
    store: { type: "string" },
    conversations: { type: "string", default: "200" },
    turns: { type: "string", default: "50" },
    rounds: { type: "string", default: "2" },
    seconds: { type: "string", default: "900" },
    "skip-memory": { type: "boolean", default: false },
    sabotage: { type: "boolean", default: false },
  },
});
const [conversations, turns, rounds, seconds] = ["conversations", "turns", "rounds", "seconds"].map((name) =>
  /^[1-9]\d{0,5}$/.test(flags[name]) ? Number(flags[name]) : stop(`--${name} takes a number from 1 to 999999.`),
);
const stores = flags.sabotage ? ["sqlite"] : flags.store ? [flags.store] : Object.keys(REPLICAS);
if (!Object.hasOwn(REPLICAS, stores[0])) stop("--store takes redis or sqlite.");

function stop(message) {
  console.error(message);
  process.exit(1);
}

const show = (name, value) => console.log(`  ${name.padEnd(38)}${value}`);

function newTally() {
  const counts = new Map();
  const failures = new Map(FAILURES.map((name) => [name, []]));
  return {
    counts,
    failures,
    of: (name) => counts.get(name) ?? 0,
    count: (name) => counts.set(name, (counts.get(name) ?? 0) + 1),
    fail: (name, place) => failures.get(name).push(place),
  };
}

/** Faults follow the progress, not the clock, so a slow machine meets as many as a fast one. */
async function causeFaults(fleet, tally) {
  const [first, total] = [tally.of("turns"), conversations * turns];
  for (let step = 1; step < STEPS; step++) {
    while (tally.of("turns") - first < (total * step) / STEPS) await sleep(10);
    if (tally.of("turns") - first === total) return;
    await fleet.crashOne();
    tally.count("replicas killed");
    if (!fleet.redis || step % 4 !== 1) continue;
    await fleet.redis.restart();
    tally.count("Redis restarts");
  }
}

/** With every client gone, no replica may still count a request or a byte as held. */
async function checkIdle({ replicas, keys }, tally) {
  const isIdle = async (url) => {
    const text = await (await fetch(`${url}/metrics`, { headers: { "x-coatcheck-key": keys[0] } })).text();
    return /^coatcheck_requests_in_flight 0$/m.test(text) && /^coatcheck_held_bytes 0$/m.test(text);
  };
  for (const { url } of replicas)
    for (let tries = 0; !(await isIdle(url)); await sleep(100))
      if (++tries === 50) return tally.fail("memory", "a request never ended");
}

async function soak(store) {
  console.log(`\n${store}: ${REPLICAS[store]} processes, ${rounds} × ${conversations} conversations of ${turns} turns`);
  const tally = newTally();
  const provider = await startProvider(tally);
  const setup = { store, size: REPLICAS[store], callers: CALLERS, upstream: provider.url, sabotage: flags.sabotage };
  const fleet = await startFleet(setup, tally);
  const callers = fleet.keys.map((key) => ({ key, passwords: [] }));
  const seat = (_, index) => ({ index, caller: callers[Math.floor(index / 20) % CALLERS], values: new Map() });
  const seats = Array.from({ length: conversations }, seat);
  const [survivor] = fleet.replicas;

  async function weigh(when, withBallast) {
    if (flags["skip-memory"]) return 0;
    if (withBallast) await loadBallast(survivor, fleet.keys[0]);
    const { live, rss, peak } = await measure(survivor);
    show(when, `${mib(live)} MiB live, ${mib(rss)} resident, ${mib(peak)} at most`);
    return live;
  }
  await weigh("at the start", false);
  const full = await weigh("with full caches", true);
  const plateau = await weigh("after as much ballast again", true);
  if (plateau - full > SLACK_BYTES) tally.fail("memory", "the caches did not level off");

  // The first round adds values, which stay in memory on purpose. Later rounds add none, and must leave nothing.
  let baseline;
  for (let round = 1; round <= rounds; round++) {
    const began = performance.now();
    const talk = (each) => converse(each, round, turns, { provider, fleet, tally });
    await Promise.all([causeFaults(fleet, tally), ...seats.map(talk)]);
    show(`round ${round}`, `${((performance.now() - began) / 1000).toFixed(0)} s`);
    await checkIdle(fleet, tally);
    await weigh("after it", false);
    const live = await weigh("after ballast again", true);
    baseline ??= live;
    if (live - baseline > SLACK_BYTES) tally.fail("memory", `${mib(live - baseline)} MiB more after round ${round}`);
  }
  for (const name of fleet.redis ? [...REQUIRED, "Redis restarts"] : REQUIRED)
    if (tally.of(name) === 0) tally.fail("coverage", `no ${name}`);
  show("store on disk", `${mib(await fleet.stop())} MiB`);
  for (const [name, count] of [...tally.counts].sort()) show(name, count);
  for (const [name, places] of tally.failures)
    if (name === "memory" && places.length === 0 && (flags["skip-memory"] || rounds === 1)) show(name, "not compared");
    else
      show(
        name,
        places.length === 0 ? "no failure" : `FAILED ${places.length} times: ${places.slice(0, 3).join("; ")}`,
      );
  return [...tally.failures.values()].every((places) => places.length === 0);
}

setTimeout(() => stop(`Not done within ${seconds} s.`), seconds * 1000);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop("Stopped."));
let hasPassed = true;
for (const store of stores) if (!(await soak(store))) hasPassed = false;
console.log(hasPassed ? "\nPassed." : "\nFailed.");
process.exit(hasPassed ? 0 : 1);
