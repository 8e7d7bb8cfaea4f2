// Replies of unusual make-up must still name their conversation, and go back as they were written.
import { expect, test } from "vitest";
import { anthropic, chunk, text, user } from "../support/apis/index.js";
import { events, held, json, requestOf, startScene } from "../support/transcript.js";
import { githubToken, password } from "../support/values.js";
import { sse } from "../support/wire.js";

const thought = { type: "thinking", thinking: "Hm", signature: "signed" };
const message = (said) => ({
  id: "m1",
  type: "message",
  role: "assistant",
  content: [{ type: "output_text", text: said }],
});
const blocks = (content) => ["/v1/messages", "messages", { id: "r1", content }, [{ role: "assistant", content }]];
const items = (output, kept = output) => ["/v1/responses", "input", { id: "r1", output }, kept];
const hostedShell = (own) => [
  { type: "shell_call", call_id: "c1", environment: { type: "container_reference" }, action: { commands: ["env"] } },
  { type: "shell_call_output", call_id: "c1", output: [{ stdout: own }] },
];

test.each([
  ["thinking alone", () => blocks([thought])],
  ["blank text first", (own) => blocks([text("\n\n"), text(own)])],
  ["a call that the provider runs", (own) => blocks([{ type: "server_tool_use", id: "s1", input: { own } }])],
  ["a call of a tool set", (own) => blocks([{ type: "tool_use", id: "t1", toolset_name: "a", input: { own } }])],
  ["a hosted shell", (own) => items([...hostedShell(own), message(own)])],
  ["a compaction", (own) => items([{ type: "reasoning", id: "a" }, { type: "compaction", id: "b" }, message(own)])],
  ["a stored item", () => items([message("Yes")], [{ type: "item_reference", id: "m1" }])],
  [
    "a citation",
    (own) => items([{ ...message(""), content: [{ type: "output_text", text: "See", annotations: [{ url: own }] }] }]),
  ],
])("%s", async (_, replyWith) => {
  const [scene, late] = [await startScene(), password()];
  const [path, history, answer, kept] = replyWith(githubToken());
  const first = { role: "user", content: `Use ${late}` };
  await scene.send(path, { [history]: [first] }, { answer: json(answer) });
  const { seen } = await scene.send(path, {
    [history]: [first, ...kept, { role: "user", content: `PASSWORD=${late}` }],
  });
  expect(JSON.parse(seen.text)[history]).toEqual([
    first,
    ...kept,
    { role: "user", content: expect.stringMatching(/=CCK/) },
  ]);
});

test("a client that leaves while a tail is held may keep the text before it", async () => {
  const [scene, own, leaving] = [await startScene(), githubToken(), new AbortController()];
  await scene.ticketFor(password());
  const begun = anthropic.events([text(`Say ${own} in C`)], (whole) => [whole], "r1").slice(0, -3);
  const provider = held((to) =>
    to.writeHead(200, { "content-type": sse.type }).write(Buffer.concat(begun.map(sse.encode))),
  );
  const request = requestOf(anthropic, [user("Go")]);
  const response = await scene.open("/v1/messages", request, { ...provider, signal: leaving.signal });
  const kept = anthropic.readEvents(sse.decode(Buffer.from((await response.body.getReader().read()).value)));
  expect(kept).toEqual([text(`Say ${own} in `)]);
  leaving.abort();
  await expect.poll(() => scene.rows).toHaveLength(2);
  request.messages.push({ role: "assistant", content: kept }, { role: "user", content: "Go on" });
  expect((await scene.send("/v1/messages", request)).seen.text).toContain(own);
});

test.each([
  ["no index and empty ids", () => ({ id: "" })],
  ["one index", (n) => ({ index: 0, id: `c${n}` })],
])("parallel Chat calls with %s are pinned apart", async (_, head) => {
  const [scene, own] = [await startScene(), githubToken()];
  const calls = [{ own }, { other: 1 }].map((input, n) => ({
    ...head(n),
    function: { name: `tool${n}`, arguments: JSON.stringify(input) },
  }));
  const messages = [{ role: "user", content: "Go" }];
  const answer = events([...calls.map((call) => chunk({ tool_calls: [call] })), chunk({}, "tool_calls")]);
  await scene.send("/v1/chat/completions", { messages }, { answer });
  messages.push({ role: "assistant", tool_calls: calls }, { role: "tool", content: "Done" });
  expect((await scene.send("/v1/chat/completions", { messages })).seen.text).toContain(own);
});
