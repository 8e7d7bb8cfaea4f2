// Each landed value is read back by a real shell or parser. Values are made of characters that name no program, so a
// wrong quote runs nothing.
import { parseEnv } from "node:util";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { parse as parseToml } from "smol-toml";
import { describe, expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { originAt } from "../../src/syntax/origin.js";
import { command, file, land, output, Stopped } from "./fixtures.js";

const RUNS = Number(process.env.LANDING_RUNS ?? 40);
const SEED = Number(process.env.LANDING_SEED ?? 14);

const fragment = fc.constantFrom(
  ..."$'\"\\`&#%!*?;:,=+-@~^|<(){}[]/ é",
  "\\n",
  "${",
  "$(",
  ": ",
  " #",
  "''",
  "]]>",
  "%41",
  "Zq",
  "7",
  "Kx9",
);
const values = fc.array(fragment, { minLength: 1, maxLength: 7 }).map((parts) => parts.join(""));
const sample = (arbitrary, numRuns = RUNS) => fc.sample(arbitrary, { seed: SEED, numRuns });

// How a model would quote a text that holds the placeholder.
const single = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const double = (text) => `"${text.replace(/["\\$`]/g, "\\$&")}"`;
const bare = (text) => text.replace(/[^\w§\n]/g, "\\$&").replaceAll("\n", "'\n'");
const ansi = (text) => `$'${text.replace(/['\\]/g, "\\$&").replaceAll("\n", "\\n")}'`;

/** Commands that print the value, and nothing else. */
const PRINTS = [
  "printf %s §",
  "printf %s '§'",
  'printf %s "§"',
  'printf %s "${UNSET:-§}"',
  'printf %s "$(printf %s ${UNSET:-"§"})"',
  'V=§; printf %s "$V"',
  'V=${UNSET:-§}; printf %s "$V"',
  "printf -- '§'",
  'printf %b "§"',
  "echo X | sed 's/X/§/' | tr -d '\\n'",
  "echo X | sed -E \"s|X|§|\" | tr -d '\\n'",
  "printf %s 'a§z' | sed 's/a§z/§/'",
  "printf %s 'a§z' | sed -E 's#a§z#§#'",
  "echo 'a' | awk -v v='§' '{ printf \"%s\", v }'",
  "cat <<EOF | tr -d '\\n'\n§\nEOF",
  "cat <<'EOF' | tr -d '\\n'\n§\nEOF",
  'echo V=§ > a.sh; . ./a.sh; printf %s "$V"',
  'printf \'%s="%s"\\n\' V § | tee b.sh >/dev/null; . ./b.sh; printf %s "$V"',
  'echo V=0 > c.sh; sed -i "s/^V=.*/V=\'§\'/" c.sh; . ./c.sh; printf %s "$V"',
  "{ echo '# a'; echo \"V='§'\"; } > d.sh; . ./d.sh; printf %s \"$V\"",
  'if true; then printf %s "§"; fi',
  "case a in a) printf %s '§';; esac",
];

