// The provider: it checks every request for leaks and for a changed past, then answers, and sometimes breaks off.
// It runs beside the clients, and finds each request's attempt by a header. No secret travels in that header.
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { DIALECTS, TOOL } from "./dialects.mjs";
import { MARK, PLACEHOLDER, pick, token, word } from "./values.mjs";

const END = "]}";
/** 8 MiB in all: more than loopback's socket buffers take, so that a slow reader holds up the gateway. */
const PADDING = Array(128).fill(`: ${"x".repeat(65_532)}\n\n`);

const encode = (event) =>
  typeof event === "string"
    ? `data: ${event}\n\n`
    : `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;

/** Returns the part of the body that is new in this turn. */
function check(body, { conversation, turn }, tally) {
  const { wire } = turn;
  if (!body.startsWith(wire)) tally.fail("changed prefixes", `${conversation.name}, turn ${turn.number}`);
  // Until there is a reply, nothing is bound to the request, and it is scanned afresh.
  else if (wire && turn.body && turn.body !== body)
    tally.fail("changed prefixes", `${conversation.name}, a retry of turn ${turn.number}`);
  turn.body = body;
  const fresh = JSON.stringify(Object.values(JSON.parse(body)).at(-1).at(-1));
  // All else is either that prefix, which was checked when it was new, or the model's own.
  if (fresh.includes(MARK) && turn.kind !== "unmarked")
    tally.fail("leaks", `${conversation.name}, turn ${turn.number}, ${turn.kind}`);
  return fresh;
}

/** What the model writes, and what the client must get. */
function compose(body, fresh, { conversation, turn }) {
  const latest = { wire: PLACEHOLDER.exec(fresh)?.[0] ?? turn.value, real: turn.value };
  const older = pick([...conversation.quoted, latest]);
  const offered = /"name":"([^"]+)"/.exec(body)[1];
  const made = turn.number % 10 === 4 ? conversation.valueAt(`made ${turn.number}`, token) : undefined;
  const hasDrifted = turn.number % 3 === 1;
  const id = `call_${word(12)}`;
  const reply = (side, name) => ({
    text: `In step ${id} I saw ${latest[side]}, and before it ${older[side]}`,
    call:
      turn.number % 3 === 2 && !made
        ? undefined
        : { id, name, args: JSON.stringify({ path: "notes", content: `${older[side]}\n${made ?? latest[side]}` }) },
  });
  const wrote = reply("wire", hasDrifted ? offered.toUpperCase() : offered);
  return { wrote, expected: reply("real", TOOL), latest, made, hasDrifted };
}

async function stream(response, events, { fault }) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  const breaks = fault === "reset" || fault === "cut";
  // A stream that lacks only Chat's [DONE] is complete, so a broken one stops before the last two events.
  const count = breaks ? 1 + Math.floor(Math.random() * (events.length - 2)) : events.length;
  for (let at = 0; at < count && !response.destroyed; at += 6) {
    response.write(
      events
        .slice(at, Math.min(at + 6, count))
        .map(encode)
        .join(""),
    );
    if (fault === "slow" && at === 0) for (const comment of PADDING) response.write(comment);
    await sleep(5);
  }
  if (fault === "reset") response.destroy();
  else response.end();
}

export async function startProvider(tally) {
  const attempts = new Map();
  const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    const chunks = await request.toArray().catch(() => undefined);
    if (!chunks) return;
    const json = (value) => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (/cck_/.test(request.url + request.rawHeaders)) tally.fail("leaks", "a caller's key");
    if (request.headers["x-ballast"]) return json(DIALECTS.chat.whole({ text: "noted" }));
    const attempt = attempts.get(request.headers["x-attempt"]);
    const body = Buffer.concat(chunks).toString();
    const { dialect, streams } = attempt.conversation;
    const answer = compose(body, check(body, attempt, tally), attempt);
    const said = dialect.said(answer.wrote).map((entry) => JSON.stringify(entry));
    attempt.answer = { ...answer, wire: `${body.slice(0, -END.length)},${said},` };
    if (streams) await stream(response, dialect.events(answer.wrote), attempt);
    else json(dialect.whole(answer.wrote));
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, attempts };
}
