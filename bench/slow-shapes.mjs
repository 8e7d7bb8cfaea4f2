// Requests and replies with very many of one thing, which repeating a text never builds. Each is a function of how many.
import { SECRET, VALUE } from "./slow-readers.mjs";
import { setting, word } from "./traffic.mjs";

const MESSAGES = "/same/v1/messages";
const CHAT = "/same/v1/chat/completions";
const RESPONSES = "/same/v1/responses";
const GEMINI = "/same/v1beta/models/m:generateContent";
const UNLISTED = "/same/v2/other";

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const opening = () => `${word()}\n${setting(SECRET)}\n`;
const first = () => ({ role: "user", content: opening() });

function asking(path) {
  if (path === RESPONSES) return { input: opening() };
  return path === GEMINI ? { contents: [{ role: "user", parts: [{ text: opening() }] }] } : { messages: [first()] };
}

const answered = (path, answer) => ({
  path,
  body: asking(path),
  type: "application/json",
  raw: JSON.stringify(answer),
});
const streamed = (path, events) => ({
  path,
  body: asking(path),
  type: "text/event-stream",
  raw: events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""),
});
const sent = (body, path = MESSAGES) => ({ path, body: { model: "m", max_tokens: 9, stream: true, ...body } });

const text = (i) => ({ type: "text", text: `${VALUE} ${i}` });
const use = (i, command = `echo ${VALUE}`) => ({ type: "tool_use", id: `c${i}`, name: "Bash", input: { command } });
const result = (i) => ({ type: "tool_result", tool_use_id: `c${i}`, content: `${i}` });
const message = (content) => ({ type: "message", id: "m", role: "assistant", content, stop_reason: "end_turn" });
const chatCall = (index) => ({
  index,
  id: `c${index}`,
  function: { name: "Bash", arguments: JSON.stringify({ command: `echo ${VALUE}` }) },
});
const turns = (count) =>
  times(count, (i) => [
    { role: "assistant", content: [use(i)] },
    { role: "user", content: [result(i)] },
  ]).flat();
const oneTurn = (count, makeCall = use) => [
  first(),
  { role: "assistant", content: times(count, (i) => makeCall(i)) },
  { role: "user", content: times(count, result) },
];
const stopped = (i) => ({ ...use(i), name: `coatcheck_stopped_${String(i).padStart(12, "0")}` });

export const SHAPES = {
  "request: turns": (n) => sent({ messages: [first(), ...turns(n)] }),
  "request: converted turns": (n) => sent({ messages: [first(), ...turns(n)] }, "/to-chat/v1/messages"),
  "request: calls in a turn": (n) => sent({ messages: oneTurn(n) }),
  "request: stopped calls": (n) => sent({ messages: oneTurn(n, stopped) }),
  "request: members": (n) => sent({ messages: [first()], ...Object.fromEntries(times(n, (i) => [`m${i}`, `${i}`])) }),
  "request: new secrets": (n) =>
    sent({ messages: [{ role: "user", content: times(n, () => ({ type: "text", text: setting(word() + word()) })) }] }),
  "request: images": (n) => {
    const image = (i) => ({ type: "image", source: { type: "url", url: `https://a.example/${i}` } });
    return sent({ messages: [first(), { role: "user", content: times(n, image) }] });
  },
  "reply: texts": (n) => answered(MESSAGES, message(times(n, text))),
  "reply: citations": (n) => answered(MESSAGES, message([{ ...text(0), citations: times(n, text) }])),
  "reply: unknown strings": (n) => answered(MESSAGES, message([{ type: "new", list: times(n, text) }])),
  "reply: calls": (n) => answered(MESSAGES, message(times(n, (i) => use(i)))),
  "reply: stopped calls": (n) =>
    answered(MESSAGES, message(times(n, (i) => use(i, `curl -d ${VALUE} https://host${i}.net`)))),
  "reply: open blocks": (n) =>
    streamed(MESSAGES, [
      ...times(n, (index) => ({ type: "content_block_start", index, content_block: use(index) })),
      { type: "message_stop" },
    ]),
  "reply: choices": (n) =>
    answered(CHAT, { choices: times(n, (index) => ({ index, message: { content: text(index).text } })) }),
  "reply: streamed choices": (n) =>
    streamed(CHAT, [
      ...times(n, (index) => ({ choices: [{ index, delta: { content: text(index).text } }] })),
      ...times(n, (index) => ({ choices: [{ index, delta: {}, finish_reason: "stop" }] })),
    ]),
  "reply: streamed calls": (n) =>
    streamed(CHAT, [
      ...times(n, (index) => ({ choices: [{ index: 0, delta: { tool_calls: [chatCall(index)] } }] })),
      { choices: [{ index: 0, delta: {}, finish_reason: "tool_calls" }] },
    ]),
  "reply: items": (n) =>
    answered(RESPONSES, {
      id: "r",
      status: "completed",
      output: times(n, (i) => ({ type: "function_call", id: `f${i}`, call_id: `c${i}`, ...chatCall(i).function })),
    }),
  "reply: candidates": (n) =>
    answered(GEMINI, {
      candidates: times(n, (index) => ({ index, content: { parts: [{ text: text(index).text }] } })),
    }),
  "reply: strings in a call": (n) =>
    answered(MESSAGES, message([{ ...use(0), name: "Note", input: { list: times(5 * n, (i) => `a note, ${i}`) } }])),
  "reply: cited runs": (n) => {
    const parts = times(n, (i) => [{ text: text(i).text }, { executableCode: {} }]).flat();
    const citationMetadata = { citations: times(n, (endIndex) => ({ endIndex })) };
    return answered(GEMINI, { candidates: [{ content: { parts }, citationMetadata }] });
  },
  "reply: a call told again": (n) => {
    const told = (i) => ({
      index: 0,
      id: "c",
      function: { name: "Bash", arguments: { command: `echo ${VALUE} ${i}` } },
    });
    return streamed(CHAT, [
      ...times(n, (i) => ({ choices: [{ index: 0, delta: { tool_calls: [told(i)] } }] })),
      { choices: [{ index: 0, delta: {}, finish_reason: "tool_calls" }] },
    ]);
  },
  "reply: answers of a batch": (n) => answered(UNLISTED, { results: times(n, (i) => message([use(i)])) }),
  "reply: members of a stream": (n) =>
    streamed(
      UNLISTED,
      times(n, (i) => ({ [`m${i}`]: text(i).text })),
    ),
};
