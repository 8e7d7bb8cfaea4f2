import { expect, test } from "vitest";
import { parseDotenv } from "../../src/config/dotenv.js";

test.each([
  ["A=one", "one"],
  ["  export A = one two  \r\n", "one two"],
  ["A: one", "one"],
  ["A=one # note", "one"],
  ["A=one#two", "one#two"],
  ["A=#one", "#one"],
  ["A= # note", ""],
  ["A=x=y$B\\n", "x=y$B\\n"],
  ["A='one # \\n' # note", "one # \\n"],
  ['A="say \\"hi\\"\\n\\\\ \\x";', 'say "hi"\n\\ \\x'],
  ['A="one\r\nB=two"\r\n', "one\nB=two"],
  ["A=`it's`", "it's"],
  ["A='it's'", "it's"],
  ['# A=no\n\nnot a line\nA="open', '"open'],
])("%j gives %j", (text, value) => {
  expect(parseDotenv(text)).toEqual([{ name: "A", value }]);
});

test("an open quote does not swallow the next variable", () => {
  expect(parseDotenv('A="one\nB="two"\n').at(-1)).toEqual({ name: "B", value: "two" });
});
