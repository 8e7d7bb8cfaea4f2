// Measures detection on public packages; docs/detection.md explains each figure.
//   node bench/detection/main.mjs [tuning|review|held-out] [--list] [--build FOLDER]
// apt needs the source lists (deb-src) of Debian 12 and 13. --list prints what was hidden or missed.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { plantedExamples, scannerExamples } from "./examples.mjs";
import { SCANNER, SETS } from "./packages.mjs";
import { allTextsOf, textsOf } from "./texts.mjs";

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { list: { type: "boolean" }, build: { type: "string", default: "dist" } },
});
const load = (path) => import(pathToFileURL(resolve(options.build, path)).href);
const detector = await (await load("detect/detector.js")).createDetector(
  (await load("config/load.js")).parseConfig({}).secrets,
);
const { createKnownValues } = await load("detect/known/values.js");
const { shouldRemember } = await load("detect/known/remember.js");

const list = (...fields) => options.list && console.log(fields.map((field) => JSON.stringify(field)).join("\t"));
const around = (text, { start, end }) =>
  `${text.slice(Math.max(0, start - 50), start)}«${text.slice(start, Math.min(end, start + 70))}»${text.slice(end, end + 12)}`;

/** As in the gateway, a value of under six characters is not known outside its conversation. */
const spreads = (value, traits) => value.length >= 6 && shouldRemember(value, traits);

/** Each line of a private key is a value, and a few packages ship hundreds of keys, so those are counted apart. */
function replacements(texts) {
  const everywhere = createKnownValues();
  const files = texts.map((it) => {
    const findings = detector.find(it.text, { file: it.file });
    const own = createKnownValues();
    for (const finding of findings) {
      const value = it.text.slice(finding.start, finding.end);
      list("found", it.spec, it.file, finding.rule, around(it.text, finding));
      if (spreads(value, finding)) for (const known of [own, everywhere]) known.add(value, finding);
    }
    return { ...it, places: [...own.find(it.text), ...findings.map((item) => ({ ...item, item }))] };
  });
  const counts = { alone: [0, 0], spread: [0, 0] };
  const count = (kind, { item }) => counts[kind][Number(item.category === "private-key")]++;
  for (const { spec, file, text, places } of files) {
    for (const place of new Map(places.map((it) => [it.start, it])).values()) count("alone", place);
    for (const sighting of everywhere.find(text)) {
      if (places.some(({ start, end }) => start < sighting.end && sighting.start < end)) continue;
      count("spread", sighting);
      list("spread", spec, file, sighting.item.rule, around(text, sighting));
    }
  }
  return counts;
}

function commonestIdentifiers(texts) {
  const counts = new Map();
  for (const { text } of texts)
    for (const name of new Set(text.match(/\b[A-Za-z_]\w{5,}/g))) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, 5000);
}

/** An example counts if no eight characters in a row of its secret are left. */
function shareHidden(examples) {
  const hidden = examples.filter(({ text, start, end, file }) => {
    const shown = text.split("");
    for (const finding of detector.find(text, { file })) shown.fill("\0", finding.start, finding.end);
    const isHidden = !/[^\0]{8}/.test(shown.slice(start, end).join(""));
    if (!isHidden) list("missed", file, around(text, { start, end }));
    return isHidden;
  });
  return `${hidden.length} of ${examples.length} (${((100 * hidden.length) / examples.length).toFixed(1)}%)`;
}

for (const name of positionals.length > 0 ? positionals : Object.keys(SETS)) {
  const texts = SETS[name].flatMap(textsOf);
  const megabytes = texts.reduce((sum, { text }) => sum + text.length, 0) / 1e6;
  const { alone, spread } = replacements(texts);
  const remembered = commonestIdentifiers(texts).filter((identifier) => spreads(identifier));
  list("remembered", remembered.join(" "));
  console.log(`${name}: ${SETS[name].length} packages, ${texts.length} files, ${megabytes.toFixed(1)} MB
  replacements per MB, each file alone: ${(alone[0] / megabytes).toFixed(1)}, and ${(alone[1] / megabytes).toFixed(1)} of private keys
  replacements of values from other files: ${spread[0]}, and ${spread[1]} of private keys
  of the 5,000 commonest identifiers, would be remembered: ${remembered.length}
  planted secrets hidden: ${shareHidden(plantedExamples(SETS[name].flatMap(allTextsOf)))}`);
}
console.log(`${SCANNER}: examples hidden: ${shareHidden(scannerExamples(allTextsOf(SCANNER)))}`);
