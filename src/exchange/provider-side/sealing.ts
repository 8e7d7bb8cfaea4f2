// Seals what a client carries for the converter: the records of replies, and summaries. Only a gateway with the same
// store can open them, and only for the same caller.
import { createSecretKey, type KeyObject } from "node:crypto";
import { MARK } from "../../convert/marks.js";
import type { ProviderTurn, RecordedPart } from "../../convert/records.js";
import { CoatcheckError } from "../../errors.js";
import { keyedDigest, seal, unseal } from "../../store/seal.js";
import type { Store } from "../../store/store.js";
import type { Route } from "../transport.js";

interface SealedSummary {
  text: string;
  /** The model that wrote it was shown secrets. */
  mayHoldSecrets: boolean;
}

const SUMMARY_LEAD = "The conversation so far has been replaced by this summary of it, which you wrote:\n\n";

const keys = new WeakMap<Store, { sealing: KeyObject; naming: Buffer }>();

export class Sealer {
  readonly #keys: { sealing: KeyObject; naming: Buffer };
  readonly #caller: string;
  readonly #hides: boolean;

  constructor(store: Store, { caller, upstream }: Route) {
    this.#keys = keys.get(store) ?? {
      sealing: createSecretKey(store.derive("converted replies")),
      naming: store.derive("converted names"),
    };
    keys.set(store, this.#keys);
    this.#caller = caller.id;
    this.#hides = upstream.mode === "hide" || upstream.mode === "block";
  }

  /** A name for a text that does not give the text away. */
  digest(text: string): string {
    return keyedDigest(this.#keys.naming, `${this.#caller}\n${text}`).toString("base64url", 0, 18);
  }

  sealRecord(origin: string, parts: RecordedPart[]): string {
    return this.#seal("record", { origin, parts } satisfies ProviderTurn);
  }

  openRecord(sealed: string): ProviderTurn | undefined {
    return this.#open("record", sealed);
  }

  sealSummary(text: string): string {
    return this.#seal("summary", { text, mayHoldSecrets: !this.#hides } satisfies SealedSummary);
  }

  /** A sealed text was not scanned on its way up, so one that may hold secrets goes through `mask`. */
  openSummary(sealed: string, mask: (text: string) => string): string {
    const summary = this.#open<SealedSummary>("summary", sealed);
    if (!summary)
      throw new CoatcheckError(
        "unreadable",
        "the compaction item in input cannot be opened: it was made for another key, or by a gateway with another store. Go back to those, or start a new conversation.",
      );
    return SUMMARY_LEAD + (summary.mayHoldSecrets && this.#hides ? mask(summary.text) : summary.text);
  }

  #seal(kind: string, value: object): string {
    return MARK + seal(this.#keys.sealing, `${kind}\n${this.#caller}`, JSON.stringify(value)).toString("base64url");
  }

  #open<T>(kind: string, sealed: string): T | undefined {
    try {
      return JSON.parse(
        unseal(this.#keys.sealing, `${kind}\n${this.#caller}`, Buffer.from(sealed.slice(MARK.length), "base64url")),
      ) as T;
    } catch {
      return undefined;
    }
  }
}
