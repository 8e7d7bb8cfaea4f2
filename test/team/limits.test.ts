import { expect, test } from "vitest";
import { githubToken } from "../support/values.js";
import { chat, createKey, eventually, holdAnswers, startTeam, user } from "./support.js";

const refused = (status: number, setting: string) => ({
  status,
  headers: { "retry-after": "1" },
  text: expect.stringContaining(setting),
});

test("a caller past its concurrent requests gets 429, and others go on", async () => {
  const { provider, url, key, options } = await startTeam({ limits: { requestsPerCaller: 2 } });
  const other = await createKey(options, "second");
  const release = holdAnswers(provider);
  const held = [chat(url, key, user("hold")), chat(url, key, user("hold"))];
  await eventually(() => expect(provider.seen).toHaveLength(2));
  expect(await chat(url, key, user("third"))).toMatchObject(refused(429, "limits.requestsPerCaller"));
  expect((await chat(url, other.key, user("mine"))).status).toBe(200);
  release();
  expect(await Promise.all(held)).toMatchObject([{ status: 200 }, { status: 200 }]);
  expect((await chat(url, key, user("third"))).status).toBe(200);
});

test("a caller past its stored values gets 429, nothing goes up, and its earlier values still work", async () => {
  const { provider, url, key } = await startTeam({ limits: { valuesPerCaller: 2 } });
  const [first, second, third] = [githubToken(), githubToken(), githubToken()];
  expect((await chat(url, key, user(`${first} ${second}`))).status).toBe(200);
  for (const _ of ["once", "again"])
    expect(await chat(url, key, user(third))).toMatchObject(refused(429, "limits.valuesPerCaller"));
  expect(provider.seen).toHaveLength(1);
  expect((await chat(url, key, user(`again ${first}`))).text).toContain(first);
  expect(provider.seen[1].text).not.toContain(first);
});

test("past the bytes held in memory requests get 503, until they are given back", async () => {
  const { provider, url, key, options } = await startTeam({ limits: { memoryBytes: 1_000_000 } });
  const other = await createKey(options, "second");
  const large = "word ".repeat(12_000);
  const release = holdAnswers(provider);
  const held = Array.from({ length: 20 }, (_, n) => chat(url, key, user(`hold ${n} ${large}`)));
  expect(await Promise.race(held)).toMatchObject(refused(503, "limits.memoryBytes"));
  release();
  expect(new Set((await Promise.all(held)).map(({ status }) => status))).toEqual(new Set([200, 503]));
  expect((await chat(url, other.key, user(large))).status).toBe(200);
});
