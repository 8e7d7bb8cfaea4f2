import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { anthropic, call, chat, FORMS, result, text, user } from "../support/apis/index.js";
import { newFolder } from "../support/rig.js";
import { events, json, placeholdersIn, requestOf, startScene } from "../support/transcript.js";
import { githubToken, password } from "../support/values.js";

const withPlugin = (hooks, entry = {}) =>
  startScene({}, { plugins: [{ plugin: { name: "house", ...hooks }, ...entry }] });
const DONE = [text("Done.")];

describe.each(FORMS)("$form", ({ api, stream }) => {
  test("hooks see decoded text with the body's placeholders, and their edits are pinned", async () => {
    const shown = [];
    let count = 0;
    const scene = await withPlugin({
      async find(said) {
        const start = said.indexOf("Project Heron");
        return start < 0 ? [] : [{ start, end: start + 13, kind: "project" }];
      },
      request: (said) => (said.includes("é") ? `${shown[shown.push(said) - 1]} (${count++})` : undefined),
      reply: (said) => `${said.replace("Use", "Take")} (${count++})`,
      call: ({ input }) => void shown.push(JSON.parse(input)),
    });
    const token = githubToken();
    const talk = scene.converse(api, { stream, tools: ["Run"] });
    const { seen, providerSaw, clientSaw } = await talk.turn(user(`é "${token}"\nProject Heron`), (saw) => {
      const [a, b] = placeholdersIn(saw);
      return [text(`Use ${a} for ${b}`), call("Run", { a })];
    });
    const [a, b] = placeholdersIn(providerSaw);
    expect(shown).toEqual([`é "${a}"\n${b}`, { a }]);
    expect(seen.text).toContain(`${b} (0)`);
    expect(clientSaw).toEqual([text(`Take ${token} for Project Heron (1)`), call("Run", { a: token })]);
    await talk.turn(result("Run", "done"), DONE);
    await talk.turn(user("Go on"), DONE);
  });

  test("a refused call never reaches the client", async () => {
    const scene = await withPlugin({
      call: ({ name }) => (name === "fs.remove" ? { refuse: "not today" } : undefined),
    });
    const reply = await scene
      .converse(api, { stream, tools: ["fs.remove"] })
      .turn(user("Go"), (saw) => [call(api.offered(saw)[0], { a: 1 })]);
    expect(reply.clientSaw).toEqual([]);
    expect(reply.text).toMatch(/house.* refused this tool call: not today/);
  });

  test("a call hook that returns text is at fault", async () => {
    const scene = await withPlugin({ call: () => "deny" });
    const reply = await scene.converse(api, { stream, tools: ["Run"] }).turn(user("Go"), [call("Run", { a: 1 })]);
    expect(reply.clientSaw).toEqual([]);
    expect(reply.text).toMatch(/house.* returned text for a tool call/);
  });

  test("a reply hook that throws lets no unedited text through", async () => {
    const scene = await withPlugin({ reply: (said) => JSON.parse(said) });
    const reply = await scene.converse(api, { stream }).turn(user("Go"), [text("Unedited")]);
    expect(reply.clientSaw).toEqual([]);
    expect(reply.text).toMatch(/house.* threw/);
  });
});

test("a value is revealed only with reveal: true, as decoded text, and is hidden again on its way up", async () => {
  const secret = `${password()}"é`;
  const revealed = [];
  const hooks = {
    request: (said, { reveal }) =>
      said.replace(/.*(CCK\w+).*/, (_, ticket) => `Use ${revealed[revealed.push(reveal(ticket)) - 1]} now`),
  };
  const ask = async (entry) => {
    const scene = await withPlugin(hooks, entry);
    return scene.converse(anthropic).turn(user(`PASSWORD='${secret}'`), DONE);
  };
  expect(await ask({})).toMatchObject({ status: 403, seen: undefined, text: expect.stringContaining("reveal: true") });
  expect((await ask({ reveal: true })).seen.text).toMatch(/Use CCK\w{13} now/);
  expect(revealed).toEqual([secret]);
});

test.each([
  ["throws", (secret) => ({ find: () => JSON.parse(secret) })],
  ["rejects", (secret) => ({ request: () => Promise.reject(new Error(secret)) })],
  ["overruns its time", () => ({ find: () => new Promise(() => {}) })],
  ["refuses", (secret) => ({ request: () => ({ refuse: `it holds ${secret}` }) })],
  ["finds what is not there", () => ({ find: () => [{ start: 0, end: 1e6 }] })],
  ["returns nonsense", () => ({ request: () => 7 })],
])("a plugin that %s refuses the request, by name", async (_, hooksOf) => {
  const token = githubToken();
  const scene = await withPlugin(hooksOf(token), { timeoutMs: 200 });
  const reply = await scene.converse(anthropic).turn(user(token), DONE);
  expect(reply).toMatchObject({ status: 403, seen: undefined, text: expect.stringContaining("house") });
  expect(reply.text + JSON.stringify(scene.rows)).not.toContain(token.slice(4, 10));
});

