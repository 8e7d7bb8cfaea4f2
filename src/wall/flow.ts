// What the readers of a call find: which hosts each placeholder can reach. They pass values from command to command,
// as the shell would, without running anything.
import { placeholdersIn } from "../core/placeholder.js";
import { Allowance, TOKEN_COST } from "../syntax/allowance.js";
import { holdsPlaceholder, UNKNOWN } from "../syntax/piece.js";
import { authorityOf, hostsOf, likelyHostsOf, urlsIn } from "./hosts.js";

/** A word, a variable, a file or a command's output. */
export interface Value {
  /** As far as it is known. */
  text: string;
  /** The texts that its unknown parts may be made from. */
  behind: readonly string[];
  /** The hosts that it was downloaded from. */
  from: readonly string[];
}

const NONE: readonly string[] = [];
export const known = (text: string): Value => ({ text, behind: NONE, from: NONE });
export const NOTHING = known("");
export const ANYTHING = known(UNKNOWN);

/** Parsing a host costs as much as reading this many characters. */
const HOST_COST = 400;

export class Flow {
  readonly allowance = new Allowance();
  readonly reached = new Map<string, Set<string>>();
  /** The words by which a placeholder's vendor or purpose is known: `stripe` for one that was read as `STRIPE_KEY`. */
  readonly kinOf: (placeholder: string) => readonly string[];
  /** Whether a shell or an interpreter runs what was downloaded. */
  runsDownload = false;
  /** What the call does that would loosen coatcheck, as a clause. */
  loosens: string | undefined;
  /** A variable is searched for every command that can see it, and a whole file may be behind it. */
  readonly #secretsBehind = new Map<readonly string[], Set<string>>();

  constructor(kinOf: Flow["kinOf"] = () => []) {
    this.kinOf = kinOf;
  }

  /** Each text once, or `PATH=$PATH:a` would double what is behind the variable every time. */
  #union(lists: readonly (readonly string[])[]): readonly string[] {
    const filled = lists.filter((list) => list.length > 0);
    if (filled.every((list) => list === filled[0])) return filled[0] ?? NONE;
    const all = new Set<string>();
    for (const list of filled) {
      this.allowance.spend(4 * list.length);
      for (const text of list) all.add(text);
    }
    return [...all];
  }

  join(values: readonly Value[], separator = ""): Value {
    if (values.length === 1) return values[0] as Value;
    for (const { text } of values) this.allowance.spend(4 + (text.length >> 2));
    return {
      text: values.map(({ text }) => text).join(separator),
      behind: this.#union(values.map(({ behind }) => behind)),
      from: this.#union(values.map(({ from }) => from)),
    };
  }

  /** What a program makes of these values. Only texts that may hold a secret, a host or a file's name are kept behind it. */
  madeFrom(values: readonly Value[]): Value {
    for (const { text } of values) this.allowance.spend(4 + (text.length >> 3));
    const texts = values
      .map(({ text }) => text)
      .filter((text) => /[.:]\S|coatcheck/.test(text) || holdsPlaceholder({ text }));
    return {
      text: UNKNOWN,
      behind: this.#union([texts, ...values.map(({ behind }) => behind)]),
      from: this.#union(values.map(({ from }) => from)),
    };
  }

  #addSecrets(text: string, secrets: Set<string>): void {
    this.allowance.spend(4 + (text.length >> 3));
    for (const { start, end } of placeholdersIn(text)) {
      this.allowance.spend(TOKEN_COST);
      secrets.add(text.slice(start, end));
    }
  }

  #secretsAmong(behind: readonly string[]): ReadonlySet<string> {
    let secrets = this.#secretsBehind.get(behind);
    if (!secrets) {
      secrets = new Set();
      for (const text of behind) this.#addSecrets(text, secrets);
      this.#secretsBehind.set(behind, secrets);
    }
    this.allowance.spend(TOKEN_COST * secrets.size);
    return secrets;
  }

  secretsIn(values: readonly Value[]): Set<string> {
    const secrets = new Set<string>();
    for (const { text, behind } of values) {
      this.#addSecrets(text, secrets);
      if (behind.length > 0) for (const secret of this.#secretsAmong(behind)) secrets.add(secret);
    }
    return secrets;
  }

  send(values: readonly Value[], hosts: readonly string[]): void {
    if (hosts.length === 0) return;
    for (const secret of this.secretsIn(values)) {
      this.allowance.spend(TOKEN_COST * hosts.length);
      const reached = this.reached.get(secret) ?? new Set();
      this.reached.set(secret, reached);
      for (const host of hosts) reached.add(host);
    }
  }

  /** The hosts of a word that stands where a destination belongs. A computed one may be any that lies behind it. */
  hostsAt({ text, behind }: Value): string[] {
    this.noteAddress(text);
    const authority = authorityOf(text);
    this.allowance.spend(text.length + HOST_COST * (1 + (Math.min(authority.length, 512) >> 5)));
    return [...hostsOf(text), ...(authority.includes(UNKNOWN) ? behind.flatMap((each) => this.hostsAmong(each)) : [])];
  }

  /** An agent has a caller's key, with which the gateway's own routes can do what its commands do. */
  noteAddress(text: string): void {
    if (text.includes("/_coatcheck/api/"))
      this.loosens ??= "it calls coatcheck's own routes, which are for a person to use";
  }

  /** The hosts of the URLs in a text. */
  hostsOfUrls({ text, behind }: Value): string[] {
    this.allowance.spend(text.length >> 2);
    return urlsIn(text).flatMap((url) => this.hostsAt({ text: url, behind, from: [] }));
  }

  /** The hosts of a word that may be anything. */
  likelyHosts(word: string): string[] {
    this.allowance.spend(word.length + (/[.:]/.test(word) ? HOST_COST * (1 + (Math.min(word.length, 512) >> 5)) : 0));
    return likelyHostsOf(word);
  }

  /** Every URL and every likely host name in a text. */
  hostsAmong(text: string): string[] {
    this.allowance.spend(TOKEN_COST + 4 * text.length);
    const words = text.split(/[\s"'`=,;(){}|<>]+/).filter((word) => !word.includes("://"));
    return [...this.hostsOfUrls(known(text)), ...words.flatMap((word) => this.likelyHosts(word))];
  }

  /** A placeholder inside a URL reaches that URL's host, even where the URL is only data. */
  carry({ text, behind }: Value): void {
    this.allowance.spend(text.length >> 2);
    for (const url of urlsIn(text)) {
      const value = { text: url, behind: url.includes(UNKNOWN) ? behind : NONE, from: [] };
      if (this.secretsIn([value]).size > 0) this.send([value], this.hostsAt(value));
    }
  }
}