/** Each runs a script and prints what it prints. `n` keeps delimiters and files apart. */
const NESTINGS = [
  (script) => `bash -c ${single(script)}`,
  (script) => `dash -c ${double(script)}`,
  (script) => `env A=1 bash --norc -c ${bare(script)}`,
  (script) => `eval ${single(script)}`,
  (script) => `bash -c ${single(`bash -c ${ansi(script)}`)}`,
  (script) => `bash -c ${single(`bash <<< ${double(script)}`)}`,
  (script) => `printf %s "$(${script}\n)"`,
  (script) => `V=\`${script.replace(/[\\`]/g, "\\$&")}\n\`; printf %s "$V"`,
  (script, n) => `bash <<'END${n}'\n${script}\nEND${n}`,
  (script, n) => `dash <<END${n}\n${script.replace(/[\\$`]/g, "\\$&")}\nEND${n}`,
  (script, n) => `cat > s${n}.sh <<'END${n}'\n${script}\nEND${n}\nbash s${n}.sh`,
  (script) => `printf '%s\\n' ${single(script)} | bash`,
];

describe("shells", () => {
  const run = (scripts) =>
    output("bash", ["--norc", "all"], { all: scripts.map((script) => `(${script}\n); printf '\\0'\n`).join("") })
      .split("\0")
      .slice(0, -1);

  test.each(PRINTS)("%j", (template) => {
    const all = sample(values, RUNS / 2).map((value) => `K${value}`);
    expect(run(all.map((value) => command(template, value)))).toEqual(all);
  });

  test("at any depth", () => {
    const nested = fc.tuple(
      fc.constantFrom(...PRINTS),
      fc.array(fc.constantFrom(...NESTINGS), { minLength: 1, maxLength: 3 }),
      values,
    );
    const cases = sample(nested, 3 * RUNS).map(([print, nestings, value]) => ({
      template: nestings.reduce((script, nest, n) => nest(script, n), print),
      value: `K${value}`,
    }));
    const printed = run(cases.map(({ template, value }) => command(template, value)));
    expect(cases.map(({ template }, i) => ({ template, value: printed[i] }))).toEqual(cases);
  }, 120_000);

  test("inline code, and JSON in a word", () => {
    const templates = [
      "node -e 'process.stdout.write(`§`)'",
      'node -e "process.stdout.write(JSON.parse(process.argv[1]).a)" \'{"a":"§"}\'',
      "python3 -c \"print('§', end='')\"",
      "python3 - <<EOF\nimport os\nos.system(\"printf %s '§'\")\nEOF",
    ];
    const all = sample(values, templates.length).map((value) => `K$'"\\${value}`);
    expect(run(templates.map((template, i) => command(template, all[i])))).toEqual(all);
  }, 120_000);
});

const url = (text) => new URL(text);
const javascript = (text) => runInNewContext(text);

/** A file's name, its text, how the value is read from it, and whether it may be unable to hold one. */
const FILES = [
  ["a.json", '{"a": "§"}', (text) => JSON.parse(text).a],
  ["a.json", '{"a": "{\\"b\\": \\"§\\"}"}', (text) => JSON.parse(JSON.parse(text).a).b],
  ["a.json", '{"a": "mysql://u:§@h/d"}', (text) => decodeURIComponent(url(JSON.parse(text).a).password)],
  ["a.yaml", "a: §\nb: 1\n", (text) => parseYaml(text).a],
  ["a.yaml", "a: § # b\r\n", (text) => parseYaml(text).a],
  ["a.yaml", "a: '§'\n", (text) => parseYaml(text).a],
  ["a.yaml", 'a: "§"\n', (text) => parseYaml(text).a],
  ["a.yaml", "a: {b: [§, 1]}\n", (text) => parseYaml(text).a.b[0]],
  ["a.yaml", 'a:\n  - it\'s "\\"=§!\n', (text) => parseYaml(text).a[0].slice(9, -1)],
  ["a.yaml", "a: |\n  b=§.\n", (text) => parseYaml(text).a.slice(2, -2)],
  ["a.yaml", "a: http://h/?x=§&y=1\n", (text) => url(parseYaml(text).a).searchParams.get("x")],
  ["a.toml", 'a = "§"\n', (text) => parseToml(text).a],
  ["a.toml", "a = 'C:\\§'\n", (text) => parseToml(text).a.slice(3)],
  ["a.toml", "[t]\na = '''§'''\n", (text) => parseToml(text).t.a],
  ["a.js", "/'/.test(''); '§'", javascript],
  ["a.ts", '// it\'s\n"§"', javascript],
  ["a.js", "`${'§'}`", javascript],
  ["a.js", "`${1}§{`.slice(1, -1)", javascript],
  ["a.js", "String.raw`§`", javascript],
];

test.each(FILES)("%s: %j", (path, template, read) => {
  for (const value of sample(values, 5 * RUNS)) expect(read(file(path, template, value))).toBe(value);
});

