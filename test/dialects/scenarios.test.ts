// The same scenarios in every API, streamed and whole.
import { describe, expect, test } from "vitest";
import { APIS, call, FORMS, result, text, thinking, user } from "../support/apis/index.js";
import { events, placeholdersIn, requestOf, startScene } from "../support/transcript.js";
import { githubToken, password, privateKey } from "../support/values.js";
import { cutEvery } from "../support/wire.js";

describe.each(FORMS)("$form", ({ api, stream }) => {
  test("an .env file goes up as placeholders, and comes back in text and calls but not in thinking", async () => {
    const [token, secret] = [githubToken(), password()];
    const file = `GITHUB_TOKEN=${token}\nDATABASE_URL=postgres://app:${secret}@db.example.com/app\nPORT=80\n`;
    const talk = (await startScene()).converse(api, { stream, tools: ["Read", "Write"] });
    await talk.turn(user("Copy .env"), [call("Read", { file_path: ".env" })]);

    const { seen, providerSaw, clientSaw } = await talk.turn(result("Read", file), (saw) => {
      const [a, b] = placeholdersIn(saw);
      const content = file.replace(token, a).replace(secret, b);
      return [thinking(`I see ${a}`), text(`It has ${a}, ${b} and CC`), call("Write", { content }, "call_2")];
    });
    expect(seen.text).not.toMatch(new RegExp(`${token}|${secret}`));
    expect(clientSaw).toEqual([
      thinking(`I see ${placeholdersIn(providerSaw)[0]}`),
      text(`It has ${token}, ${secret} and CC`),
      call("Write", { content: file }, "call_2"),
    ]);
    await talk.turn(result("Write", "done", "call_2"), [text("Done.")]);
  });

  test("a private key comes back with real newlines, and its tail alone leaks nothing", async () => {
    const key = privateKey();
    const body = key.split("\n").slice(1, -1);
    const talk = (await startScene()).converse(api, { stream, tools: ["Write"] });
    const first = await talk.turn(user(key), (saw) => {
      const [content] = JSON.stringify(saw).match(/-----BEGIN.*-----END[A-Z ]+-----/);
      return [call("Write", { content: JSON.parse(`"${content}"`) })];
    });
    expect(first.clientSaw).toEqual([call("Write", { content: key })]);
    const { seen } = await talk.turn(result("Write", body.slice(-2).join("\n")), [text("Done.")]);
    for (const line of body) expect(seen.text).not.toContain(line);
  });

  test("a value is escaped once for each level of JSON that it stands in", async () => {
    const value = `${password()}"\\é/😀'x`;
    const scene = await startScene();
    const ticket = await scene.ticketFor(value);
    const parts = (secret) => [
      text(JSON.stringify({ answer: secret })),
      call("Run", {
        plain: secret,
        [secret]: [secret],
        file: JSON.stringify({ password: secret }),
        arguments: JSON.stringify({ secret, arguments: JSON.stringify([secret]) }),
        sentence: { arguments: `use ${secret}` },
      }),
    ];
    const talk = scene.converse(api, { stream, tools: ["Run"] });
    expect((await talk.turn(user("Go"), parts(ticket), { cut: cutEvery(3) })).clientSaw).toEqual(parts(value));
    await talk.turn(result("Run", "done"), [text("Done.")]);
  });

  test("a placeholder in the client's text comes back as that text", async () => {
    const scene = await startScene();
    const ticket = await scene.ticketFor(password());
    const talk = scene.converse(api, { stream });
    const { seen, clientSaw } = await talk.turn(user(`What is ${ticket}?`), (saw) => [text(placeholdersIn(saw)[0])]);
    expect(seen.text).not.toContain(ticket);
    expect(clientSaw).toEqual([text(ticket)]);
    await talk.turn(user("Thanks"), [text("Done.")]);
  });

  test("one caller's placeholder means nothing for another, or for nobody", async () => {
    const scene = await startScene();
    const ticket = await scene.ticketFor(password());
    for (const caller of ["second", ""])
      expect((await scene.converse(api, { stream, caller }).turn(user("Go"), [text(ticket)])).clientSaw).toEqual([
        text(ticket),
      ]);
  });

  test("tools get legal and distinct names, and a drifted name goes back as the model wrote it", async () => {
    const tools = ["mcp.srv.foo__bar", "mcp.srv.foo.bar", "list issues/open"];
    const talk = (await startScene({ tools: { namespace: "work" } })).converse(api, { stream, tools });
    const calls = (names) => names.map((name, n) => call(name, { n }, `call_${n}`));
    const { providerSaw, clientSaw } = await talk.turn(user("Go"), (saw) =>
      calls(api.offered(saw).map((name, n) => (n === 1 ? `mcp__work__${name}` : name))),
    );
    expect(new Set(api.offered(providerSaw)).size).toBe(3);
    for (const name of api.offered(providerSaw)) expect(name).toMatch(/^mcp__[\w.-]{1,59}$/);
    expect(clientSaw).toEqual(calls(tools));
    await talk.turn([], [text("Done.")]);
  });

  test("without secrets, both bodies pass byte for byte", async () => {
    const scene = await startScene();
    await scene.ticketFor(password());
    const ask = { model: "large", stream };
    const body = JSON.stringify(requestOf(api, [user("é/😀")], { stream, tools: ["Run"] }), null, 3)
      .replace("é/", "\\u00E9\\/")
      .replace("{", '{"seed": 12345678901234567890, "top_p": 1.0e0,');
    const parts = [thinking("Hm"), text("é, 😀."), call("Run", { n: 1 })];
    const sent = stream
      ? Buffer.concat(api.events(parts, cutEvery(2), "r1").map(api.wire.encode))
      : Buffer.from(JSON.stringify(api.whole(parts, "r1"), null, "\t"));
    const type = stream ? api.wire.type : "application/json";
    const { seen, bytes } = await scene.send(api.path(ask), body, {
      answer: (_, response) => response.writeHead(200, { "content-type": type }).end(sent),
    });
    expect(seen.text).toBe(body);
    expect(bytes).toEqual(sent);
  });

  test("a model's name is mapped on the way up, and back in every frame", async () => {
    const talk = (await startScene({ models: { fast: "large" } })).converse(api, { stream, model: "fast" });
    const { seen, bytes, text: reply } = await talk.turn(user("Go"), [text("Done C")]);
    expect(seen.url + seen.text).toContain("large");
    expect(seen.url + seen.text).not.toContain("fast");
    expect(stream ? JSON.stringify(api.wire.decode(bytes)) : reply).not.toContain("large");
  });
});

