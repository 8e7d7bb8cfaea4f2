import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createMender } from "../../src/tools/mend/mend.js";
import { readJson } from "../../src/wire/json/reader.js";
import { assemble, choicesIn, chunk, frame, tableOf, through } from "./chat.js";

const ALL = { recover: true, repair: true, strict: true };
const parameters = {
  type: "object",
  properties: { path: { type: "string" }, limit: { type: "integer" } },
  required: ["path"],
};
const NAMES = ["fs.read", "stop"];
const ARGS = '{"path":"a"}';
const JSON_CALL = `{"name":"fs__read","arguments":${ARGS}}`;
const TAGGED = `<tool_call>\n${JSON_CALL}\n</tool_call>`;
const READ = ["fs__read", ARGS];

function menderFor(options = ALL, more = {}) {
  const request = {
    tools: ["fs__read", "stop"].map((name) => ({ type: "function", function: { name, parameters } })),
    ...more,
  };
  return createMender(options, readJson(Buffer.from(JSON.stringify(request))), tableOf(NAMES));
}

function whole(mender, { content = "", reasoning, inputs = [], finish = "stop" }) {
  const calls = inputs.map((input) => ({ id: "a", function: { name: "fs__read", arguments: input } }));
  const message = { content, reasoning_content: reasoning, tool_calls: calls.length ? calls : undefined };
  const { body, cutOff } = mender.whole(Buffer.from(JSON.stringify({ choices: [{ message, finish_reason: finish }] })));
  const [choice] = JSON.parse(body.toString()).choices;
  const got = (choice.message.tool_calls ?? []).map((call) => [call.function.name, call.function.arguments]);
  return cutOff ? "failed" : { content: choice.message.content ?? "", calls: got, finish: choice.finish_reason };
}

