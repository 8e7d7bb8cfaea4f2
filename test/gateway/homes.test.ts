// What later text may add to what is known of a secret, and what counts as a true copy of its placeholder.
import { describe, expect, test } from "vitest";
import { call, FORMS, user } from "../support/apis/index.js";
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
