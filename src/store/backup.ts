// Backup and restore, of any kind of store, while gateways use it. A backup is JSON lines: the store's header, its
// records as they are sealed, and a last line with a checksum of the others.
import { createHash, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, existsSync, rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { printable } from "../config/file.js";
import { CoatcheckError, codeOf } from "../errors.js";
import { type Backend, type JournalName, journalPlace, keyPlace } from "./backend.js";
import { belongsTo, readHeader, unwrap } from "./header.js";
import { abandonLostStore, LostStore, noteStoreMade } from "./lost.js";
import { openBackend, type StoreOptions, sourceFor } from "./open.js";
import { movePrivate } from "./private-file.js";
import { tooNew } from "./problems.js";
import { unlock } from "./root-key.js";
import { JOURNALS, journalEntries, opens, rewriteLog, type Vault, vaultOf, wholeLog, withVault } from "./vault.js";

const FORMAT = "coatcheck-backup";
const VERSION = 1;

/** The records of one log follow each other. */
type Entry = { sealed: string } & ({ log: string } | { key: string } | { journal: JournalName });
type Line = Entry | { format: string; version: number; header: string } | { sha256: string };

/** How many records were copied. */
export interface Copied {
  records: number;
  /** Those that were left out because they do not open. */
  damaged: number;
}

const placeOf = (entry: Entry): string =>
  "log" in entry ? entry.log : "key" in entry ? keyPlace(entry.key) : journalPlace(entry.journal);

async function* entriesOf(vault: Vault): AsyncGenerator<Entry> {
  for (const journal of JOURNALS)
    for await (const { sealed } of journalEntries(vault, journal)) yield { journal, sealed: sealed.toString("base64") };
  for (const [key, sealed] of await vault.data.keys.all()) yield { key, sealed: sealed.toString("base64") };
  // Values are copied last, so that every placeholder in a pin has its value, whatever is written meanwhile.
  for (const kind of ["pins", "values"] as const)
    for (const log of await vault.data.logs(kind))
      for (const sealed of (await wholeLog(vault, log)).records) yield { log, sealed: sealed.toString("base64") };
}

/** The file appears only when it is whole. */
export function backUp(options: StoreOptions, path: string): Promise<Copied> {
  if (existsSync(path)) throw new CoatcheckError("config", `${printable(path)} exists. Name a file that does not.`);
  return withVault(options, async (vault) => {
    const copied = { records: 0, damaged: 0 };
    const checksum = createHash("sha256");
    function summed(line: Line): string {
      const text = JSON.stringify(line);
      checksum.update(text);
      return `${text}\n`;
    }
    async function* lines(): AsyncGenerator<string> {
      yield summed({ format: FORMAT, version: VERSION, header: vault.header });
      for await (const entry of entriesOf(vault)) {
        const isSound = opens(vault, placeOf(entry), Buffer.from(entry.sealed, "base64"));
        copied[isSound ? "records" : "damaged"]++;
        if (isSound) yield summed(entry);
      }
      yield `${JSON.stringify({ sha256: checksum.digest("hex") })}\n`;
    }
    const draft = `${path}.${randomUUID()}.tmp`;
    try {
      await pipeline(lines, createWriteStream(draft, { mode: 0o600, flags: "wx", flush: true }));
      movePrivate(draft, path);
    } catch (error) {
      if (existsSync(draft)) rmSync(draft);
      if (error instanceof CoatcheckError) throw error;
      throw new CoatcheckError(
        "config",
        `cannot write ${printable(path)} (${codeOf(error)}). Check its folder and disk.`,
      );
    }
    return copied;
  });
}

/** Throws at the end, unless the file was whole. */
async function* linesOf(path: string): AsyncGenerator<Line> {
  const checksum = createHash("sha256");
  const input = createReadStream(path);
  try {
    for await (const written of createInterface({ input, crlfDelay: Infinity })) {
      const text = written.trim();
      const line = JSON.parse(text) as Line;
      if ("sha256" in line) {
        if (line.sha256 === checksum.digest("hex")) return;
        break;
      }
      checksum.update(text);
      yield line;
    }
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof TypeError))
      throw new CoatcheckError("config", `cannot read ${printable(path)} (${codeOf(error)}). Check its path.`);
  } finally {
    input.destroy();
  }
  throw new CoatcheckError(
    "config",
    `${printable(path)} is not a whole backup, so nothing was restored. Give a file that "coatcheck store backup" wrote.`,
  );
}

