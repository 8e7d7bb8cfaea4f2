import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { newKey } from "../../src/store/keys.js";
import { hasRedis, startRedis, type TestRedis } from "../support/redis.js";
import { runCommand, startServe } from "../support/rig.js";
import { githubToken, PLACEHOLDER, password, randomWord } from "../support/values.js";
import { chat, eventually, newMasterKey, send, startTeam, user } from "./support.js";

const SERVE = ["serve", "--port", "0"];
const assistant = (content: string) => ({ role: "assistant", content });

test("with master.key, rotation keeps placeholders, and a missing file is an error, not a new key", async () => {
  const { provider, url, key, options } = await startTeam();
  const [file, text] = [join(options.home, "master.key"), githubToken()];
  const old = readFileSync(file, "utf8");
  await chat(url, key, user(text));
  await runCommand(["keys", "rotate-master"], options);
  expect(readFileSync(file, "utf8")).not.toBe(old);
  expect((await chat((await startServe([], options)).url, key, user(text))).text).toContain(text);
  expect(provider.seen[1].text).toBe(provider.seen[0].text);

  rmSync(file);
  expect(await runCommand(SERVE, options)).toMatchObject({ status: 2, stderr: expect.stringContaining("master") });
  expect(() => readFileSync(file)).toThrow(/ENOENT/);
});

/** Every command that the server is given from now on, as it prints them. */
async function monitor(redis: TestRedis) {
  const socket = connect(redis.port, "127.0.0.1").setEncoding("latin1");
  onTestFinished(() => void socket.destroy());
  let text = "";
  socket.on("error", () => {}).on("data", (more) => (text += more));
  socket.write("MONITOR\r\n");
  await once(socket, "data");
  /** Those since the last call. */
  return async () => {
    const mark = randomWord(12);
    await redis.command("ECHO", mark);
    await eventually(() => expect(text).toContain(mark));
    const lines = text.split("\r\n");
    text = lines.pop() as string;
    return lines;
  };
}

async function startOnRedis(redis: TestRedis, env = {}) {
  const team = await startTeam(
    { store: { url: redis.url }, audit: { bodies: true } },
    { COATCHECK_MASTER_KEY: newMasterKey(), ...env },
  );
  // A replica has a home folder of its own, and nothing in it but the configuration.
  const replica = { config: team.settings, env: team.options.env };
  return { ...team, replica };
}

async function newRedis() {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  return redis;
}

describe.skipIf(!hasRedis())("on Redis", () => {
  test("a turn costs the same round trips whatever its length, on a replica that has seen it or not", async () => {
    const redis = await newRedis();
    const { url, key, replica } = await startOnRedis(redis);
    const other = await startServe([], replica);
    const commands = await monitor(redis);
    const roundTrips = async (base: string, messages: object[]) => {
      await commands();
      expect((await chat(base, key, ...messages)).status).toBe(200);
      // The record and the watch on the header run behind the requests.
      const own = (await commands()).filter(
        (line) => !/ lua\]|"ECHO"|"CLIENT"|:header"|\{(requests|bodies)\}/.test(line),
      );
      return own.length;
    };
    const pairs = (count: number) =>
      Array.from({ length: count }, () => githubToken()).flatMap((token) => [user(token), assistant(token)]);
    const counts: number[] = [];
    for (const length of [1, 300]) {
      const history = pairs(length);
      for (const base of [url, url, other.url]) {
        counts.push(await roundTrips(base, [...history, user(githubToken())]));
        history.push(...pairs(1));
      }
    }
    // The key, the catch-up, the new values and pins, and the reply's pins.
    expect(counts).toEqual(Array(6).fill(4));
  });

  test("Redis is never sent a secret, a key or any text in the clear", async () => {
    const redis = await newRedis();
    const commands = await monitor(redis);
    const paid = randomWord(32);
    const { provider, gateway, url, key, replica } = await startOnRedis(redis, { PAID_KEY: paid });
    const [token, word, prose] = [githubToken(), password(), "a sentence of the conversation"];
    const first = `${prose} ${token}\nDB_PASSWORD=${word}`;
    await chat(`${url}/paid`, key, user(first));
    await chat(`${url}/paid`, key, user(first), assistant(first), user(word));
    await gateway.kill("SIGTERM");

    const sent = (await commands()).join("\n");
    for (const part of ["values:", "pins:", "{requests}", "{bodies}", "HSET"]) expect(sent).toContain(part);
    const placeholders = provider.seen[0].text.match(PLACEHOLDER) ?? [];
    expect(placeholders).toHaveLength(2);
    for (const text of [token, word, prose, key.slice(4), paid, replica.env.COATCHECK_MASTER_KEY, ...placeholders])
      expect(sent).not.toContain(text);
  });

  test("a replica with the wrong master key does not start, and rotation changes no placeholder", async () => {
    const { provider, url, key, replica } = await startOnRedis(await newRedis());
    const [text, next] = [githubToken(), newMasterKey()];
    const withNext = { ...replica, env: { COATCHECK_MASTER_KEY: next } };
    const refused = { status: 2, stdout: "", stderr: expect.stringContaining("master key") };
    await chat(url, key, user(text));
    expect(await runCommand(SERVE, withNext)).toMatchObject(refused);

    await runCommand(["keys", "rotate-master"], {
      ...replica,
      env: { ...replica.env, COATCHECK_NEW_MASTER_KEY: next },
    });
    expect(await runCommand(SERVE, replica)).toMatchObject(refused);
    for (const base of [url, (await startServe([], withNext)).url]) {
      expect((await chat(base, key, user(text), assistant(text), user(text))).text).toContain(text);
      expect(provider.seen.at(-1)?.text.match(PLACEHOLDER)).toEqual(
        Array(3).fill(provider.seen[0].text.match(PLACEHOLDER)?.[0]),
      );
    }
  });

  test("while Redis is down a replica is alive, not ready and forwards nothing; then it recovers", async () => {
    const redis = await startRedis({ args: ["--appendonly", "yes"] });
    onTestFinished(redis.stop);
    const { provider, url, key } = await startOnRedis(redis);
    const metrics = async (given: string) => (await send(`${url}/k/${given}/metrics`)).status;
    expect(await metrics(key)).toBe(200);
    await redis.kill();
    expect((await send(`${url}/healthz`)).status).toBe(200);
    expect(await send(`${url}/readyz`)).toMatchObject({ status: 503, text: expect.not.stringContaining("127.0.0.1") });
    expect(await chat(url, key, user(githubToken()))).toMatchObject({ status: 503, headers: { "retry-after": "1" } });
    const stranger = await chat(url, newKey(), user("hello"));
    expect(stranger.status).toBe(503);
    expect(stranger.text).not.toMatch(/redis:|127\.0\.0\.1/);
    expect(provider.seen).toEqual([]);
    expect([await metrics(key), await metrics(newKey())]).toEqual([200, 503]);

    await redis.start();
    await eventually(async () => expect((await send(`${url}/readyz`)).status).toBe(200));
    expect((await chat(url, key, user("hello"))).status).toBe(200);
  });
});
