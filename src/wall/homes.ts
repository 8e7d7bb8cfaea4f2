// Where a secret is at home. Hosts are compared by site, so a home does not cover what strangers can own below it.
import { createRequire } from "node:module";
import type { Config } from "../config/schema.js";
import type { Traits } from "../detect/types.js";
import { CoatcheckError } from "../errors.js";
import { matchesWildcard } from "../syntax/wildcard.js";
import { hostsOf, isPublic } from "./hosts.js";

export interface Ticket {
  placeholder: string;
  traits: Traits;
  /** The hosts that the caller has trusted with this value. */
  trusted?: readonly string[];
}

type Tldts = typeof import("tldts");
let tldts: Tldts | undefined;

/** The public suffix list is large, and most calls are judged without it. */
function siteParts(host: string): ReturnType<Tldts["parse"]> {
  tldts ??= createRequire(import.meta.url)("tldts") as Tldts;
  return tldts.parse(host, { allowPrivateDomains: true, extractHostname: false });
}

/**
 * `amazonaws.com` covers `sts.amazonaws.com`, but not `stranger.s3.amazonaws.com`, which is a site of its own. A home
 * that is itself a suffix, as `googleapis.com` is, covers the sites directly below it.
 */
export function covers(home: string, host: string): boolean {
  if (host === home) return true;
  if (!host.endsWith(`.${home}`)) return false;
  const { domain, publicSuffix } = siteParts(host);
  if (domain !== null) return (publicSuffix ?? "").length <= home.length;
  // The host is a suffix itself: the vendor's own, unless every name beside it is one too, as rented machines' are.
  return siteParts(host.replace(/^[^.]+/, "any-name")).domain !== null;
}

const hostsOfEntry = (entry: string): string[] =>
  hostsOf(entry.includes("://") ? entry : `x://${entry.replace(/^\*?\./, "")}`);

const parsedHomes = new WeakMap<readonly string[], string[]>();

/** The hosts that detection found for a secret. They are asked for at each sighting, so each list is parsed once. */
function foundHomes({ homes }: Traits): string[] | undefined {
  if (!homes?.length) return undefined;
  const hosts = parsedHomes.get(homes) ?? homes.flatMap(hostsOfEntry);
  parsedHomes.set(homes, hosts);
  return hosts;
}

/** The one host that a user's entry names, in its usual form. `what` says where the entry stands. */
export function readHost(entry: string, what: string): string {
  const [host, ...more] = hostsOfEntry(entry);
  if (host === undefined || more.length > 0)
    throw new CoatcheckError("config", `${what} is not one host. Write a host like api.example.com.`);
  return host;
}

/** As `readHost`, for a host that is to be trusted: a name under which anyone can own a site is refused. */
export function readTrustedHost(entry: string, what = "that"): string {
  const host = readHost(entry, what);
  const { domain, isIcann, isPrivate } = siteParts(host);
  if (domain === null && (isIcann || isPrivate))
    throw new CoatcheckError(
      "config",
      `${what} is a public suffix, under which anyone can own a site. Name your own site under it.`,
    );
  return host;
}

/** Names, rules and placeholders are made of these, so a key with anything else would match nothing. */
const KEY = /^(?!\$)[^\s=?[\]{}()|\\,]+$/;

/** These rules find a password beside the one host that it opens, which has replicas and poolers on the same site. */
const CONNECTION_RULE = /^connection-/;
const siteOf = (host: string): string => (isPublic(host) && siteParts(host).domain) || host;

export class Homes {
  readonly #configured: [key: string, hosts: string[]][];
  readonly #trusted: string[];
  readonly #withholdsUnknown: boolean;

  constructor({ homes, trusted, unknown }: Config["wall"]) {
    const { "*": forAll = [], ...named } = homes;
    if (!Object.keys(named).every((key) => KEY.test(key)))
      throw new CoatcheckError(
        "config",
        "wall.homes has a key that can match no secret. Give each name, rule or placeholder its own key; * matches any characters.",
      );
    const read = (entry: string): string => readHost(entry, "an entry of wall.homes");
    this.#configured = Object.entries(named).map(([key, entries]) => [key, entries.map(read)]);
    this.#trusted = [
      ...forAll.map(read),
      ...trusted.map((entry) => readTrustedHost(entry, "an entry of wall.trusted")),
    ];
    this.#withholdsUnknown = unknown === "withhold";
  }

  /** The hosts that `wall.homes` gives to a name, a rule or a placeholder, if it has a key for it. */
  configuredFor(name: string | undefined): string[] | undefined {
    const entries = this.#configured.filter(([key]) => name !== undefined && matchesWildcard(key, name));
    return entries.length > 0 ? entries.flatMap(([, hosts]) => hosts) : undefined;
  }

  /** Undefined for a secret that may go to any host. A private key's only homes are those that the user gives it. */
  of({ placeholder, traits }: Ticket): string[] | undefined {
    const isKey = traits.category === "private-key";
    const builtIn = isKey ? undefined : foundHomes(traits);
    const lists = [builtIn, ...[placeholder, traits.name, traits.rule].map((name) => this.configuredFor(name))];
    if (!isKey && !this.#withholdsUnknown && !lists.some(Boolean)) return undefined;
    return [...new Set(lists.flatMap((list) => list ?? []))];
  }

  /** Those of `hosts` that are public, and neither a home of this secret nor trusted with it. */
  foreign(ticket: Ticket, hosts: Iterable<string>): string[] {
    const { traits, trusted = [] } = ticket;
    const allowed = [...(this.of(ticket) ?? []), ...this.#trusted, ...trusted];
    const outside = (homes: readonly string[]) => (host: string) => !homes.some((home) => covers(home, host));
    const others = [...hosts].filter(isPublic).filter(outside(allowed));
    if (others.length === 0 || !CONNECTION_RULE.test(traits.rule)) return others;
    return others.filter(outside((foundHomes(traits) ?? []).map(siteOf)));
  }
}
