// The clients: each keeps one conversation, sends every attempt to any replica, and checks what comes back.
import { once } from "node:events";
import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { DIALECTS } from "./dialects.mjs";
import { isStopped } from "./provider.mjs";
import { MARK, PLACEHOLDER, password, pick, token } from "./values.mjs";

const agent = new Agent({ keepAlive: true });
const MAX_ATTEMPTS = 400;
const LATE_ARRIVAL_MS = 15_000;
const FILLER = "export function total(lines) {\n  return lines.reduce((sum, line) => sum + line.price, 0);\n}\n".repeat(
  10,
);
/** One streamed attempt in so many meets each fault. */
const FAULTS = { slow: 199, reset: 47, cut: 53, leave: 41 };
const FAULT_COUNTS = {
  slow: "slow readers",
  reset: "broken streams",
  cut: "broken streams",
  leave: "clients that left",
};
let streamed = 0;

/** Never rejects. `isWhole` is false if the connection failed before the answer's end. */
export async function post(url, headers, body, fault) {
  const answer = { status: 0, text: "", isWhole: false };
  const outgoing = request(url, { method: "POST", agent, headers: { "content-type": "application/json", ...headers } });
  try {
    const [response] = await once(outgoing.on("error", () => {}).end(body), "response");
    answer.status = response.statusCode;
    if (fault === "slow") await sleep(1000);
    for await (const chunk of response.setEncoding("utf8")) {
      answer.text += chunk;
      if (fault === "leave") return answer;
      if (fault === "slow") await sleep(2);
    }
    answer.isWhole = true;
  } catch {
    // A replica was killed, or the gateway broke the answer off.
  }
  return answer;
}

function eventsIn(text) {
  const lines = text.split("\n").slice(0, -1);
  const data = lines.filter((line) => line.startsWith("data: ")).map((line) => line.slice(6));
  return data.map((it) => (it === "[DONE]" ? it : JSON.parse(it)));
}

/** Each turn's text holds one secret. `past` is what the provider must see before it. */
function nextTurn(conversation, number) {
  const { caller, valueAt, unmarked, made, past } = conversation;
  const label = `[turn ${number} of ${conversation.name}]`;
  const turn = (kind, value, text) => ({
    conversation,
    number,
    label,
    past,
    answers: new Map(),
    kind,
    value,
    text: `${FILLER}${label} ${text(value)}\n`,
  });
  const bare = (value) => `see ${value} there`;
  const setting = (value) => `\nDB_PASSWORD='${value}'`;
  if (made) return turn("made", made, bare);
  switch (number % 10) {
    case 1:
      return turn("unmarked", valueAt(number, password), bare);
    case 3:
      return turn("late", unmarked, setting);
    case 6:
      return turn("known", unmarked, bare);
    case 2:
      return turn("setting", `${valueAt(number, password)}"q`, setting);
    case 7:
    case 9:
      // Learned in any of the caller's conversations, through any replica.
      return turn("known", pick(caller.passwords), bare);
    default:
      return turn("token", valueAt(number, token), bare);
  }
}

/** Names what is wrong with a complete reply, if anything is. */
function faultIn({ text, call }, { expected, foreign }, turn) {
  const stops = isStopped(turn.number);
  const shown = stops ? text.slice(0, expected.text.length) : text;
  const got = { text: shown, ...(call && !stops && { call: { name: call.name, input: call.input } }) };
  const wanted = stops ? { text: expected.text } : expected;
  const values = (reply) => JSON.stringify(reply).match(new RegExp(`${MARK}\\w+`, "g"));
  if (PLACEHOLDER.test(JSON.stringify(got).replace(foreign, ""))) return "unrestored placeholders";
  if (!isDeepStrictEqual(values(got), values(wanted))) return "wrong values";
  if (!isDeepStrictEqual(got, wanted)) return "wrong replies";
  if (!stops) return undefined;
  const notice = text.slice(shown.length);
  if (values([call, notice])) return "leaks";
  return call?.name.startsWith("coatcheck_stopped") && notice.includes("coatcheck:") ? undefined : "wrong replies";
}