function streamed(mender, { content = "", reasoning = "", inputs = [], finish = "stop" }, size, finishApart = true) {
  const pieces = (text) => text.match(new RegExp(`.{1,${size}}`, "gs")) ?? [];
  const deltas = [
    { role: "assistant" },
    ...pieces(reasoning).map((piece) => ({ reasoning_content: piece })),
    ...pieces(content).map((piece) => ({ content: piece })),
    ...inputs.flatMap((input, index) => [
      { tool_calls: [{ index, id: "a", function: { name: "fs__read", arguments: "" } }] },
      ...pieces(input).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
    ...(finishApart ? [{}] : []),
  ];
  const frames = deltas.map((delta, i) => chunk(delta, i === deltas.length - 1 ? finish : null));
  try {
    return assemble(through(mender.stream(), [...frames, frame("[DONE]")]));
  } catch (error) {
    if (error.kind !== "provider") throw error;
    return "failed";
  }
}

/** The reply as the client gets it, which must be the same whole and streamed. */
function mended(reply, mender = menderFor()) {
  const result = whole(mender, reply);
  for (const size of [1, 7, 1000]) expect(streamed(mender, reply, size, size !== 7)).toEqual(result);
  return result;
}

describe("recovery", () => {
  test.each([
    [TAGGED, "", [READ]],
    [`Reading.${TAGGED}\n${TAGGED}\n`, "Reading.", [READ, READ]],
    [`<tool_call>${JSON_CALL}`, "", [READ]],
    [`Here goes:\n${JSON_CALL}`, "Here goes:\n", [READ]],
    [`[${JSON_CALL}, {"type":"function","function":${JSON_CALL}}]`, "", [READ, READ]],
    [JSON.stringify({ name: "functions.fs.read", parameters: '{"path":"a","limit":null}' }), "", [READ]],
    ["<tool_call>{'name': 'stop',}</tool_call>", "", [["stop", "{}"]]],
    [`{"a":1}\n${TAGGED}`, '{"a":1}\n', [READ]],
    [`I use <tool_call> tags:\n\`\`\`\nx\n\`\`\`\n${TAGGED}`, "I use <tool_call> tags:\n```\nx\n```\n", [READ]],
    [
      '<tool_call>{"name":"stop","arguments":{"a":"</tool_call>```"}}</tool_call>',
      "",
      [["stop", '{"a":"</tool_call>```"}']],
    ],
    [
      "<tool_call>\n<function=fs__read>\n<parameter=path>\n007\n</parameter>\n<parameter=limit>\n7\n</parameter>\n</function>\n</tool_call>",
      "",
      [["fs__read", '{"path":"007","limit":7}']],
    ],
    [
      "<function=stop><parameter=path> </function>\n\n</parameter></function>",
      "",
      [["stop", '{"path":" </function>\\n"}']],
    ],
    ["<function=stop>\n</function>", "", [["stop", "{}"]]],
  ])("%j becomes a call", (content, rest, calls) => {
    expect(mended({ content })).toEqual({ content: rest, calls, finish: "tool_calls" });
  });

  test.each([
    `\`\`\`\n${TAGGED}\n\`\`\``,
    `Like this:\n\`\`\`json\n${JSON_CALL}`,
    `~~~~\n~~~\n${TAGGED}`,
    `Write \`<tool_call>${JSON_CALL}</tool_call>`,
    `Write "<tool_call>${JSON_CALL}</tool_call>"`,
    `> ${JSON_CALL}`,
    `> <tool_call>\n${JSON_CALL}\n</tool_call>`,
    `Example:\n\n    ${JSON_CALL}`,
    `${TAGGED} is how it is done.`,
    `${TAGGED}\n<tool_call>`,
    `${TAGGED.replace("fs__read", "other")}${TAGGED}`,
    `{"example": ${JSON_CALL}}`,
    '{"name":"stop"}',
    '{"name":"stop","description":"Stops.","parameters":{}}',
    '<tool_call>{"name":"fs__read","arguments":{"path":"/tmp/bui',
    "<function=stop><parameter=path>/tmp/bui",
    "a < b, [a link](x) and {braces} <tool",
  ])("%j stays text", (content) => {
    expect(mended({ content })).toEqual({ content, calls: [], finish: "stop" });
  });

  test("a call that ends the reasoning counts only if no answer follows", () => {
    expect(mended({ reasoning: `Hmm.\n${TAGGED}`, content: "\n" }).calls).toEqual([READ]);
    expect(mended({ reasoning: TAGGED, content: "No need." }).calls).toEqual([]);
  });

  test("a text too long to search stays text, whole or streamed", () => {
    const content = `${"word ".repeat(110_000)}\n${TAGGED}`;
    const result = whole(menderFor(), { content });
    expect(result.calls).toEqual([]);
    expect(streamed(menderFor(), { content }, 50_000)).toEqual(result);
  });

  test("a native call, a token limit, tool_choice and structured output each rule it out", () => {
    expect(mended({ content: TAGGED, inputs: [ARGS] })).toMatchObject({ content: TAGGED, calls: [READ] });
    expect(mended({ content: TAGGED, finish: "length" }).calls).toEqual([]);
    for (const more of [
      { tool_choice: "none" },
      { tool_choice: { type: "function", function: { name: "stop" } } },
      { response_format: { type: "json_object" } },
    ])
      expect(mended({ content: JSON_CALL }, menderFor(ALL, more)).calls).toEqual([]);
  });

  test("held text leaves empty events, and a stream without finish_reason still gets its calls and fresh ids", () => {
    const filter = menderFor().stream();
    expect(assemble(filter.push(chunk({ content: `Hi ${TAGGED}` }))).content).toBe("Hi ");
    expect(choicesIn(filter.push(chunk({ content: TAGGED })))[0].delta).toEqual({ content: "" });
    const [calls, last] = choicesIn(filter.push(frame("[DONE]")));
    expect([new Set(calls.delta.tool_calls.map(({ id }) => id)).size, last.finish_reason]).toEqual([2, "tool_calls"]);
  });

  test("a broken stream gives its text back and runs nothing", () => {
    const filter = menderFor().stream();
    filter.push(chunk({ content: TAGGED }));
    expect(assemble(filter.end(true))).toEqual({ content: TAGGED, calls: [], finish: null });
  });
});

describe("repair", () => {
  test.each([
    ['{ "path": "a\\u0062" } ', '{ "path": "a\\u0062" } '],
    ["", ""],
    ["{'path': 'it\\'s \"a\"', b: [True, None,],}", '{"path":"it\'s \\"a\\"","b":[true,null]}'],
    ['```json\n{"path": "a"}\n```', '{"path":"a"}\n'],
    ['{"path": "a\n\tb, }"\n"n": 12345678901234567890}', '{"path":"a\\n\\tb, }","n":12345678901234567890}'],
    ['{“path”: "\\d+"}', '{"path":"\\\\d+"}'],
    ['{"path":"a","limit":null}', ARGS],
  ])("%j becomes %j", (input, expected) => {
    expect(mended({ inputs: [input] }).calls).toEqual([["fs__read", expected]]);
  });

  test.each([
    '{"path":"/tmp/bui',
    '{"path":"a"',
    '{"path":"a","limit":1',
    '{"path":}',
    "{path: a}",
    '{"path":"say "hi" now"}',
    "{}{}",
    "go",
  ])("%j is not guessed at", (input) => {
    expect(mended({ inputs: [input] })).toBe("failed");
  });

  test("a call that ran out of tokens before its arguments is cut off", () => {
    expect(mended({ inputs: [""], finish: "length" })).toBe("failed");
  });

  test("each kind of help works only when it is on", () => {
    const off = { recover: false, repair: false, strict: false };
    const inputs = ["{'a':1}", '{"limit":null}', '{"a":"cut'];
    expect(mended({ inputs }, menderFor({ ...off, strict: true })).calls.map(([, input]) => input)).toEqual([
      inputs[0],
      "{}",
      inputs[2],
    ]);
    expect(mended({ inputs }, menderFor({ ...off, recover: true })).calls.map(([, input]) => input)).toEqual(inputs);
    expect(mended({ content: TAGGED }, menderFor({ ...off, repair: true })).calls).toEqual([]);
    expect(menderFor(off)).toBeUndefined();
  });
});

test("whole and streamed replies agree wherever deltas are cut, and text is lost only to a call", () => {
  const piece = fc.constantFrom(
    TAGGED,
    JSON_CALL,
    ARGS,
    "<tool_call>",
    "</tool_call>",
    "<function=stop>",
    "</function>",
    "```",
    ..."`\"'{}[],:> \na😀",
  );
  const text = fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join(""));
  const reply = fc.record({
    content: text,
    reasoning: text,
    inputs: fc.oneof(fc.constant([]), fc.array(text, { maxLength: 2 })),
  });
  fc.assert(
    fc.property(reply, fc.integer({ min: 1, max: 30 }), fc.boolean(), fc.boolean(), (written, size, apart, repair) => {
      const mender = menderFor({ ...ALL, repair });
      const result = whole(mender, written);
      expect(streamed(mender, written, size, apart)).toEqual(result);
      if (result.finish === "stop") expect(result.content).toBe(written.content);
    }),
    { seed: 3, numRuns: 1500 },
  );
});
