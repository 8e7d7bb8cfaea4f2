// The store as the gateway sees it, over any backend: the only place where records are sealed and opened.
import { createSecretKey, type KeyObject } from "node:crypto";
import { type Backend, callerOf, DAY_MS, type Data, type JournalName, logId, type SealedEntry } from "./backend.js";
import { closed } from "./problems.js";
import { keepHeader, type Unlocked } from "./root-key.js";
import { keyedDigest, seal, unseal } from "./seal.js";
import type { CallerKey, Journal, JournalEntry, KeyRing, LogPage, Store } from "./store.js";

export function sealedStore(backend: Backend, unlocked: Unlocked): Store {
  const { root, master } = unlocked;
  const key = createSecretKey(keyedDigest(root, "sealing"));
  const keeper = keepHeader(backend, unlocked);
  const stored = backend.data(keyedDigest(root, "store id").toString("hex", 0, 4));
  let closing: Promise<void> | undefined;

  function data(): Data {
    if (closing) throw closed();
    keeper.assertOurs();
    return stored;
  }

  return {
    description: backend.description,
    ownSecrets: [...spellingsOf(master), ...backend.ownSecrets],
    derive: (purpose) => keyedDigest(root, `purpose ${purpose}`),

    async read(caller, logs): Promise<LogPage[]> {
      if (logs.length === 0) return [];
      const wanted = logs.map((log) => ({ id: logId(caller, log), cursor: log.cursor }));
      const pages = await data().read(wanted);
      return pages.map(({ records, cursor, more, reset }, index) => {
        const id = wanted[index]?.id ?? "";
        return { records: records.map((sealed) => unseal(key, id, sealed)), cursor, more, reset };
      });
    },
    async append(caller, writes): Promise<void> {
      if (writes.length === 0) return;
      await data().append(
        writes.map((write) => {
          const id = logId(caller, write);
          return { id, sealed: seal(key, id, write.record) };
        }),
      );
    },
    async replace(caller, log, records): Promise<boolean> {
      const id = logId(caller, log);
      const sealed = records.map((record) => seal(key, id, record));
      return data().replace(id, log.cursor, sealed);
    },
    callers: async () => [...new Set((await data().valueLogs()).map(callerOf))],

    requests: sealedJournal(data, key, "requests"),
    bodies: sealedJournal(data, key, "bodies"),
    keys: sealedKeyRing(data, key, keyedDigest(root, "caller keys")),

    sweep: async () => data().sweep(),
    async ping(): Promise<void> {
      if (closing) throw closed();
      await keeper.check();
    },
    close(): Promise<void> {
      closing ??= backend.close();
      return closing;
    },
  };
}

/** The master key is accepted with or without padding, and in either base64 alphabet. */
function spellingsOf(master: Buffer): Set<string> {
  const padded = master.toString("base64");
  return new Set([padded, padded.slice(0, -1), master.toString("base64url")]);
}

function sealedJournal(data: () => Data, key: KeyObject, name: JournalName): Journal {
  const place = `journal:${name}`;
  const open = ({ seq, sealed }: SealedEntry): JournalEntry => ({ seq, text: unseal(key, place, sealed) });
  const finite = (number: number): number => Math.max(0, Math.min(Math.floor(number) || 0, Number.MAX_SAFE_INTEGER));
  const page = async (side: "after" | "before", seq: number, limit: number): Promise<JournalEntry[]> =>
    (await data().journal(name)[side](finite(seq), finite(limit))).map(open);

  return {
    async append(texts): Promise<void> {
      const entries = texts.map((text) => seal(key, place, text));
      if (entries.length > 0) await data().journal(name).append(entries);
    },
    after: (seq, limit) => page("after", seq, limit),
    before: (seq, limit) => page("before", seq, limit),
    async trim({ bytes, days }): Promise<void> {
      const oldest = finite(Date.now() - days * DAY_MS);
      await data().journal(name).trim(finite(bytes), oldest);
    },
  };
}

// Digests are keyed and entries sealed, so write access to the backend is not enough to add a key or make an admin.
function sealedKeyRing(data: () => Data, key: KeyObject, digestKey: Buffer): KeyRing {
  const digestOf = (callerKey: string): string => keyedDigest(digestKey, callerKey).toString("hex");
  const open = (digest: string, sealed: Buffer): CallerKey => JSON.parse(unseal(key, `key:${digest}`, sealed));

  return {
    async add(callerKey, about): Promise<void> {
      const digest = digestOf(callerKey);
      await data().keys.put(digest, seal(key, `key:${digest}`, JSON.stringify(about)));
    },
    async find(callerKey): Promise<CallerKey | undefined> {
      const digest = digestOf(callerKey);
      const sealed = await data().keys.get(digest);
      return sealed && open(digest, sealed);
    },
    async list(): Promise<CallerKey[]> {
      const keys = (await data().keys.all()).map(([digest, sealed]) => open(digest, sealed));
      return keys.sort((a, b) => a.created - b.created);
    },
    async revoke(id, except): Promise<boolean> {
      const kept = except === undefined ? undefined : digestOf(except);
      const entries = await data().keys.all();
      const revoked = entries.filter(([digest, sealed]) => digest !== kept && open(digest, sealed).id === id);
      if (revoked.length > 0) await data().keys.remove(revoked.map(([digest]) => digest));
      return revoked.length > 0;
    },
  };
}