describe.each(APIS)("$name", (api) => {
  const path = api.path({ model: "large", stream: true });

  test.each([true, false])("a stream that stops early (reset: %s) releases its tail, then an error", async (reset) => {
    const scene = await startScene();
    const said = `Use ${(await scene.ticketFor(password())).slice(0, 9)}`;
    const all = api.events([text(said)], (whole) => [whole], "r1");
    const sent = all.slice(0, 1 + all.findIndex((event) => JSON.stringify(event).includes(said)));
    const { bytes } = await scene.send(path, requestOf(api, [user("Go")]), { answer: events(sent, api.wire, reset) });
    const got = api.wire.decode(bytes);
    expect(api.readEvents(got)).toEqual([text(said)]);
    expect(JSON.stringify(got.at(-1))).toContain("coatcheck: ");
  });

  test("a stream with no events at all does not end cleanly", async () => {
    const scene = await startScene();
    const { text: got } = await scene.send(path, requestOf(api, [user("Go")]), { answer: events([], api.wire) });
    expect(got).toContain("coatcheck: ");
  });

  test("the notice is one sentence, and a conversation keeps the setting that it began with", async () => {
    const scene = await startScene({ secrets: { notice: true } }, { lasting: true });
    const [early, late] = [scene.converse(api), scene.converse(api)];
    const { seen } = await early.turn(user("One"), [text("Yes")]);
    expect(seen.text.match(/Be brief\.\\n\\n[^"]+CCK[^"]+"/g)).toHaveLength(1);
    await scene.restart({});
    await early.turn(user("More"), [text("Yes")]);
    expect((await late.turn(user("Two"), [text("Yes")])).seen.text).not.toContain("CCK");
    await scene.restart({ secrets: { notice: true } });
    await late.turn(user("More"), [text("Yes")]);
  });

  test("block mode refuses in the API's own shape, and observe mode only notes", async () => {
    const token = githubToken();
    const blocked = await (await startScene({ secrets: { mode: "block" } })).converse(api).turn(user(token), []);
    const { error, message } = JSON.parse(blocked.text);
    expect(blocked).toMatchObject({ seen: undefined, status: api.name === "Anthropic" ? 403 : 400 });
    expect(error?.message ?? message).toMatch(/^coatcheck: .*secrets allow CCK/);
    expect(blocked.text).not.toContain(token);

    const scene = await startScene({ secrets: { mode: "observe" } });
    expect((await scene.converse(api).turn(user(token), [text("Yes")])).seen.text).toContain(token);
    expect(scene.eventsOf("observed")).toHaveLength(1);
  });
});
