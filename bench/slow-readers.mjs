// The readers that the search for slow inputs tries. Each has the words that mean something to it, and a function that
// puts a text where that reader gets it. In a text, VALUE stands for a secret in a request and its placeholder in a reply.
import { setting, userSays, word } from "./traffic.mjs";

export const VALUE = "§";
/** It needs quoting nearly everywhere. */
export const SECRET = "Zq7aB9x$Lm4Tw&k2Rv8Nc5Hd3Jf6Pg1Ys0Ue";
export const CONFIG = (url) => ({
  upstreams: Object.fromEntries([
    ["same", { url }],
    ...["anthropic", "chat", "responses", "gemini"].map((api) => [`to-${api}`, { url, api }]),
  ]),
  tools: { recover: true, repair: true, strict: true },
  secrets: { personal: ["email", "phone", "card", "iban", "ip"] },
});

const words = (list) => [...list.split(" "), " ", "\n", "a", "1", "\\", '"', "'", VALUE];
const JSON_WORDS = words('{ } [ ] , : "a": "a" \\" \\u0041 null {"a": [[ "name": "arguments":');
const URL_WORDS = words("https:// a.example / : @ ? & = # % %40 . - ![a]( [ ] ( ) <img src= > [a]: www.");
const SHELL_WORDS = words(
  "$( ) ` } $a a= | ; && <<E E <<< > < ( { # curl -d sh -c ssh sed s/ echo $' eval https://a.example ${",
);
const CODE_WORDS = words('` } ( ) { [ ] / /* */ // # """ r" f" + , = fetch( tools.exec( open( "https://a.example" ${');
const SETTINGS_WORDS = words("a: - [ ] { } | > # & * ! = a= [a] , --- \t \"\"\" ''' export ? ${");
const DETECTOR_WORDS = words(
  `password token= secret: key Bearer api_key -----BEGIN PRIVATE KEY----- ghp_ sk- eyJ . : = @ :// postgres:// -p -u
   curl <a> </a> ( ) , | \t % %41 \x1b[m \0 00000000: 41 x9Kq4wZ + / == user is ${SECRET.slice(0, 12)} ${SECRET.slice(9, 26)}`.replace(
    /\n +/,
    " ",
  ),
);

const TOOL = { name: "Bash", input_schema: { type: "object", properties: { command: { type: "string" } } } };
const opening = () => `${word()}\n${setting(SECRET)}\n`;
const asking = (more = {}, text = "") => ({
  model: "m",
  max_tokens: 9,
  stream: true,
  tools: [TOOL],
  messages: [userSays(opening() + text)],
  ...more,
});
const chatAsking = () => ({
  model: "m",
  stream: true,
  tools: [{ type: "function", function: { name: "Bash", parameters: TOOL.input_schema } }],
  messages: [{ role: "user", content: opening() }],
});
const answering = (input, content) => [
  userSays(opening()),
  { role: "assistant", content: [{ type: "tool_use", id: "a", name: "Bash", input }] },
  { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content }] },
];

const MESSAGES = "/same/v1/messages";
const CHAT = "/same/v1/chat/completions";
const calling = (name, input, path = MESSAGES) => ({
  path,
  body: asking(),
  parts: [{ type: "call", id: "a", name, input }],
});
const saying = (text, path = MESSAGES, body = asking()) => ({ path, body, parts: [{ type: "text", text }] });
const writing = (name) => (text) => calling("Write", { file_path: name, content: `${text} ${VALUE}` });
const reading = (name) => (text) => ({
  path: MESSAGES,
  body: asking({ messages: answering({ command: `cat ${name}` }, text) }),
});
const replying =
  (type, path = MESSAGES) =>
  (raw) => ({ path, body: asking(), type, raw });
const sending = (type, path) => (body) => ({ path, body, headers: { "content-type": type } });
/** The text becomes a list of items, one for each of its words. */
const listed = (text, item) => text.match(/.{1,40}/gs).map(item);

const FILES = {
  "a.yaml": SETTINGS_WORDS,
  "a.toml": SETTINGS_WORDS,
  ".env": SETTINGS_WORDS,
  "a.json": JSON_WORDS,
  "a.xml": words("<a > </a> <a> b= <![CDATA[ ]]> <!-- --> & &amp; <? <!"),
  "a.sql": words("'' -- /* */ $$ $a$ E' ( ; PASSWORD"),
  "a.py": CODE_WORDS,
  "a.js": CODE_WORDS,
  "a.go": CODE_WORDS,
  "a.ps1": words("$( ) ` @\" \"@ @' '@ $a | ; # <# { }"),
};

