// Trust in this machine's store.
import { rowsBefore } from "../../audit/reader.js";
import type { Issued } from "../../core/ledger.js";
import { CoatcheckError } from "../../errors.js";
import type { Engine } from "../../exchange/engine.js";
import { isListed, ledgerOf } from "../../exchange/ledger-admin.js";
import { NOBODY } from "../../exchange/memory.js";
import { remaskers } from "../../exchange/record/remask.js";
import { changeTrust, grantsOf } from "../../exchange/trust.js";
import { localCaller } from "../local-caller.js";
import { type Entry, noSuchSecret, type Subject, severalSecrets, type TrustBook } from "./book.js";

/** A stop that the user is answering is among the newest requests. */
const MAX_ROWS_SEARCHED = 5000;

interface Held {
  caller: string;
  issued: Issued;
}

/** The placeholders of the newest request that was kept from sending one of `candidates` to the host. */
async function lastStopped({ store }: Engine, host: string, candidates: readonly Held[]): Promise<Set<string>> {
  const isThere = (to: string): boolean => to === host || to.endsWith(`.${host}`);
  let searched = 0;
  for await (const { events } of rowsBefore(store)) {
    const stops = events.filter(
      ({ type, hosts }) => (type === "stopped" || type === "withheld") && hosts?.some(isThere),
    );
    const stopped = new Set(stops.flatMap(({ placeholder }) => placeholder ?? []));
    if (stopped.size > 0 && candidates.some(({ issued }) => stopped.has(issued.placeholder))) return stopped;
    if (++searched === MAX_ROWS_SEARCHED) break;
  }
  return new Set();
}

const isKeyLine = ({ issued }: Held): boolean => issued.traits.category === "private-key";
const countValues = (held: readonly Held[]): number => new Set(held.map(({ issued }) => issued.value)).size;

/** The one value that a name or a placeholder stands for. A private key is one value for each of its lines. */
async function chosen(engine: Engine, all: readonly Held[], secret: string, host: string): Promise<Held[]> {
  const named = all.filter(({ issued: it }) => it.placeholder === secret || (it.traits.name === secret && !it.of));
  if (named.length === 0) throw noSuchSecret();
  if (countValues(named) === 1 && !named.some(isKeyLine)) return named;
  const stopped = await lastStopped(engine, host, named);
  const wasStopped = ({ issued }: Held): boolean => stopped.has(issued.placeholder);
  if (named.every(isKeyLine) && stopped.size > 0) return all.filter(isKeyLine).filter(wasStopped);
  const meant = stopped.size > 0 ? named.filter(wasStopped) : named;
  if (countValues(meant) === 1) return meant;
  throw severalSecrets(meant.map(({ issued }) => issued.placeholder));
}

/** `only`: a caller's name or id. */
export async function localBook(engine: Engine, only: string | undefined): Promise<TrustBook> {
  const keys = await engine.store.keys.list();
  const own = keys.length === 0 || only === "local" ? [await localCaller(engine)] : [];
  const names = new Map([...keys, ...own].map(({ id, name }) => [id, name]));
  const callers = [...new Set([...names.keys(), ...(await engine.store.callers())])].filter(
    (id) => id !== NOBODY && (only === undefined || only === id || only === names.get(id)),
  );
  if (only !== undefined && callers.length === 0)
    throw new CoatcheckError("config", 'no caller has that name or id. "coatcheck keys list" shows them.');
  const remaskerOf = remaskers(engine);
  async function subjectOf(caller: string, placeholder: string | undefined): Promise<Subject> {
    const { ledger, text } = await remaskerOf(caller);
    const name = placeholder && ledger.get(placeholder)?.traits.name;
    return { caller, placeholder, name: name && text(name) };
  }

  return {
    async subjectsOf(secret, host) {
      if (secret === undefined && keys.length > 0 && only === undefined)
        throw new CoatcheckError(
          "config",
          "this store has keys, so several people may use it. Give --secret or --caller, or list the host in wall.trusted.",
        );
      if (secret === undefined) return callers.map((caller) => ({ caller }));
      const all: Held[] = [];
      for (const caller of callers)
        for (const issued of (await ledgerOf(engine, caller)).entries())
          if (isListed(issued)) all.push({ caller, issued });
      const held = await chosen(engine, all, secret, host);
      return Promise.all(held.map(({ caller, issued }) => subjectOf(caller, issued.placeholder)));
    },
    async entries() {
      const entries: (Entry & { callerName: string })[] = [];
      for (const caller of callers)
        for (const { host, placeholder } of await grantsOf(engine, caller))
          entries.push({ ...(await subjectOf(caller, placeholder)), host, callerName: names.get(caller) ?? caller });
      return entries;
    },
    async change(entries, isGranted) {
      for (const caller of new Set(entries.map((entry) => entry.caller))) {
        const grants = entries.filter((entry) => entry.caller === caller);
        await changeTrust(engine, caller, grants, isGranted);
      }
    },
  };
}
