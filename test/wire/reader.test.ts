import fc from "fast-check";
import { expect, test } from "vitest";
import { runNow } from "../../src/steps.js";
import { editsInString, splice, spliceInPieces, spliceText } from "../../src/wire/json/edits.js";
import { LongText } from "../../src/wire/json/long-text.js";
import { JsonReader, MAX_DEPTH, MAX_NAME_BYTES, readJson, tryReadJson } from "../../src/wire/json/reader.js";
import { escapeString } from "../../src/wire/json/string.js";

const SEEDED = { seed: 1, numRuns: 3000 };
const PIECES = [...'{}[]",:\\ \n\t\u0001é0123-+.eE', '"a"', "true", "false", "null", "\\u00e9", "\\u12", "\\n", '"k":'];
const soup = fc.array(fc.constantFrom(...PIECES), { maxLength: 9 }).map((parts) => parts.join(""));
const damaged = fc
  .tuple(fc.json({ stringUnit: "binary" }), fc.nat(), fc.nat(2), fc.constantFrom("", ...PIECES))
  .map(([json, at, cut, piece]) => json.slice(0, at % json.length) + piece + json.slice((at % json.length) + cut));

function parses(bytes) {
  try {
    JSON.parse(bytes.toString());
    return true;
  } catch {
    return false;
  }
}

const spans = (node) => [node.kind, node.key, node.start, node.end, node.children.map(spans)];

test("agrees with JSON.parse on what is valid", () => {
  fc.assert(
    fc.property(fc.oneof(soup, damaged), (text) => {
      const bytes = Buffer.from(text);
      expect(tryReadJson(bytes) !== undefined).toBe(parses(bytes));
    }),
    { ...SEEDED, numRuns: 30_000 },
  );
});

test("long strings, which take a shorter way, agree with JSON.parse too", () => {
  const piece = fc.constantFrom("word ".repeat(12), '\\"', "\\\\", '\\"'.repeat(20), "é😀", "\\u00e9", "\\n");
  const flaw = fc.constantFrom("", "", '"', "\\", "\n", "\\u12", '","');
  const pieces = fc.array(piece, { maxLength: 12 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(pieces, flaw, pieces, (before, flaw, after) => {
      const bytes = Buffer.from(`["${before}${flaw}${after}","next"]`);
      const texts = tryReadJson(bytes)?.children.map(({ text }) => text);
      expect(texts).toEqual(parses(bytes) ? JSON.parse(bytes.toString()) : undefined);
    }),
    SEEDED,
  );
});

test("splicing in pieces gives the same bytes as splicing whole", () => {
  const bytes = Buffer.alloc(1_300_000, "0123456789abc");
  const gap = fc.constantFrom(0, 1, 900, 16_383, 16_384, 150_000);
  const step = fc.tuple(gap, fc.constantFrom(0, 5, 20_000), fc.constantFrom("", "é", "stand-in"));
  fc.assert(
    fc.property(fc.array(step, { maxLength: 7 }), (steps) => {
      let end = 0;
      const edits = steps.map(([gap, length, text]) => {
        end += gap + length;
        return { start: end - length, end, text };
      });
      expect(Buffer.concat(runNow(spliceInPieces(bytes, edits))).equals(splice(bytes, edits))).toBe(true);
    }),
    { ...SEEDED, numRuns: 200 },
  );
});

test("edits give the same bytes in any order, in a short text too", () => {
  const step = fc.tuple(fc.integer({ min: 1, max: 9 }), fc.nat(5), fc.string());
  const shuffled = fc.array(step, { maxLength: 6 }).chain((steps) => {
    let end = 0;
    const edits = steps.map(([gap, length, text]) => {
      end += gap + length;
      return { start: end - length, end, text };
    });
    return fc.tuple(fc.constant(edits), fc.shuffledSubarray(edits, { minLength: edits.length }));
  });
  const text = "0123456789".repeat(9);
  fc.assert(
    fc.property(shuffled, ([ordered, edits]) => {
      expect(Buffer.concat(runNow(spliceInPieces(Buffer.from(text), edits))).toString()).toBe(
        spliceText(text, ordered),
      );
    }),
    SEEDED,
  );
});

test("a string is escaped as JSON.stringify does it", () => {
  const unit = fc.oneof(fc.nat(0x80), fc.nat(0xffff)).map((code) => String.fromCharCode(code));
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 4 }), (text) => {
      expect(`"${escapeString(text)}"`).toBe(JSON.stringify(text));
    }),
    SEEDED,
  );
});

test("a text that is kept in pieces slices like a string", () => {
  fc.assert(
    fc.property(fc.array(fc.string()), fc.nat(60), fc.option(fc.nat(60), { nil: undefined }), (pieces, from, to) => {
      const text = new LongText();
      for (const piece of pieces) text.add(piece);
      expect([text.length, text.slice(from, to)]).toEqual([pieces.join("").length, pieces.join("").slice(from, to)]);
    }),
    SEEDED,
  );
});

test("every span and name decodes to what JSON.parse gives", () => {
  function check(node, value) {
    expect(JSON.parse(node.source)).toEqual(value);
    if (node.kind === "string") expect(node.text).toBe(value);
    if (node.kind === "object") for (const child of node.children) check(child, value[child.key]);
  }
  fc.assert(
    fc.property(fc.json({ stringUnit: "binary" }), (json) => check(readJson(Buffer.from(json)), JSON.parse(json))),
    SEEDED,
  );
});

test("pausing anywhere gives the same tree", () => {
  fc.assert(
    fc.property(fc.json({ stringUnit: "binary" }), fc.integer({ min: 1, max: 9 }), (json, budget) => {
      const bytes = Buffer.from(json);
      const reader = new JsonReader(bytes);
      let root;
      while (!root) root = reader.read(budget);
      expect(spans(root)).toEqual(spans(readJson(bytes)));
    }),
    SEEDED,
  );
});

test("an edit of decoded text changes that text and nothing else", () => {
  const text = fc.string({ unit: "binary" });
  fc.assert(
    fc.property(text, text, text, text, (before, old, after, fresh) => {
      const bytes = Buffer.from(JSON.stringify(before + old + after).replaceAll("a", "\\u0061"));
      const edits = [{ start: before.length, end: before.length + old.length, text: fresh }];
      const edited = splice(bytes, editsInString(readJson(bytes), edits));
      expect(JSON.parse(edited.toString())).toBe(spliceText(before + old + after, edits));
    }),
    SEEDED,
  );
});

test("nesting is limited", () => {
  const nested = (depth) => Buffer.from("[".repeat(depth) + "]".repeat(depth));
  expect(readJson(nested(MAX_DEPTH)).kind).toBe("array");
  expect(() => tryReadJson(nested(MAX_DEPTH + 1))).toThrow(/depth/);
});

test("a member's name is limited", () => {
  const named = (length) => Buffer.from(`{"${"n".repeat(length)}":1}`);
  expect(readJson(named(MAX_NAME_BYTES - 2)).kind).toBe("object");
  expect(() => tryReadJson(named(MAX_NAME_BYTES))).toThrow(/size/);
});
