// The clients: each keeps one conversation, sends every attempt to any replica, and checks what comes back.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { DIALECTS } from "./dialects.mjs";
import { PLACEHOLDER, password, pick, token } from "./values.mjs";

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

/** Each turn's text holds one secret. `wire` is what the provider must see before it. */
function nextTurn(conversation, number) {
  const { caller, valueAt, unmarked, made, wire = "" } = conversation;
  const turn = (kind, value, text) => ({
    number,
    wire,
    kind,
    value,
    text: `${FILLER}${conversation.name}: ${text(value)}\n`,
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

/** Returns the attempt that gave a complete reply. */
async function ask(conversation, turn, body, { provider, fleet, tally }) {
  const { dialect, streams, caller } = conversation;
  const place = `${conversation.name}, turn ${turn.number}`;
  for (let tries = 0; tries < MAX_ATTEMPTS; tries++) {
    const fault = streams && ++streamed ? Object.keys(FAULTS).find((it) => streamed % FAULTS[it] === 0) : undefined;
    const [id, attempt] = [randomUUID(), { conversation, turn, fault }];
    provider.attempts.set(id, attempt);
    const headers = { "x-attempt": id, "x-coatcheck-key": caller.key };
    const { status, text, isWhole } = await post(fleet.anyUrl() + dialect.path(streams), headers, body, fault);
    // A replica may have sent it just before it was killed.
    setTimeout(() => provider.attempts.delete(id), LATE_ARRIVAL_MS);

    if (![0, 200, 502, 503].includes(status)) throw new Error(`${place}: status ${status}, ${text}`);
    if (status === 200 && (streams || isWhole)) {
      if (fault) tally.count(FAULT_COUNTS[fault]);
      const { hasEnded = true, ...reply } = streams
        ? dialect.fromEvents(eventsIn(text))
        : dialect.fromWhole(JSON.parse(text));
      const isComplete = hasEnded && isWhole;
      if (PLACEHOLDER.test(text) || PLACEHOLDER.test(JSON.stringify(reply)))
        tally.fail("unrestored placeholders", place);
      else if (isComplete && !isDeepStrictEqual(reply, attempt.answer.expected)) tally.fail("wrong replies", place);
      if (isComplete && (fault === "reset" || fault === "cut"))
        tally.fail("wrong replies", `${place}: broken, yet ended`);
      if (isComplete) return { ...attempt.answer, reply };
    }
    tally.count("retries");
    await sleep(Math.min(20 * 2 ** tries, 500) * Math.random());
  }
  throw new Error(`${place}: no reply in ${MAX_ATTEMPTS} attempts`);
}

/** A seat has a caller and its secrets. Each round holds a new conversation in it, with the same secrets. */
export async function converse({ index, caller, values }, round, turns, surroundings) {
  const { tally } = surroundings;
  const [dialectName, dialect] = Object.entries(DIALECTS)[index % 4];
  const streams = index % 5 !== 4;
  const valueAt = (place, make) => values.get(place) ?? values.set(place, make()).get(place);
  const name = `${dialectName} conversation ${round}.${index}`;
  const conversation = { name, caller, valueAt, dialect, streams, quoted: [] };
  const history = [];
  let call;
  for (let number = 0; number < turns; number++) {
    const turn = nextTurn(conversation, number);
    history.push(JSON.stringify(dialect.asked(turn.text, call)));
    const answer = await ask(conversation, turn, `${dialect.head(streams)}${history}]}`, surroundings);
    for (const entry of dialect.said(answer.reply)) history.push(JSON.stringify(entry));
    call = answer.reply.call;
    Object.assign(conversation, { wire: answer.wire, made: answer.made });
    conversation.quoted.push(answer.latest);

    if (turn.kind === "unmarked") conversation.unmarked = turn.value;
    else if (turn.kind !== "known" && round === 1) tally.count("values stored");
    if (turn.kind === "late") caller.passwords.push(turn.value);
    if (turn.kind === "unmarked" && answer.latest.wire === turn.value)
      tally.count("values sent before they were marked");
    if (answer.made) tally.count("credentials made by the model");
    if (answer.hasDrifted) tally.count("drifted names");
    tally.count("turns");
  }
}