/** Returns the provider's answer that came through complete, with the entries that the client makes of it. */
async function ask(turn, body, { fleet, tally }) {
  const { dialect, model, streams, caller } = turn.conversation;
  for (let tries = 0; tries < MAX_ATTEMPTS; tries++) {
    const fault = streams && ++streamed ? Object.keys(FAULTS).find((it) => streamed % FAULTS[it] === 0) : undefined;
    turn.fault = fault;
    const headers = { "x-client": "soak", "x-coatcheck-key": caller.key };
    const { status, text, isWhole } = await post(fleet.anyUrl() + dialect.path(model, streams), headers, body, fault);
    if (![0, 200, 502, 503].includes(status)) throw new Error(`${turn.label}: status ${status}, ${text}`);
    if (status === 200 && fault) tally.count(FAULT_COUNTS[fault]);
    const entries =
      status === 200 && isWhole && (streams ? dialect.fromEvents(eventsIn(text)) : dialect.fromWhole(JSON.parse(text)));
    if (entries) {
      const reply = dialect.read(entries);
      const answer = turn.answers.get(/^In step (\w+)/.exec(reply.text)?.[1]);
      if (!answer) throw new Error(`${turn.label}: a reply that the provider did not give`);
      const failure = faultIn(reply, answer, turn);
      if (failure) tally.fail(failure, turn.label);
      if (answer.fault === "reset" || answer.fault === "cut")
        tally.fail("wrong replies", `${turn.label}: broken, yet ended`);
      return { ...answer, entries, call: reply.call };
    }
    tally.count("retries");
    await sleep(Math.min(20 * 2 ** tries, 500) * Math.random());
  }
  throw new Error(`${turn.label}: no reply in ${MAX_ATTEMPTS} attempts`);
}

/** The APIs of a seat's client and provider. Of 24 seats in a row, half convert, each between another pair. */
function apisOf(index) {
  const names = Object.keys(DIALECTS);
  const shift = index % 24 < 12 ? 0 : 1 + (Math.floor(index / 4) % 3);
  return [names[index % 4], names[(index + shift) % 4]];
}

/** A seat has a caller and its secrets. Each round holds a new conversation in it, with the same secrets. */
export async function converse({ index, caller, values }, round, turns, surroundings) {
  const { provider, tally } = surroundings;
  const [clientApi, providerApi] = apisOf(index);
  const isConverted = clientApi !== providerApi;
  const [dialect, model, streams] = [DIALECTS[clientApi], isConverted ? `as-${providerApi}` : "m", index % 5 !== 4];
  const valueAt = (place, make) => values.get(place) ?? values.set(place, make()).get(place);
  const name = `${clientApi} to ${providerApi} ${round}.${index}`;
  const conversation = {
    name,
    caller,
    valueAt,
    dialect,
    model,
    streams,
    isConverted,
    providerApi,
    quoted: [],
    past: { sent: "", trace: [] },
  };
  const history = [];
  const add = (...entries) => history.push(...entries.map((entry) => JSON.stringify(entry)));
  let call;
  for (let number = 0; number < turns; number++) {
    const turn = nextTurn(conversation, number);
    // The gateway puts its own explanation in place of a stopped call's result.
    if (isStopped(number - 1)) add(dialect.result(call, "There is no such tool."), dialect.user(turn.text));
    else add(call ? dialect.result(call, turn.text) : dialect.user(turn.text));
    provider.turns.set(turn.label, turn);
    const answer = await ask(turn, `${dialect.head(model, streams)}${history}]}`, surroundings);
    // A replica may have sent an earlier attempt just before it was killed.
    setTimeout(() => provider.turns.delete(turn.label), LATE_ARRIVAL_MS);
    add(...answer.entries);
    ({ call } = answer);
    Object.assign(conversation, { past: answer.past, made: answer.made });
    conversation.quoted.push(answer.latest);

    if (turn.kind === "unmarked") conversation.unmarked = turn.value;
    else if (turn.kind !== "known" && round === 1) tally.count("values stored");
    if (turn.kind === "late") caller.passwords.push(turn.value);
    if (turn.kind === "unmarked" && answer.latest.wire === turn.value)
      tally.count("values sent before they were marked");
    if (answer.made) tally.count("credentials made by the model");
    if (answer.hasDrifted) tally.count("drifted names");
    if (answer.foreign) tally.count("other callers' placeholders");
    if (isStopped(number)) tally.count("stopped calls");
    if (isConverted) tally.count("converted turns");
    tally.count("turns");
  }
}
