// Who is looking, what they may see, and what they sent.
import { hash, timingSafeEqual } from "node:crypto";
import type { Context } from "hono";
import type { z } from "zod";
import { RecordIndex, type Summary } from "../../audit/reader-index.js";
import { CoatcheckError } from "../../errors.js";
import type { Engine } from "../../exchange/engine.js";
import { NOBODY } from "../../exchange/memory.js";
import { looksLikeKey } from "../../store/keys.js";
import type { Identity } from "../callers.js";
import type { Growing } from "./api.js";
import type { Access } from "./mount.js";

/** A small record is read within this time; of a large one, the newest part is shown first. */
const PATIENCE_MS = 200;
/** The index is let go when no page has asked for this long. */
const IDLE_MS = 10 * 60_000;

export type Env = { Bindings: { key: string | undefined }; Variables: { viewer: Identity } };

/** Whoever has the link's token. */
export const OWNER: Identity = { id: NOBODY, name: "local", hasKey: false, isAdmin: true };

const digest = (text: string): Buffer => hash("sha256", text, "buffer");
const refused = (message: string): CoatcheckError => new CoatcheckError("unauthorized", message);

export async function viewerOf({ token, callers }: Access, { env, req }: Context<Env>): Promise<Identity> {
  const given = req.header("authorization") ?? "";
  if (token && timingSafeEqual(digest(given), digest(`Bearer ${token}`))) return OWNER;
  if (callers && env.key !== undefined && looksLikeKey(env.key))
    return callers.byKey(env.key).catch((error: unknown) => {
      if (!(error instanceof CoatcheckError) || error.kind !== "unauthorized") throw error;
      throw refused("that key was revoked, or is not known here. Ask whoever runs this gateway for a new one.");
    });
  throw refused(
    token
      ? 'this link is not valid. Get a new one with "coatcheck dashboard".'
      : "that is not a whole coatcheck key, which starts with cck_ and has 47 characters. Copy it again.",
  );
}

/** Agents are given a local gateway's key, so there only the link's token shows that a person is asking. */
export const mayBeAnAgent = ({ token }: Access, viewer: Identity): boolean => token !== undefined && viewer !== OWNER;

/** A POST's JSON body, or a GET's query. The page posts whatever people type, since proxies log addresses. */
export async function inputOf<T>({ req }: Context<Env>, shape: z.ZodType<T>): Promise<T> {
  const input = shape.safeParse(req.method === "POST" ? await req.json().catch(() => undefined) : req.query());
  if (input.success) return input.data;
  throw new CoatcheckError("unreadable", "the dashboard cannot read that request. Reload the page.");
}

/** The part of the record and of the store that a viewer may see: an admin all, and a caller its own. */
export class Scope {
  readonly #engine: Engine;
  readonly #index: RecordIndex;
  readonly #idle: NodeJS.Timeout;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#index = new RecordIndex(engine.store);
    this.#idle = setTimeout(() => this.#index.clear(), IDLE_MS).unref();
  }

  async rows({ id, isAdmin }: Identity): Promise<Growing & { rows: readonly Summary[] }> {
    this.#idle.refresh();
    await this.#index.refresh(PATIENCE_MS);
    const { rows, isLoading, damaged } = this.#index;
    return { rows: isAdmin ? rows : rows.filter(({ origin }) => origin.caller === id), isLoading, damaged };
  }

  /** Each one's name by its id. */
  async callers({ id, name, isAdmin }: Identity): Promise<Map<string, string>> {
    if (!isAdmin) return new Map([[id, name]]);
    const { store } = this.#engine;
    const keyNames = new Map((await store.keys.list()).map((key) => [key.id, key.name]));
    const ids = (await store.callers()).filter((caller) => caller !== NOBODY);
    return new Map(ids.map((it) => [it, keyNames.get(it) ?? this.#index.callerNames.get(it) ?? it.slice(0, 12)]));
  }
}