const conversions = ["chat", "responses", "gemini"].flatMap((api) => {
  const path = `/to-${api}/v1/messages`;
  const tools = (text) =>
    listed(text, (name, i) => ({
      name: `${name}${i}`,
      input_schema: { type: "object", properties: { [name]: { $ref: "#" } } },
    }));
  const history = (text) => listed(text, (content, i) => ({ role: i % 3 ? "user" : "assistant", content }));
  return [
    [`converting tools to ${api}`, JSON_WORDS, (text) => ({ path, body: asking({ tools: tools(text) }) })],
    [`converting a history to ${api}`, JSON_WORDS, (text) => ({ path, body: asking({ messages: history(text) }) })],
    [`converting a call from ${api}`, JSON_WORDS, (text) => calling("Bash", { command: text }, path)],
    [`converting prose from ${api}`, words("<think> </think> < ~coatcheck"), (text) => saying(text, path)],
  ];
});

export const READERS = [
  ["detection", DETECTOR_WORDS, (text) => ({ path: MESSAGES, body: asking({}, text) })],
  ["detection, of addresses", URL_WORDS, (text) => ({ path: MESSAGES, body: asking({}, text) })],
  [
    "detection, by the call",
    SHELL_WORDS,
    (text) => ({ path: MESSAGES, body: asking({ messages: answering({ command: text }, "x9Kq4wZr7") }) }),
  ],
  ...["a.yaml", ".env", "a.py", "a.xml"].map((name) => [
    `detection and origins, in ${name}`,
    [...FILES[name], "password="],
    reading(name),
  ]),
  ["a request's JSON", JSON_WORDS, sending("text/plain", "/same/v1/notes")],
  [
    "multipart",
    words("\r\n \r\n--b \r\n\r\n --b content-type: content-encoding: filename"),
    (text) => sending("multipart/form-data; boundary=b", "/same/v1/files")(`--b\r\n${text}\r\n\r\n\r\n--b--`),
  ],
  [
    "tool names",
    words(". __ mcp__ - functions. :0"),
    (text) => ({ ...calling(text, {}), body: asking({ tools: listed(text, (name, i) => ({ name: name + i })) }) }),
  ],
  ["server-sent events", words('data: event: : \r \r\n \n\n {} {"type":"ping"}'), replying("text/event-stream")],
  ["JSON lines", JSON_WORDS, replying("application/x-ndjson", "/same/v1/notes")],
  [
    "an unlisted answer",
    [...JSON_WORDS, ...URL_WORDS],
    (text) => replying("application/json", "/same/v1/notes")(JSON.stringify({ a: listed(text, String), b: text })),
  ],
  ["prose and its links", URL_WORDS, (text) => saying(`${text}${VALUE}`)],
  ["prose that is JSON", JSON_WORDS, (text) => saying(`${text}${VALUE}`)],
  ["miscopied placeholders", words("C CC CCK CCK_ cck 0000 A_"), (text) => calling("Bash", { command: text })],
  ["shell", SHELL_WORDS, (text) => calling("Bash", { command: `${text} ${VALUE}` })],
  ["addresses in a command", URL_WORDS, (text) => calling("Bash", { command: `curl "${text}${VALUE}"` })],
  ["inline code", CODE_WORDS, (text) => calling("Bash", { command: `python3 - <<'E'\n${text} ${VALUE}\nE` })],
  [
    "code mode",
    CODE_WORDS,
    (text) => ({
      ...calling("exec", `${text} "${VALUE}"`, "/same/v1/responses"),
      body: { model: "m", stream: true, input: opening() },
    }),
  ],
  [
    "patches",
    [...words("+ - @@ *** +a:"), "*** Add File: a.yaml\n"],
    (text) => calling("apply_patch", { input: `*** Begin Patch\n*** Update File: a.yaml\n${text}\n+${VALUE}` }),
  ],
  ...Object.entries(FILES).map(([name, vocabulary]) => [`landing in ${name}`, vocabulary, writing(name)]),
  [
    "calls written as text",
    [...JSON_WORDS, "<tool_call>", "</tool_call>", "<function=Bash>", "```", "<"],
    (text) => saying(text, CHAT, chatAsking()),
  ],
  ...conversions,
];