test("a value that was read from one kind of file means the same in any other", () => {
  const pairs = fc.tuple(
    fc.constantFrom(...FILES.filter(([, text]) => !/\||raw|\$\{/.test(text))),
    fc.constantFrom(...FILES),
    values,
  );
  for (const [[path, template], [otherPath, other, read], value] of sample(pairs, 20 * RUNS)) {
    const text = file(path, template, `Aa${value}Zz`);
    const [start, end] = [text.indexOf("Aa"), text.lastIndexOf("Zz") + 2];
    const held = { value: text.slice(start, end), origin: originAt(text, start, end, path) };
    expect([text, read(file(otherPath, other, held))]).toEqual([text, `Aa${value}Zz`]);
  }
});

test.each(["A=§\n", "A='§'\n", 'export A="§" # a\n'])(
  "a shell and Node read the same from %j, or it is stopped",
  (template) => {
    const landed = sample(values, 3 * RUNS).flatMap((value) => {
      try {
        return [{ value, text: file(".env", template, value) }];
      } catch (error) {
        if (!(error instanceof Stopped)) throw error;
        expect(value).toMatch(/'/);
        return [];
      }
    });
    const all = landed.map(({ value }) => value);
    expect(landed.map(({ text }) => parseEnv(text).A)).toEqual(all);
    const script = landed.map(({ text }) => `${text}printf '%s\\0' "$A"\n`).join("");
    expect(output("dash", ["all"], { all: script }).split("\0").slice(0, -1)).toEqual(all);
  },
);

test("Python, SQL and XML, as Python reads them", () => {
  const places = [
    ...["'§'", '"§"', '"""§"""', 'r"§"', "f'{1}§'[1:]", "rf'§'"].map((template) => ["a.py", template, "eval(t)"]),
    ["a.sql", "-- it's\nselect '§';", "db.execute(t).fetchone()[0]"],
    ["a.py", "db.execute(\"select '§'\").fetchone()[0]", "eval(t)"],
    ["a.xml", "<a>§</a>", "xml(t).text"],
    ["a.xml", "<a><![CDATA[§]]></a>", "xml(t).text"],
    ["a.xml", "<?xml version='1.0'?><!-- it's --><a b='§'/>", "xml(t).get('b')"],
    ["a.xml", '<a c=">" b="§"/>', "xml(t).get('b')"],
  ];
  const cases = places.flatMap(([path, template, read]) =>
    sample(values).map((value) => ({ value, text: file(path, template, value), read })),
  );
  const script = `import json, sqlite3
from xml.etree.ElementTree import fromstring as xml
db = sqlite3.connect(":memory:")
print(json.dumps([eval(c["read"], {**globals(), "t": c["text"]}) for c in json.load(open("cases"))]))`;
  const read = JSON.parse(output("python3", ["-c", script], { cases: JSON.stringify(cases) }));
  expect(cases.map((each, i) => ({ ...each, value: read[i] }))).toEqual(cases);
}, 120_000);

test.each([
  "tools.exec_command({ cmd: 'printf %s \"§\"' })",
  "const pw = '§'; tools.exec_command({ cmd: `printf %s '${pw}'` })",
  "const cmd = 'printf %s ' + \"§\"; tools.exec_command({ cmd })",
  "tools.exec_command({ cmd: ['true', 'printf %s §'].join('\\n') })",
  "for (const cmd of ['printf %s §']) tools.exec_command({ cmd })",
  "const quote = (s) => `'${s.replaceAll(\"'\", \"'\\\\''\")}'`; tools.exec_command({ cmd: 'printf %s ' + quote('§') })",
  'tools.exec_command({ cmd: String.raw`printf %s "§"` })',
])("code mode: %s", (input) => {
  const all = sample(values, RUNS / 2).map((value) => `K${value}`);
  const commands = all.map((value) => {
    let got;
    runInNewContext(land({ name: "exec", input, form: "script" }, value), {
      tools: { exec_command: ({ cmd }) => (got = cmd) },
    });
    return `${got}; printf '\\0'\n`;
  });
  expect(
    output("bash", ["all"], { all: commands.join("") })
      .split("\0")
      .slice(0, -1),
  ).toEqual(all);
});