async function headerOf(path: string): Promise<string> {
  let header = "";
  for await (const line of linesOf(path)) {
    if ("format" in line && line.version > VERSION) throw tooNew();
    if ("format" in line) header = line.header;
  }
  return header;
}

/** Gives an empty store the backup's header. A store that is in use must be the one that the backup was made of. */
async function adopt(options: StoreOptions, backend: Backend, header: string): Promise<Vault> {
  const source = sourceFor(options);
  const fields = readHeader(header);
  if ((await backend.header()) === undefined) {
    unwrap(fields, source.find(fields.masterId));
    await backend.swapHeader(undefined, header);
  }
  const unlocked = await unlock(backend, source);
  if (belongsTo(fields, unlocked.root)) return vaultOf(backend, unlocked.root, unlocked.header);
  throw new CoatcheckError(
    "store",
    `${backend.description} is another store than the one in the backup. Stop its gateways, move or empty it, and try again.`,
  );
}

/** The backup's records, and after them what the log has gained since. Returns how many the log lacked. */
async function mergeLog(vault: Vault, id: string, saved: readonly string[]): Promise<number> {
  const isSaved = new Set(saved);
  let lacking = 0;
  await rewriteLog(vault, id, (records) => {
    const newer = records.filter((sealed) => !isSaved.has(sealed.toString("base64")));
    lacking = Math.max(0, isSaved.size - (records.length - newer.length));
    if (lacking === 0) return undefined;
    return [...saved.map((text) => Buffer.from(text, "base64")), ...newer.filter((sealed) => opens(vault, id, sealed))];
  });
  return lacking;
}

async function copyIn(vault: Vault, path: string): Promise<number> {
  const { data } = vault;
  // In a store that has keys, one that is missing was revoked. A record of requests cannot be added to at its start.
  const takesKeys = (await data.keys.all()).length === 0 && (await data.logs("values")).length === 0;
  const takesRows = (await data.journal("requests").after(0, 1)).length === 0;
  let restored = 0;
  let log = { id: "", saved: [] as string[] };
  for await (const line of linesOf(path)) {
    if (!("sealed" in line)) continue;
    if ("log" in line) {
      if (line.log !== log.id && log.id) restored += await mergeLog(vault, log.id, log.saved);
      if (line.log !== log.id) log = { id: line.log, saved: [] };
      log.saved.push(line.sealed);
    } else if ("key" in line ? takesKeys : takesRows) {
      const sealed = Buffer.from(line.sealed, "base64");
      await ("key" in line ? data.keys.put(line.key, sealed) : data.journal(line.journal).append([sealed]));
      restored++;
    }
  }
  return restored + (log.id ? await mergeLog(vault, log.id, log.saved) : 0);
}

/** Adds what the store lacks, and removes nothing that opens, so it may be run again. Returns how many records it added. */
export async function restore(options: StoreOptions, path: string): Promise<number> {
  const { home, config } = options;
  const header = await headerOf(path);
  const backend = await openBackend(options).catch((error: unknown) => {
    if (!(error instanceof LostStore)) throw error;
    // With the wrong master key this throws, and the store goes on counting as lost.
    sourceFor(options).find(readHeader(header).masterId);
    abandonLostStore(home);
    return openBackend(options);
  });
  try {
    const vault = await adopt(options, backend, header);
    if (config.url === undefined) noteStoreMade(home);
    return await copyIn(vault, path);
  } finally {
    await backend.close();
  }
}
