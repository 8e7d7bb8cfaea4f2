// The store as the gateway sees it, over any backend: the only place where records are sealed and opened.
import { createSecretKey, type KeyObject } from "node:crypto";
import {
  type Backend,
  callerOf,
  DAY_MS,
  type Data,
  type JournalName,
  journalPlace,
  keyPlace,
  logId,
  type SealedEntry,
} from "./backend.js";
import { closed } from "./problems.js";
import { keepHeader, type Unlocked } from "./root-key.js";
import { keyedDigest, seal, unseal } from "./seal.js";
import type { CallerKey, Journal, JournalEntry, KeyRing, LogPage, Store } from "./store.js";

/** A probe is as large as the last write that failed, up to this, since a small one may fit where that did not. */
const MAX_PROBE_BYTES = 1 << 20;
const SMALL_PROBE = { caller: "", bytes: 64 };

export const sealingKey = (root: Buffer): KeyObject => createSecretKey(keyedDigest(root, "sealing"));
export const dataOf = (backend: Backend, root: Buffer): Data =>
  backend.data(keyedDigest(root, "store id").toString("hex", 0, 4));

export function sealedStore(backend: Backend, unlocked: Unlocked): Store {
  const { root, master } = unlocked;
  const key = sealingKey(root);
  const keeper = keepHeader(backend, unlocked);
  const stored = dataOf(backend, root);
  let doubtful = SMALL_PROBE;
  let probing: Promise<void> | undefined;
  let closing: Promise<void> | undefined;

  function data(): Data {
    if (closing) throw closed();
    keeper.assertOurs();
    return stored;
  }

  /** It writes beside the last write that failed, which in a Cluster is on the same server. */
  async function probe(): Promise<void> {
    const { caller, bytes } = doubtful;
    const id = logId(caller, { kind: "pins", name: "probe" });
    await keeper.check();
    await data().probe(id, Buffer.alloc(Math.min(bytes, MAX_PROBE_BYTES)));
    doubtful = SMALL_PROBE;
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
      const records = writes.map((write) => {
        const id = logId(caller, write);
        return { id, sealed: seal(key, id, write.record) };
      });
      try {
        await data().append(records);
      } catch (error) {
        doubtful = { caller, bytes: records.reduce((sum, { sealed }) => sum + sealed.length, 0) };
        throw error;
      }
    },
    async replace(caller, log, records): Promise<boolean> {
      const id = logId(caller, log);
      const sealed = records.map((record) => seal(key, id, record));
      return data().replace(id, log.cursor, sealed);
    },
    callers: async () => [...new Set((await data().logs("values")).map(callerOf))],

    requests: sealedJournal(data, key, "requests"),
    bodies: sealedJournal(data, key, "bodies"),
    keys: sealedKeyRing(data, key, keyedDigest(root, "caller keys")),

    sweep: async () => data().sweep(),
    async ping(): Promise<void> {
      if (closing) throw closed();
      await keeper.check();
    },
    probe(): Promise<void> {
      // Anyone may ask, so those who ask at the same time share one write.
      probing ??= probe().finally(() => {
        probing = undefined;
      });
      return probing;
    },
    risks: async () => (await backend.risks?.()) ?? [],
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
  const place = journalPlace(name);
  function open({ seq, sealed }: SealedEntry): JournalEntry {
    try {
      return { seq, text: unseal(key, place, sealed) };
    } catch {
      return { seq, text: "", damaged: true };
    }
  }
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
  const open = (digest: string, sealed: Buffer): CallerKey => JSON.parse(unseal(key, keyPlace(digest), sealed));

  /** A damaged entry admits nobody, so it need not keep the others from being listed or revoked. */
  async function soundEntries(): Promise<[digest: string, about: CallerKey][]> {
    return (await data().keys.all()).flatMap(([digest, sealed]): [string, CallerKey][] => {
      try {
        return [[digest, open(digest, sealed)]];
      } catch {
        return [];
      }
    });
  }

  return {
    async add(callerKey, about): Promise<void> {
      const digest = digestOf(callerKey);
      await data().keys.put(digest, seal(key, keyPlace(digest), JSON.stringify(about)));
    },
    async find(callerKey): Promise<CallerKey | undefined> {
      const digest = digestOf(callerKey);
      const sealed = await data().keys.get(digest);
      return sealed && open(digest, sealed);
    },
    async list(): Promise<CallerKey[]> {
      const keys = (await soundEntries()).map(([, about]) => about);
      return keys.sort((a, b) => a.created - b.created);
    },
    async revoke(id, except): Promise<boolean> {
      const kept = except === undefined ? undefined : digestOf(except);
      const revoked = (await soundEntries()).filter(([digest, about]) => digest !== kept && about.id === id);
      if (revoked.length > 0) await data().keys.remove(revoked.map(([digest]) => digest));
      return revoked.length > 0;
    },
  };
}
