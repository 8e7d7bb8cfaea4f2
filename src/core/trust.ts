// The hosts that a caller has trusted with its secrets, as rebuilt from that caller's log of values.

/** A host that may have one value, or every value if no placeholder is given. It covers its subdomains. */
export interface Grant {
  host: string;
  placeholder?: string;
}

/** Stored data. Records may be applied twice or out of order, so the latest change of a grant wins. */
export interface TrustChange extends Grant {
  isGranted: boolean;
  time: number;
}

const EVERY_VALUE = "";

export class Trust {
  readonly #byPlaceholder = new Map<string, Map<string, TrustChange>>();

  apply(changes: readonly TrustChange[]): void {
    for (const change of changes) {
      const key = change.placeholder ?? EVERY_VALUE;
      const byHost = this.#byPlaceholder.get(key) ?? new Map<string, TrustChange>();
      this.#byPlaceholder.set(key, byHost);
      const time = byHost.get(change.host)?.time ?? -1;
      if (change.time > time || (change.time === time && !change.isGranted)) byHost.set(change.host, change);
    }
  }

  /** For a log that starts again: what it no longer holds is no longer trusted. */
  clear(): void {
    this.#byPlaceholder.clear();
  }

  hostsFor(placeholder: string): string[] {
    return [...this.#granted(EVERY_VALUE), ...this.#granted(placeholder)].map(({ host }) => host);
  }

  grants(): TrustChange[] {
    return [...this.#byPlaceholder.keys()].flatMap((key) => this.#granted(key));
  }

  /** A change that outdates the last one of this grant, even if that was made on a machine whose clock runs ahead. */
  change({ host, placeholder }: Grant, isGranted: boolean, now: number): TrustChange {
    const last = this.#byPlaceholder.get(placeholder ?? EVERY_VALUE)?.get(host);
    return { host, placeholder, isGranted, time: Math.max(now, (last?.time ?? 0) + 1) };
  }

  #granted(key: string): TrustChange[] {
    return [...(this.#byPlaceholder.get(key)?.values() ?? [])].filter(({ isGranted }) => isGranted);
  }
}
