import { expect, test } from "vitest";
import { parseUpstreamUrl } from "../../src/config/upstream-url.js";

test("an upstream may have a port and a path", () => {
  expect(parseUpstreamUrl("http://127.0.0.1:8080/v1")?.pathname).toBe("/v1");
});

test.each(["a.test", "ftp://a.test", "https://me@a.test", "https://a.test/?a=1", "https://a.test?", "https://a.test#"])(
  "%s is no upstream",
  (text) => expect(parseUpstreamUrl(text)).toBeUndefined(),
);
