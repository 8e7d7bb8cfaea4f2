import { expect, test } from "vitest";
import { parse } from "yaml";
import type { Setting } from "../../src/server/dashboard/api.js";
import { placeIn } from "../../src/server/dashboard/placement.js";

/** Does what the page tells a person to do. */
function follow(source: string, setting: Setting): string {
  const { how, line, key, text } = placeIn(source, setting);
  const lines = source.split(/\r?\n/);
  if (how === "end") return [...lines, text].join("\n");
  if (how === "below") return lines.toSpliced(line, 0, text).join("\n");
  const after = key ? `${key}"?: *` : "";
  const pattern = new RegExp(how === "inside" ? `(${after}[[{])` : `(${after})[\\w"]*`);
  return lines
    .with(
      line - 1,
      lines[line - 1].replace(pattern, (_, kept) => kept + text),
    )
    .join("\n");
}

const FILES = [
  "",
  "# nothing yet\n",
  "audit: { days: 7 }",
  "  audit:\n    days: 7\n",
  "secrets:\n",
  "secrets: # later\naudit: { days: 7 }\n",
  "secrets:\r\n    mode: observe\r\n",
  "secrets:\n  rules:\n  - name: old\n    pattern: x\n  mode: observe\n",
  "secrets:\n  rules:\n      - { name: old, pattern: x }\n",
  "secrets:\n  rules:\n",
  "secrets:\n  rules: []\n",
  "secrets: {}\n",
  "secrets: { mode: observe, rules: [{ name: old, pattern: x }] }\n",
  '{"audit":{"days":7}}',
  '{\n  "secrets": {\n    "mode": "observe"\n  }\n}',
];

test.each(FILES)("two rules and a mode fit into %j, and nothing else changes", (source) => {
  const rules = [
    { name: "first", pattern: `'a' "b": \\d+ #c$` },
    { name: "null", pattern: "[0-9]{8}" },
  ];
  let text = follow(source, { path: ["secrets", "mode"], value: "hide" });
  for (const value of rules) text = follow(text, { path: ["secrets", "rules"], value, appends: true });
  const before = parse(source) ?? {};
  const all = [...rules.toReversed(), ...(before.secrets?.rules ?? [])];
  expect(parse(text)).toEqual({ ...before, secrets: { mode: "hide", rules: all } });
});

test("a file that is not valid is named as the cause, and is not quoted", () => {
  expect(() => placeIn("a: 1\na: private", { path: ["wall"], value: {} })).toThrow(
    /^coatcheck: [^:]*not valid YAML[^:]*$/,
  );
});
