// What every SDK must be able to do, through the gateway or the library.
import { expect } from "vitest";
import { call, text } from "./apis/index.js";
import { TOOL } from "./sdks.js";
import { events, json, placeholdersIn } from "./transcript.js";
import { githubToken, password } from "./values.js";
import { cutEvery } from "./wire.js";

export async function roundTrip({ name, api, stream, ask }, provider, to): Promise<void> {
  const [token, secret] = [githubToken(), `${password()}"\\x`];
  const parts = (tool, a, b) => [text(`Found ${a} and ${b}, CC`), call(tool, { content: `A=${a}\nB=${b}\n` })];
  provider.answer = (seen, response) => {
    const wrote = parts(api.offered(JSON.parse(seen.text))[0], ...placeholdersIn(seen.text));
    (stream ? events(api.events(wrote, cutEvery(4), "r1"), api.wire) : json(api.whole(wrote, "r1")))(seen, response);
  };
  const clientSaw = await ask(to, `GITHUB_TOKEN=${token}\nDB_PASSWORD='${secret}'\n`);
  for (const unwanted of [token, secret.slice(0, 12), TOOL])
    expect(provider.seen.at(-1).text, name).not.toContain(unwanted);
  expect(clientSaw, name).toEqual(parts(TOOL, token, secret));
}

/** The stream stops between two events, inside one, and with a reset. */
export async function brokenStreams({ name, api, ask }, provider, to): Promise<void> {
  const sent = api.events([text("Half of an answer")], cutEvery(2), "r1").slice(0, 6);
  const bytes = Buffer.concat(sent.map(api.wire.encode));
  const midEvent = (_, response) =>
    response.writeHead(200, { "content-type": api.wire.type }).end(bytes.subarray(0, -9));
  for (const answer of [events(sent, api.wire), midEvent, events(sent, api.wire, true)]) {
    provider.answer = answer;
    await expect(ask(to, "Go"), name).rejects.toThrow("coatcheck: ");
  }
}
