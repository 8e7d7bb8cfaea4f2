import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { traitsOf } from "../../src/detect/named.js";
import { armour, detectorWith, githubToken, mark, randomSource } from "./support.js";

const detector = await detectorWith();
const random = randomSource("detector");
const [token, password] = [githubToken(random), `q7${random.alnum(14)}`];

describe("traits", () => {
  test("a vendor's token keeps its rule and homes, and takes the name that it is assigned to", () => {
    expect(detector.find(`CI_TOKEN=${token}`)).toMatchObject([
      { rule: "github-pat", category: "token", name: "CI_TOKEN", homes: expect.arrayContaining(["github.com"]) },
    ]);
  });

  test("any assignment names a vendor's token", () => {
    for (const text of [`UPSTREAM=${token}`, `{"UPSTREAM": "${token}"}`])
      expect(detector.find(text)).toMatchObject([{ name: "UPSTREAM" }]);
  });

  test.each([
    `postgres://app:${password}@DB.example.org:5432/app`,
    `https://db.example.org/a?password=${password}`,
    `Password=${password};Server=tcp:db.example.org,1433`,
    `host=db.example.org user=app password=${password}`,
    `https://x:${token}@db.example.org/repo.git`,
  ])("the host that a value stands with is a home (%#)", (text) => {
    expect(detector.find(text)[0].homes).toContain("db.example.org");
  });

  test.each([
    ["mongodb://u:§@a.example.org,b.example.org/x", ["a.example.org", "b.example.org"]],
    ["mongodb://u:§@a.example.org:27017,[2001:db8::1]:27018", ["a.example.org", "2001:db8::1"]],
    ["jdbc:postgresql://a.example.org:1,b.example.org:2/x?password=§", ["a.example.org", "b.example.org"]],
    ["host=a.example.org,b.example.org password=§", ["a.example.org", "b.example.org"]],
    ["//npm.example.org/:_authToken=§", ["npm.example.org"]],
    ["machine a.example.org\n  login bob\n  password §", ["a.example.org"]],
    ["Server=a.example.org,1433;Password=§", ["a.example.org"]],
    ["postgres://u:§@${DB_HOST}:5432/x", undefined],
    ["postgres://u:§@$DB_HOST/x", undefined],
    [
      "AccountName=acme;AccountKey=§;EndpointSuffix=core.windows.net",
      ["blob", "dfs", "file", "queue", "table"].map((service) => `acme.${service}.core.windows.net`),
    ],
    ["AccountKey=§;AccountEndpoint=https://a.example.org:443/", ["a.example.org"]],
  ])("the homes of %s", (text, homes) => {
    expect(detector.find(text.replace("§", password)).map((found) => found.homes)).toEqual([homes]);
  });

  test("a URL's password is named for the variable that holds the URL", () => {
    expect(detector.find(`DATABASE_URL="postgres://app:${password}@db/app"`)).toMatchObject([{ name: "DATABASE_URL" }]);
  });

  test("the halves of a credential share their homes, and a neighbour keeps to itself", () => {
    const [id, secret] = [`${"AKIA"}${random.from("QZXJ234567", 16)}`, `Z${random.alnum(39)}`];
    const aws = expect.arrayContaining(["amazonaws.com"]);
    for (const text of [`deploy,${id},${secret}`, `id = ${id}\nsecret = ${secret}`, `AWS_SECRET_ACCESS_KEY=${secret}`])
      expect(detector.find(text).at(-1)).toMatchObject({ start: text.length - 40, homes: aws });
    expect(detector.find(`ID=${id}\nDB_PASSWORD=${secret}`)[1].homes).toBeUndefined();
  });

  test("a URL elsewhere on the line is no home", () => {
    expect(detector.find(`see https://example.org/docs password=${password}`)[0].homes).toBeUndefined();
  });
});

