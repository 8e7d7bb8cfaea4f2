import { expect, test } from "vitest";
import { dropAddedNulls, strictEdits } from "../../src/tools/mend/strict.js";
import { splice } from "../../src/wire/json/edits.js";
import { readJson } from "../../src/wire/json/reader.js";

const read = (value, indent?) => readJson(Buffer.from(JSON.stringify(value, null, indent)));
const requestFor = (parameters, more = {}, indent?) =>
  read({ tools: [{ type: "function", function: { name: "f", parameters, ...more } }] }, indent);
const offered = (request, other = []) =>
  JSON.parse(splice(request.bytes, [...other, ...strictEdits(request, other)]).toString()).tools[0].function;
const object = (properties, required?) => ({ type: "object", properties, required });
const closed = (properties) => ({ ...object(properties, Object.keys(properties)), additionalProperties: false });
const STRING = { type: "string" };
const NULLABLE = { type: ["string", "null"] };
const NULL = { type: "null" };

test.each([
  [STRING, NULLABLE],
  [NULLABLE, NULLABLE],
  [{ type: ["string", "number"] }, { type: ["string", "number", "null"] }],
  [
    { enum: [1, 2], type: "integer" },
    { enum: [1, 2, null], type: ["integer", "null"] },
  ],
  [{ const: "a" }, { anyOf: [{ const: "a" }, NULL] }],
  [{ $ref: "#" }, { anyOf: [{ $ref: "#" }, NULL] }],
  [{ anyOf: [STRING, object({ b: STRING })] }, { anyOf: [STRING, closed({ b: NULLABLE }), NULL] }],
  [
    { properties: { b: STRING }, type: "object" },
    { ...closed({ b: NULLABLE }), type: ["object", "null"] },
  ],
  [
    { type: "array", items: object({ b: STRING }, []) },
    { type: ["array", "null"], items: closed({ b: NULLABLE }) },
  ],
])("an optional %j", (before, after) => {
  for (const indent of [0, 2])
    expect(offered(requestFor(object({ r: STRING, a: before }, ["r"]), { strict: false }, indent))).toEqual({
      name: "f",
      strict: true,
      parameters: closed({ r: STRING, a: after }),
    });
});

test.each([
  { type: "object" },
  object({ a: {} }),
  object({ a: true }),
  object({ a: { type: "object" } }),
  object({ a: { type: "array" } }),
  object({ a: { oneOf: [STRING] } }),
  object({ a: { $ref: "#/properties/b" }, b: STRING }),
  object({ a: STRING }, ["missing"]),
  { ...object({ a: STRING }), additionalProperties: STRING },
])("%j is left alone", (schema) => {
  expect(strictEdits(requestFor(schema))).toEqual([]);
});

test("a tool that is strict already is left alone", () => {
  expect(strictEdits(requestFor(object({ a: STRING }), { strict: true }))).toEqual([]);
});

test("a hidden property name is not repeated in the clear", () => {
  const request = requestFor(object({ to_private: STRING }));
  const start = request.bytes.indexOf("private");
  expect(offered(request, [{ start, end: start + 7, text: "X" }]).parameters).toEqual(closed({ to_X: NULLABLE }));
});

test.each([
  ['{"a":null,"b":null}', "{}"],
  ['{"a":null, "n":null, "b":null, "r":null, "x":null}', '{"n":null, "r":null, "x":null}'],
  ['{"list":[{"a":null,"r":12345678901234567890},null]}', '{"list":[{"r":12345678901234567890},null]}'],
  ['{"either":{"kind":"one","v":null}}', '{"either":{"kind":"one"}}'],
  ['{"either":{"kind":"two","v":null}}', '{"either":{"kind":"two","v":null}}'],
  ['{"a":null', '{"a":null'],
])("only added nulls are dropped from %s", (before, after) => {
  const either = {
    anyOf: [object({ kind: { const: "one" }, v: STRING }), object({ kind: { const: "two" }, v: NULLABLE })],
  };
  const list = { type: "array", items: { $ref: "#" } };
  const schema = object({ a: STRING, b: STRING, n: NULLABLE, r: STRING, list, either }, ["r"]);
  expect(dropAddedNulls(before, read(schema))).toBe(after);
});
