// What the readers of a call found: which placeholders are in play, and which hosts the call talks to. The wall does
// not follow a value from command to command. It assumes that any placeholder in play can reach any of those hosts.
import { authorityOf, hostsOf, likelyHostsOf, UNKNOWN, urlsIn } from "./hosts.js";

/** The shape that secrets/placeholder.ts defines, which lies above this folder. Overlapping ones all count. */
const PLACEHOLDER = /C(?=(CK(?:_[A-Z]{2,12}_)?[0-9A-Z]{13}))/g;

export function placeholdersIn(text: string): string[] {
  return text.includes("CCK") ? Array.from(text.matchAll(PLACEHOLDER), (match) => `C${match[1]}`) : [];
}

export class Flow {
  /** Placeholders that are anywhere but in the contents of a file. */
  readonly inPlay = new Set<string>();
  readonly hosts = new Set<string>();
  /** For a placeholder inside a URL: that URL's hosts, even where the URL is only data. */
  readonly carried = new Map<string, Set<string>>();
  /** Placeholders anywhere in a shell command. */
  readonly inShell = new Set<string>();
  /** How many destinations have been named so far, counting repeats and local ones. */
  destinations = 0;
  runsDownload = false;
  /** Texts that may supply a destination which the call computes, as in `echo example.net | xargs curl`. */
  readonly #hints: string[] = [];
  #computed = false;

  expose(text: string): void {
    for (const placeholder of placeholdersIn(text)) this.inPlay.add(placeholder);
  }

  addHosts(hosts: readonly string[]): void {
    this.destinations += hosts.length;
    for (const host of hosts) this.hosts.add(host);
  }

  /** A word that stands where a destination belongs. */
  sendTo(destination: string): void {
    if (authorityOf(destination).includes(UNKNOWN)) this.sendToComputed();
    this.addHosts(hostsOf(destination));
  }

  sendToUrlsIn(text: string): void {
    for (const url of urlsIn(text)) this.sendTo(url);
  }

  sendToComputed(): void {
    this.destinations++;
    this.#computed = true;
  }

  hint(text: string): void {
    this.#hints.push(text);
  }

  carry(url: string, hosts = hostsOf): void {
    const placeholders = placeholdersIn(url);
    const found = placeholders.length > 0 ? hosts(url) : [];
    for (const placeholder of placeholders) {
      const known = this.carried.get(placeholder) ?? new Set<string>();
      for (const host of found) known.add(host);
      this.carried.set(placeholder, known);
    }
  }

  carryUrlsIn(text: string): void {
    if (text.includes("CCK")) for (const url of urlsIn(text)) this.carry(url);
  }

  finish(): this {
    if (!this.#computed) return this;
    for (const text of this.#hints) {
      this.sendToUrlsIn(text);
      for (const word of text.split(/[\s"'`=,;(){}|<>]+/)) this.addHosts(likelyHostsOf(word));
    }
    return this;
  }
}