describe("members", () => {
  test("a telling name marks its value", () => {
    for (const name of ["password", "clientSecret", "x-api-key", "Authorization"]) {
      expect(detector.marks(name)).toBe(true);
      expect(detector.find(password, name)).toMatchObject([{ start: 0, end: password.length, name }]);
    }
    expect(mark(`Bearer ${password}`, detector.find(`Bearer ${password}`, "Authorization"))).toBe(
      `Bearer «${password}»`,
    );
    expect(detector.find("The user's password.", "password")).toEqual([]);
  });

  test("the members of the providers' own APIs mark nothing", () => {
    for (const name of [
      "max_tokens",
      "budget_tokens",
      "page_token",
      "key",
      "id",
      "signature",
      "prompt_cache_key",
      "session_id",
      "text",
    ]) {
      expect(detector.marks(name), name).toBe(false);
      expect(detector.find(random.alnum(32), name)).toEqual([]);
    }
  });
});

describe("configuration", () => {
  test("a rule hides its match, or its group named secret, line by line", async () => {
    const rules = [
      { name: "ticket", pattern: "ACME-[0-9]{4}" },
      { name: "note", pattern: "(?s)<n>(?P<secret>.*?)</n>" },
    ];
    const text = "😀 ACME-2046 <n>one\r\ntwo</n>";
    const found = (await detectorWith({ rules })).find(text);
    expect(mark(text, found)).toBe("😀 «ACME-2046» <n>«one»\r\n«two»</n>");
    expect(found[0]).toMatchObject({ rule: "ticket", category: "custom" });
  });

  test("a rule that ends in $ matches before CRLF", async () => {
    const text = "door 2046\r\ndoor 2047\r\n";
    const found = (await detectorWith({ rules: [{ name: "door", pattern: "[0-9]+$" }] })).find(text);
    expect(mark(text, found)).toBe("door «2046»\r\ndoor «2047»\r\n");
  });

  test("a pattern that would backtrack for ever does not", async () => {
    expect((await detectorWith({ rules: [{ name: "slow", pattern: "(a+)+b" }] })).find("a".repeat(5000))).toEqual([]);
  });

  test.each(["private(", "private(?=x)", "(private)*"])(
    "the pattern %s is refused without being quoted",
    async (pattern) => {
      const error = await detectorWith({ rules: [{ name: "mine", pattern }] }).catch((thrown) => thrown);
      expect(error.message).toContain('"mine"');
      expect(error.message).not.toContain("private");
    },
  );

  test("a rule that is switched off finds nothing, and an unknown id is an error", async () => {
    const partial = await detectorWith({ disable: ["github-pat", "connection-password"] });
    expect(partial.find(`${token} redis://:${password}@cache`)).toEqual([]);
    await expect(detectorWith({ disable: ["jwt", password] })).rejects.toThrow(/entry 2 of secrets.disable/);
  });

  test("an allowed value passes, with what is inside it, but not a longer one", async () => {
    const url = `redis://:${password}@cache`;
    const lenient = await detectorWith({ allow: [token, url] });
    expect(lenient.find(`TOKEN=${token} ${url} TOKEN=${token};`)).toEqual([]);
    expect(lenient.find(`TOKEN=${token}x password=${password}`)).toHaveLength(2);
  });
});

describe("personal data", () => {
  const CASES = {
    email:
      "to «ann.lee+x@mail.acme.dev», \\n«bö@acme.de». Not ann@example.com, logo@2x.png, git@acme.dev:x or pkg@1.2.3",
    phone:
      "«+44 20 7946 0958» 12 times, «(202) 555-0143», Tel: «030 123456789». Not 2031-01-02, 1700000000 or +1 000 000 0000",
    card: "«4111 1111 1111 1111» 123 and «378282246310005». Not 4111 1111 1111 1112 or 0.4111111111111111",
    iban: "«DE89 3704 0044 0532 0130 00» EUR, «GB82WEST12345698765432». Not DE88370400440532013000",
    ip: "«8.8.4.4»:53, «2606:4700::1111». Not 10.0.0.1, 127.0.0.1, 1.2.3.400, version 1.2.3.4 or 2031:01:02",
    "national-id":
      "«078-05-1120», «AB 12 34 56 C», «111.444.777-35», «12345678Z», SIN «046 454 286». Not 000-12-3456, 12345678A or 046454286",
  };

  test.each(Object.entries(CASES))("%s is hidden only when asked for", async (kind, marked) => {
    const text = marked.replace(/[«»]/g, "");
    const found = (await detectorWith({ personal: [kind] })).find(text);
    expect(mark(text, found)).toBe(marked);
    for (const finding of found) expect(finding).toMatchObject({ rule: kind, category: "personal" });
    expect(detector.find(text)).toEqual([]);
  });

  test("a member's name is a label, and a URL's password is not an address", async () => {
    const personal = await detectorWith({ personal: ["phone", "email"] });
    expect(personal.marks("phone_number")).toBe(true);
    expect(personal.find("030 123456789", "phone_number")).toHaveLength(1);
    const url = `redis://ann:${password}@cache.acme.dev`;
    expect(mark(url, personal.find(url))).toBe(`redis://ann:«${password}»@cache.acme.dev`);
  });
});

