import fc from "fast-check";
import { expect, test } from "vitest";
import { createNameJoiner } from "../../src/tools/mend/chat-names.js";
import { assemble, choicesIn, chunk, frame, tableOf, through } from "./chat.js";

const NAMES = ["read", "read_file", "go", "gogo", "aab"];
const joiner = () => createNameJoiner(tableOf(NAMES));
const part = (name, input, more: object = { index: 0 }) =>
  chunk({ tool_calls: [{ ...more, function: { name, arguments: input } }] });
const namesIn = (frames) =>
  choicesIn(through(joiner(), frames))
    .flatMap(({ delta }) => delta.tool_calls ?? [delta.function_call])
    .map((call) => (call.function ?? call.custom ?? call).name ?? "");

test("an ordinary stream keeps its frames, and waits only for the first arguments", () => {
  const frames = [
    chunk({ content: "Hi" }),
    part("read", ""),
    frame(""),
    part(undefined, "{"),
    part("", "}"),
    chunk({}, "tool_calls"),
  ];
  const filter = joiner();
  const out = frames.map((one) => filter.push(one));
  expect(out.map((released) => released.length)).toEqual([1, 0, 0, 3, 1, 1]);
  expect(out.flat().every((one, i) => one === frames[i])).toBe(true);
});

test.each([
  ["in pieces", [part("re", ""), part("ad", ""), part("_file", "{}")], ["read_file", "", ""]],
  ["repeated", [part("read", ""), part("read", "{"), part("read", "}"), part("read", "")], ["read", "", "", ""]],
  ["growing", [part("re", ""), part("read_f", ""), part("read_file", "{}")], ["read_file", "", ""]],
  ["repeated, beside a tool of twice the name", [part("go", ""), part("go", "{}")], ["go", ""]],
  ["in equal pieces", [part("go", ""), part("go", ""), part("", "{}")], ["gogo", "", ""]],
  ["after its arguments began", [part("rea", "{"), part("d", "}")], ["read", ""]],
  ["after a delta with only an id", [chunk({ tool_calls: [{ index: 0, id: "a" }] }), part("go", "{}")], ["go", ""]],
  [
    "with a new id in every delta",
    [part("go", "{", { index: 0, id: "a" }), part("go", "}", { index: 0, id: "b" })],
    ["go", ""],
  ],
  [
    "without index",
    [part("re", "", { id: "a" }), part("ad", "{}", {}), part("go", "{}", { id: "b" })],
    ["read", "", "go"],
  ],
  ["twice, without index or id", [part("go", "{}", { id: "" }), part("go", "{}", { id: "" })], ["go", "go"]],
  [
    "twice at index 0",
    [part("read", "", { index: 0, id: "a" }), part("go", "{}", { index: 0, id: "b" })],
    ["read", "go"],
  ],
  ["as function_call", ["re", "ad"].map((name) => chunk({ function_call: { name } })), ["read", ""]],
  [
    "for a custom tool",
    ["re", "ad"].map((name) => chunk({ tool_calls: [{ index: 0, custom: { name } }] })),
    ["read", ""],
  ],
])("a name that comes %s", (_, frames, expected) => {
  expect(namesIn(frames)).toEqual(expected);
});

test("choices keep their own names", () => {
  const piece = (name, choice) => chunk({ tool_calls: [{ index: 0, function: { name } }] }, null, choice);
  expect(namesIn([piece("re", 0), piece("g", 1), piece("ad", 0), piece("o", 1)])).toEqual(["read", "go", "", ""]);
});

test("a name that goes on after it was let out ends the reply", () => {
  expect(() => namesIn([part("read", "{"), part("_file", "}")])).toThrow(/changed a tool's name/);
});

test("the queue is bounded", () => {
  const filter = joiner();
  const frames = [part("read", ""), ...Array.from({ length: 5000 }, () => frame(""))];
  expect(frames.flatMap((one) => filter.push(one))).toHaveLength(frames.length);
});

test("names cut anywhere come out whole", () => {
  const call = fc.tuple(fc.constantFrom(...NAMES), fc.integer({ min: 1, max: 9 }));
  fc.assert(
    fc.property(fc.array(call, { maxLength: 4 }), (calls) => {
      const frames = calls.flatMap(([name, size], index) => [
        ...name.match(new RegExp(`.{1,${size}}`, "g")).map((piece) => part(piece, "", { index })),
        part(undefined, "{}", { index }),
      ]);
      expect(assemble(through(joiner(), frames)).calls).toEqual(calls.map(([name]) => [name, "{}"]));
      expect(namesIn(frames).filter(Boolean)).toHaveLength(calls.length);
    }),
    { seed: 3 },
  );
});
