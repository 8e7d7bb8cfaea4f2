import { expect, test } from "vitest";
import { runNow, SLICE } from "../../src/steps.js";
import { includesAny } from "../../src/wire/search.js";

const WORDS = ["coatcheck_stopped_", '"conversation"', "plain"];

test.each(WORDS)("%s is found wherever it stands, and a part of it is not", (word) => {
  const nearCut = Array.from({ length: word.length + 2 }, (_, i) => SLICE + 1 - i);
  for (const at of [0, ...nearCut, 2 * SLICE - word.length]) {
    const bytes = Buffer.alloc(2 * SLICE, " ");
    bytes.write(word, at);
    expect(runNow(includesAny(bytes, WORDS))).toBe(true);
    bytes.write(" ", at);
    expect(runNow(includesAny(bytes, WORDS))).toBe(false);
  }
});
