import { generateKeyPairSync } from "node:crypto";
import { describe, expect, test } from "vitest";
import { armour, detectorWith, mark, randomSource } from "./support.js";

const detector = await detectorWith();
const random = randomSource("keys");
const bodyOf = (size: number) =>
  random
    .bytes(size)
    .toString("base64")
    .match(/.{1,64}/g) as string[];
const marked = (lines: string[]) => lines.map((line) => `«${line}»`);
const json = (text: string) => JSON.stringify(text);

function expectHidden(expected: string) {
  const text = expected.replace(/[«»]/g, "");
  const found = detector.find(text);
  expect(mark(text, found)).toBe(expected);
  for (const { category } of found) expect(category).toBe("private-key");
}

const LAYOUTS: Record<string, (lines: string[]) => string> = {
  plain: (lines) => lines.join("\n"),
  CRLF: (lines) => lines.join("\r\n"),
  "in .env": (lines) => `SIGNING_KEY="${lines.join("\n")}"\nPORT=1`,
  "in YAML": (lines) => `private_key: |\n${lines.map((line) => `    ${line}\n`).join("")}port: 1`,
  numbered: (lines) => lines.map((line, index) => `  ${998 + index}\t${line}`).join("\n"),
  "from grep": (lines) =>
    lines.map((line, index) => `deploy/certs/production/server.pem:${index + 1}:${line}`).join("\n"),
  "added in a diff": (lines) => lines.map((line) => `+${line}`).join("\n"),
  "removed in a diff": (lines) => lines.map((line) => `-${line}`).join("\n"),
  "commented out": (lines) => lines.map((line) => `# ${line}`).join("\n"),
  "in a log": (lines) => lines.map((line) => `2031-01-02T03:04:05Z INFO ${line}`).join("\n"),
  "joined by spaces": (lines) => lines.join(" "),
  "joined in source": (lines) => lines.map((line) => `  "${line}\\n" +`).join("\n"),
  "in JSON": (lines) => `{"private_key": ${json(lines.join("\n"))}}`,
  "in JSON with escaped slashes": (lines) => json(lines.join("\n")).replaceAll("/", "\\/"),
  "in JSON three times": (lines) => json(json(json(lines.join("\r\n")))),
  "in XML": (lines) => `<key>${lines.join("&#10;")}</key>`,
};

describe.each(Object.entries(LAYOUTS))("a key %s", (_, layout) => {
  // The sizes give last lines of 64, 4 and 8 characters, with and without padding.
  const keys = [192, 193, 195, 197, 230].map((size) => armour("PRIVATE KEY", marked(bodyOf(size))));
  test("has each line hidden, and nothing else", () => {
    for (const lines of keys) expectHidden(layout(lines));
  });
  test("is found without its beginning", () => {
    for (const lines of keys) expectHidden(layout(lines.slice(2)));
  });
  test("is found without its end", () => {
    for (const lines of keys) expectHidden(layout(lines.slice(0, 3)));
  });
});

test("armour headers stay, and a PGP checksum goes", () => {
  expectHidden(
    armour("RSA PRIVATE KEY", [
      "Proc-Type: 4,ENCRYPTED",
      `DEK-Info: AES-128-CBC,${random.from("0123456789ABCDEF", 32)}`,
      "",
      ...marked(bodyOf(200)),
    ]).join("\n"),
  );
  expectHidden(armour("PGP PRIVATE KEY BLOCK", ["Version: 2", "", ...marked([...bodyOf(200), "=a1B2"])]).join("\n"));
});

test("a line that was cut short is hidden too", () => {
  const [begin, first, second] = armour("EC PRIVATE KEY", bodyOf(200));
  expectHidden(`${begin}\n«${first}»\n«${second.slice(0, 30)}»... (truncated)`);
});

test("a key on one line is one finding, however long", () => {
  expectHidden(armour("PRIVATE KEY", marked([random.bytes(9000).toString("base64")])).join(""));
});

test("PuTTY's private lines are hidden, and its public ones stay", () => {
  expectHidden(
    ["Public-Lines: 2", ...bodyOf(80), "Private-Lines: 2", ...marked(bodyOf(80)), "Private-MAC: 0"].join("\n"),
  );
});

test("a key without markers is known by how it starts", () => {
  const pairs = [
    generateKeyPairSync("rsa", { modulusLength: 2048 }),
    generateKeyPairSync("ec", { namedCurve: "P-256" }),
    generateKeyPairSync("ec", { namedCurve: "P-384" }),
    generateKeyPairSync("ec", { namedCurve: "P-521" }),
    generateKeyPairSync("ed25519"),
  ];
  for (const { privateKey, publicKey } of pairs) {
    const own = { rsa: ["pkcs1"], ec: ["sec1"] }[privateKey.asymmetricKeyType as string] ?? [];
    for (const type of ["pkcs8", ...own] as "pkcs8"[])
      expectHidden(`blob «${privateKey.export({ format: "der", type }).toString("base64")}»`);
    expectHidden(publicKey.export({ format: "pem", type: "spki" }) as string);
  }
});

test("certificates beside a key stay, and so do markers in source code", () => {
  const certificate = armour("CERTIFICATE", bodyOf(300));
  const key = armour("PRIVATE KEY", marked(bodyOf(100)));
  expectHidden([...certificate, ...key, ...certificate].join("\n"));
  expectHidden([...certificate, ...key.slice(1)].join("\n"));
  expectHidden([...key.slice(0, 3), ...certificate].join("\n"));
  expectHidden(
    `const head = "${key[0]}";\nconst body = readTheConfiguredKeyFromDisk(path);\nconst tail = "${key.at(-1)}";`,
  );
});