describe("variables", () => {
  const values = (name: string, value: string, force = false) =>
    traitsOf(detector, name, value, { force }).map((part) => part.value);

  test("only the secret parts count", () => {
    const lines = [random.alnum(64), random.alnum(64)];
    expect(values("PATH", "/usr/bin:/bin")).toEqual([]);
    expect(values("PWD", "/srv/App2")).toEqual([]);
    expect(values("PORT", "8080")).toEqual([]);
    expect(values("DATABASE_URL", `postgres://app:${password}@db/app`, true)).toEqual([password]);
    expect(values("MAPS_KEY", lines[0])).toEqual([lines[0]]);
    expect(values("TLS", armour("PRIVATE KEY", lines).join("\n"))).toEqual(lines);
    expect(traitsOf(detector, "CI", token)).toMatchObject([{ traits: { rule: "github-pat", name: "CI" } }]);
  });

  test("a variable that the user named is secret anyway", () => {
    expect(values("CODENAME", "blue heron\r\nsecond line", true)).toEqual(["blue heron", "second line"]);
  });
});

describe("any text", () => {
  const [begin, end] = armour("PRIVATE KEY", []);
  const PIECES = [
    ...[
      "password",
      "token",
      "Cookie: ",
      "Bearer ",
      "a://u:",
      "@h",
      " -p",
      "mysql",
      "auth(",
      "kind: Secret",
      "data:",
      "name: ",
      "value: ",
    ],
    ...[
      "=",
      ": ",
      ",",
      "|",
      ";",
      '"',
      "'",
      "\\",
      "\\n",
      "\\r",
      '\\"',
      "%3D",
      "%0A",
      "\n",
      "\r",
      "\r\n",
      "  ",
      "<",
      ">",
      "</",
      "${",
      "}",
      "é",
      "\ud83d",
    ],
    ...[begin, end, token, password, random.alnum(64), Buffer.from(`password=${password}`).toString("base64")],
  ];

  test("findings are in order, apart, not empty and on one line", () => {
    fc.assert(
      fc.property(
        fc.array(fc.constantFrom(...PIECES), { maxLength: 30, size: "max" }),
        fc.constantFrom(undefined, "password", "cookie"),
        (pieces, member) => {
          const text = pieces.join("");
          let last = 0;
          for (const { start, end } of detector.find(text, member)) {
            expect(start >= last && start < end && end <= text.length).toBe(true);
            expect(text.slice(start, end)).not.toMatch(/[\r\n]/);
            last = end;
          }
        },
      ),
      { seed: 4, numRuns: 3000 },
    );
  });

  // At this size, work that grew with the square of the length would not end.
  test.each([
    "a",
    '"',
    "\\",
    "password=",
    "pwd1234 ",
    "auth(",
    "\x1b[ma",
    `${begin}\n`,
    `${end}\n`,
    "a://b:",
    "eyJa1-",
    "密码",
    "Abcde12!",
    "a,token\nb,a1B2c3D4e5F6\n",
  ])("a secret is found after a megabyte of %j", (unit) => {
    const text = `${unit.repeat(2 ** 20 / unit.length)}\n${token}`;
    expect(detector.find(text).at(-1)).toMatchObject({ start: text.length - token.length, end: text.length });
  });
});
