// `coatcheck secrets add`: hands a secret to an agent's tools without the model seeing it.
import { isUtf8 } from "node:buffer";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { VARIABLE_NAME } from "../config/variable-name.js";
import { type Issued, MIN_KNOWN_LENGTH, recordsOf } from "../core/ledger.js";
import { traitsOf } from "../detect/named.js";
import type { Traits } from "../detect/types.js";
import { CoatcheckError } from "../errors.js";
import type { Engine } from "../exchange/engine.js";
import { ledgerOf } from "../exchange/ledger-admin.js";
import { VALUES_LOG } from "../exchange/memory.js";
import { PLAIN } from "../syntax/origin.js";
import { readTrustedHost } from "../wall/homes.js";
import { localCaller } from "./local-caller.js";
import { print, type RecordOptions, withEngine } from "./record-engine.js";

/** Room for any key or certificate chain. */
const MAX_VALUE_BYTES = 64 << 10;
/** The lines of a paste arrive together; a person's next line does not. */
const PASTE_MS = 100;
const PEM_FRAME = /^-----(?:BEGIN|END) [A-Z\d ]+-----$/;

export interface AddOptions extends RecordOptions {
  home?: string[];
}

const refused = (message: string): CoatcheckError => new CoatcheckError("config", message);

/** Takes all lines of a paste, so that none of them is left for the shell to run. */
function typed(name: string): Promise<string> {
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  process.stderr.write(`Value of ${name} (not shown): `);
  const lines: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  terminal.on("line", (line) => {
    lines.push(line);
    clearTimeout(timer);
    timer = setTimeout(() => {
      lines.push(terminal.line);
      terminal.close();
    }, PASTE_MS);
  });
  return new Promise((resolve) =>
    terminal.on("close", () => {
      process.stderr.write("\n");
      resolve(lines.join("\n"));
    }),
  );
}

async function piped(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_VALUE_BYTES)
      throw refused("the value is over 64 KiB. List its file in secrets.files instead.");
  }
  if (!isUtf8(bytes) || bytes.includes(0))
    throw refused("the value is not UTF-8 text. Convert it, or encode it in base64.");
  return new TextDecoder().decode(bytes);
}

/** Returns the text with a placeholder for each line, since a placeholder never spans one. */
async function store(
  engine: Engine,
  name: string,
  text: string,
  homes: string[] | undefined,
): Promise<[string, Issued[]]> {
  const { id } = await localCaller(engine);
  const ledger = await ledgerOf(engine, id);
  const parts = traitsOf(engine.policy.rules.detector, name, text);
  const issued: Issued[] = [];
  const hand = (value: string, found: Traits | undefined): string => {
    const traits: Traits = { rule: "configured", category: "custom", ...found, name, homes: homes ?? found?.homes };
    const entry = ledger.hand(value, traits);
    ledger.amend(entry, { origin: PLAIN });
    issued.push(entry);
    return entry.placeholder;
  };
  const shown = text.replace(/[^\r\n]+/g, (line) =>
    PEM_FRAME.test(line) || line.trim().length < 2
      ? line
      : hand(line, parts.find(({ value }) => line.includes(value))?.traits),
  );
  // A command may print the password of a URL by itself.
  for (const { value, traits } of parts) if (!ledger.ofValue(value)?.handed) hand(value, traits);
  const writes = [...recordsOf(issued)].map((record) => ({ ...VALUES_LOG, record }));
  await engine.store.append(id, writes);
  return [shown, issued];
}

export async function addSecret(name: string, options: AddOptions): Promise<void> {
  if (!VARIABLE_NAME.test(name))
    throw refused("give only a name, such as DB_PASSWORD. The value is asked for, or read from standard input.");
  const homes = options.home?.map((host) => readTrustedHost(host, "--home"));
  await withEngine(options, async (engine) => {
    const text = (await (process.stdin.isTTY ? typed(name) : piped())).replace(/^[\r\n]+|[\r\n]+$/g, "");
    if (text.trim().length < MIN_KNOWN_LENGTH)
      throw refused(
        `the value is under ${MIN_KNOWN_LENGTH} characters, too short to tell from ordinary text. Nothing was stored.`,
      );
    const [shown, issued] = await store(engine, name, text, homes);
    if (issued.some(({ allowed }) => allowed))
      throw refused(
        'that value was allowed, so it goes up as it is. Erase it with "coatcheck secrets forget", and add it again.',
      );
    await print(shown);
    const [first] = issued;
    const hosts = first && engine.policy.wall.homesOf(first);
    const where = hosts === undefined ? "any host (--home limits that)" : hosts.join(", ") || "no public host";
    console.error(`Paste that into a prompt. The agent's calls may send the value to ${where}.`);
  });
}
