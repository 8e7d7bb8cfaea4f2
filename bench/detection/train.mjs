// Trains the model of words on the tuning set, and writes it to src/detect/judge/model.ts.
//   node bench/detection/train.mjs
import { writeFileSync } from "node:fs";
import { SETS } from "./packages.mjs";
import { textsOf } from "./texts.mjs";

/** The letters, a number, and the break between words. */
const SYMBOLS = "abcdefghijklmnopqrstuvwxyz0 ";
const VOCABULARY = 3000;
/** A word that is in fewer files may be a piece of something random. */
const MIN_FILES = 3;
/** Digests and base64 would teach the model that random text is ordinary. */
const ENCODED = /(?=[\w+/-]{0,40}\d)[\w+/-]{20,}|\b[\da-f]{7,}\b|\\[a-z]/gi;

const add = (counts, key, amount = 1) => counts.set(key, (counts.get(key) ?? 0) + amount);

const [inFiles, inPackages] = [new Map(), new Map()];
for (const spec of SETS.tuning) {
  const own = new Set();
  for (const { text } of textsOf(spec)) {
    const spaced = text.replace(ENCODED, " ").replace(/([a-z])([A-Z])/g, "$1 $2");
    for (const word of new Set(
      spaced
        .toLowerCase()
        .replace(/\d+/g, "0")
        .match(/[a-z0]+/g),
    )) {
      add(inFiles, word);
      own.add(word);
    }
  }
  for (const word of own) add(inPackages, word);
}

// Counts of each symbol after no, one and two others. The root keeps common words from drowning the rest.
const counts = new Map();
for (const [word, files] of inFiles) {
  if (files < MIN_FILES) continue;
  const padded = `  ${word} `;
  for (let at = 2; at < padded.length; at++) {
    for (const from of [at - 2, at - 1, at]) {
      add(counts, padded.slice(from, at + 1), Math.sqrt(files));
      add(counts, `${padded.slice(from, at)}*`, Math.sqrt(files));
    }
  }
}

/** A context that was seldom seen leans on the shorter one. */
function chance(context, symbol) {
  const shorter = context === "" ? 1 / SYMBOLS.length : chance(context.slice(1), symbol);
  return ((counts.get(context + symbol) ?? 0) + 20 * shorter) / ((counts.get(`${context}*`) ?? 0) + 20);
}

const letterFor = (bits) => String.fromCharCode(97 + Math.min(25, Math.round(bits * 2)));
const each = (write) => [...SYMBOLS].map(write);
const rows = each((a) => each((b) => each((c) => letterFor(-Math.log2(chance(a + b, c)))).join("")).join(""));

const words = [...inPackages.keys()]
  .filter((word) => /^[a-z]{3,}$/.test(word))
  .sort((a, b) => inPackages.get(b) - inPackages.get(a) || inFiles.get(b) - inFiles.get(a) || (a < b ? -1 : 1))
  .slice(0, VOCABULARY)
  .sort();

writeFileSync(
  new URL("../../src/detect/judge/model.ts", import.meta.url),
  `// Written by bench/detection/train.mjs, from public packages. words.ts reads it.

/** For each three of a to z, a number and a break: what the third costs after the other two, from \`a\`, in half bits. */
export const TRIGRAMS =
  "${rows.join("")}";

/** The words that the most packages use. */
export const VOCABULARY =
  "${words.join(" ")}";
`,
);
