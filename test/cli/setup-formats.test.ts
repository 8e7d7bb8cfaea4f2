import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { FORMATS } from "../../src/cli/setup/formats/index.js";

const ENV = ["env", "URL"];
const OWN = ["model_providers", "own", "base_url"];

/** A text, a path, and the text with "u" there. Taking that value out again must leave the comments. */
test.each([
  ["json", "", ENV, '{\n  "env": {\n    "URL": "u"\n  }\n}\n'],
  ["json", "// only this\n", ["a"], '// only this\n{\n  "a": "u"\n}\n'],
  ["json", '{"a":1}', ENV, '{"a":1, "env": {"URL":"u"}}'],
  [
    "json",
    '{\r\n\t"a": 1 // one, two\r\n}',
    ENV,
    '{\r\n\t"a": 1, // one, two\r\n\t"env": {\r\n\t\t"URL": "u"\r\n\t}\r\n}',
  ],
  ["json", '{\n  "a": [1,2], /* x */\n}', ["b"], '{\n  "a": [1,2], /* x */\n  "b": "u",\n}'],
  ["json", "{\n  // nothing yet\n}", ["b"], '{\n  // nothing yet\n  "b": "u"\n}'],
  ["json", '{"env":{"URL":"a"},"env":{"URL":"b"}}', ENV, '{"env":{"URL":"a"},"env":{"URL":"u"}}'],
  ["json", '{"env": null}', ENV, '{"env": {"URL":"u"}}'],
  ["json", '{"list":[{"id":1},{"id":2}]}', ["list", 1, "URL"], '{"list":[{"id":1},{"id":2, "URL": "u"}]}'],
  ["yaml", "# mine", ENV, "# mine\nenv:\n  URL: u\n"],
  ["yaml", "---\n", ENV, "---\nenv:\n  URL: u\n"],
  ["yaml", "{}\n", ENV, '{"env": {"URL":"u"}}\n'],
  ["yaml", "env:\n# gone\nb: 1\n", ENV, "env:\n  URL: u\n# gone\nb: 1\n"],
  [
    "yaml",
    "env:\r\n    A: 1 # one\r\n\r\n# next\r\nb: 2",
    ENV,
    "env:\r\n    A: 1 # one\r\n    URL: u\r\n\r\n# next\r\nb: 2",
  ],
  ["yaml", "env:\n  URL: 'old' # mine\n", ENV, 'env:\n  URL: "u" # mine\n'],
  ["yaml", "env:\n  URL:\n", ENV, 'env:\n  URL: "u"\n'],
  ["yaml", "list:\n- id: |\n    a\n- id: b\n", ["list", 0, "URL"], "list:\n- id: |\n    a\n  URL: u\n- id: b\n"],
  ["yaml", "list:\n  - a # first\n", ["list", 1], "list:\n  - a # first\n  - u\n"],
  ["yaml", "list: [a]\n", ["list", 1], 'list: [a, "u"]\n'],
  ["yaml", "d: &d\n  x: 1\nenv:\n  <<: *d\n", ENV, "d: &d\n  x: 1\nenv:\n  <<: *d\n  URL: u\n"],
  ["toml", "#:schema s\n[t]\nurl = 'a'\n", ["url"], "#:schema s\nurl = \"u\"\n[t]\nurl = 'a'\n"],
  ["toml", "# url = 'a'\nurl = 'a' # mine\n", ["url"], "# url = 'a'\nurl = \"u\" # mine\n"],
  [
    "toml",
    '[model_providers.own] # x\r\nname = "n"\r\n',
    OWN,
    '[model_providers.own] # x\r\nbase_url = "u"\r\nname = "n"\r\n',
  ],
  [
    "toml",
    '[model_providers]\nown = { name = "n" }\n',
    OWN,
    '[model_providers]\nown = { base_url = "u", name = "n" }\n',
  ],
  [
    "toml",
    'model_providers.own.name = "n"\n',
    OWN,
    'model_providers.own.base_url = "u"\nmodel_providers.own.name = "n"\n',
  ],
  ["toml", "a = 1", OWN, 'a = 1\n[model_providers.own]\nbase_url = "u"\n'],
  ["toml", 'note = """\nurl = "a"\n"""\nurl = "a"\n', ["url"], 'note = """\nurl = "a"\n"""\nurl = "u"\n'],
] as const)("%s: %j gets %j", (name, text, path, expected) => {
  const { get, set } = FORMATS[name];
  expect(set(text, path, "u", "file")).toBe(expected);
  if (get(text, path, "file") !== undefined) return;
  const without = set(expected, path, undefined, "file");
  expect(get(without, path, "file")).toBeUndefined();
  const comments = (it) => it.match(/(?:\/\/|\/\*|#).*/g);
  expect(comments(without)).toEqual(comments(text));
});

test.each([
  ["json", '{"env": "text"}'],
  ["json", '{"env": [1]}'],
  ["yaml", "env: &e\n  A: 1\nother: *e\n"],
  ["toml", "env = 1\n"],
] as const)("%s: %j is left alone, since the edit would change something else", (name, text) => {
  expect(FORMATS[name].set(text, ENV, "u", "file")).toBeUndefined();
});

test("whatever else a file holds, a value that is added and taken out again leaves it as it was", () => {
  const others = fc.dictionary(fc.stringMatching(/^[a-d]{1,3}$/), fc.jsonValue({ maxDepth: 2 }), { minKeys: 1 });
  const writers = [
    ["json", (it) => JSON.stringify(it)],
    ["json", (it) => JSON.stringify(it, null, "\t")],
    ["yaml", (it) => stringify(it)],
  ] as const;
  fc.assert(
    fc.property(others, others, fc.constantFrom(...writers), (top, env, [name, write]) => {
      const text = write({ env, ...top });
      const { get, set } = FORMATS[name];
      const added = set(text, ENV, "u", "file");
      expect(get(added, ENV, "file")).toBe("u");
      expect(set(added, ENV, undefined, "file")).toBe(text);
    }),
    { seed: 1, numRuns: 300 },
  );
});