test("an edit in two places keeps the secret between them out of its pin", async () => {
  const scene = await withPlugin({ request: (said) => `<${said}>`, reply: (said) => `<${said}>` });
  const [token, talk] = [githubToken(), scene.converse(anthropic)];
  const { store } = scene.gateway.engine;
  const [append, pins] = [store.append.bind(store), []];
  store.append = (caller, writes) => {
    pins.push(...writes.filter(({ kind }) => kind === "pins"));
    return append(caller, writes);
  };
  await talk.turn(user(`a ${token} b`), (saw) => [text(`c ${placeholdersIn(saw)[0]} d`)]);
  await talk.turn(user("Go on"), DONE);
  expect(pins).not.toEqual([]);
  expect(JSON.stringify(pins)).not.toContain(token);
});

test("a module that the configuration names is loaded", async () => {
  const path = join(newFolder(), "loud.mjs");
  writeFileSync(path, 'export default { name: "loud", reply: (text) => text.toUpperCase() };');
  const talk = (await startScene({ plugins: [path] })).converse(anthropic);
  expect((await talk.turn(user("Go"), DONE)).clientSaw).toEqual([text("DONE.")]);
});

test("a configured module with no known hook is refused", async () => {
  const path = join(newFolder(), "misspelt.mjs");
  writeFileSync(path, 'export default { name: "misspelt", reqest() {} };');
  await expect(startScene({ plugins: [path] })).rejects.toThrow(/misspelt.mjs has no hook/);
});

describe.each([true, false])("escapes in a Chat call's arguments, stream: %s", (stream) => {
  function answerWith(scene, source) {
    const respelt = (value) =>
      JSON.parse(JSON.stringify(value), (key, it) => (key === "arguments" && it ? source : it));
    const parts = [call("Run", {})];
    const answer = stream
      ? events(chat.events(parts, () => source.match(/.{1,3}/g), "r"))
      : json(respelt(chat.whole(parts, "r")));
    return scene.send(chat.path({}), requestOf(chat, [user("Go")], { stream, tools: ["Run"] }), { answer });
  }

  test("a hook reads plain characters, in JSON that means the same", async () => {
    const inputs = [];
    const scene = await withPlugin({ call: ({ input }) => void inputs.push(input) });
    await answerWith(scene, String.raw`{"command":"\u0072m -rf \/x \\u0072 \u0022\n"}`);
    expect(inputs).toEqual([String.raw`{"command":"rm -rf /x \\u0072 \u0022\n"}`]);
  });

  test("a placeholder with an escape in it is still a miscopy", async () => {
    const scene = await startScene();
    const ticket = await scene.ticketFor(githubToken());
    expect((await answerWith(scene, `{"a":"\\u0043${ticket.slice(1)}"}`)).text).toContain("miscopied");
  });
});

test("the example hides a list of names, in any case, and they come back as written", async () => {
  const folder = newFolder();
  const path = join(folder, "private-names.mjs");
  copyFileSync(new URL("../../examples/private-names.mjs", import.meta.url), path);
  writeFileSync(join(folder, "private-names.txt"), "\ufeff# customers\r\nBlue Heron\r\nBlue Heron (EU)\r\n\r\n");
  const scene = await startScene({ plugins: [path] });
  const said = "Bill BLUE HERON and Blue Heron (EU), but no blue herons.";
  const turn = await scene.converse(anthropic).turn(user(said), (saw) => [text(saw.messages[0].content)]);
  expect(turn.providerSaw.messages[0].content).toMatch(/^Bill CCK\w{13} and CCK\w{13}, but no blue herons\.$/);
  expect(turn.clientSaw).toEqual([text(said)]);
});

test("the example in docs/plugins.md hides an order number, and refuses a force-push", async () => {
  const path = join(newFolder(), "house-rules.mjs");
  const page = readFileSync(new URL("../../docs/plugins.md", import.meta.url), "utf8");
  writeFileSync(path, /```js\n([^`]*)```/.exec(page)[1]);
  const talk = (await startScene({ plugins: [path] })).converse(anthropic, { stream: false, tools: ["Bash"] });
  const first = await talk.turn(user("Find ORD-20461187."), (saw) => [text(placeholdersIn(saw)[0])]);
  expect(first.seen.text).not.toContain("20461187");
  expect(first.clientSaw).toEqual([text("ORD-20461187")]);
  const second = await talk.turn(user("Push."), [call("Bash", { command: "git push --force" })]);
  expect(second).toMatchObject({ status: 403, text: expect.stringContaining("we do not force-push") });
});
