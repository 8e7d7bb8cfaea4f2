// What the readers of a call find: which hosts each placeholder can reach. They pass values from command to command,
// as the shell would, without running anything.
import { placeholdersIn } from "../core/placeholder.js";
import { Budget, TOKEN_COST } from "../syntax/budget.js";
import { UNKNOWN } from "../syntax/piece.js";
import { authorityOf, hostsOf, likelyHostsOf, urlsIn } from "./hosts.js";

/** A word, a variable, a file or a command's output. */
export interface Value {
  /** As far as it is known. */
  text: string;
  /** The texts that its unknown parts may be made from. */
  behind: string;
  /** The hosts that it was downloaded from. */
  from: readonly string[];
}

export const known = (text: string): Value => ({ text, behind: "", from: [] });
export const NOTHING = known("");
export const ANYTHING = known(UNKNOWN);

/** Parsing a host costs as much as reading this many characters. */
const HOST_COST = 160;

export class Flow {
  readonly budget = new Budget();
  readonly reached = new Map<string, Set<string>>();
  /** The words by which a placeholder's vendor or purpose is known: `stripe` for one that was read as `STRIPE_KEY`. */
  readonly kinOf: (placeholder: string) => readonly string[];
  /** Whether a shell or an interpreter runs what was downloaded. */
  runsDownload = false;
  /** The command that would loosen coatcheck, such as `trust`. */
  loosens: string | undefined;

  constructor(kinOf: Flow["kinOf"] = () => []) {
    this.kinOf = kinOf;
  }

  join(values: readonly Value[], separator = ""): Value {
    if (values.length === 1) return values[0] as Value;
    for (const { text, behind, from } of values)
      this.budget.spend(2 + ((text.length + behind.length) >> 2) + from.length);
    return {
      text: values.map(({ text }) => text).join(separator),
      behind: values.flatMap(({ behind }) => behind || []).join("\n"),
      from: values.flatMap(({ from }) => from),
    };
  }

  /** What a program makes of these values. */
  madeFrom(values: readonly Value[]): Value {
    const { text, behind, from } = this.join(values, " ");
    return { text: UNKNOWN, behind: behind ? `${text}\n${behind}` : text, from };
  }

  secretsIn(values: readonly Value[]): Set<string> {
    const secrets = new Set<string>();
    for (const text of values.flatMap((value) => [value.text, value.behind])) {
      this.budget.spend(1 + (text.length >> 3));
      for (const { start, end } of placeholdersIn(text)) {
        this.budget.spend(TOKEN_COST);
        secrets.add(text.slice(start, end));
      }
    }
    return secrets;
  }

  send(values: readonly Value[], hosts: readonly string[]): void {
    if (hosts.length === 0) return;
    for (const secret of this.secretsIn(values)) {
      this.budget.spend(TOKEN_COST * hosts.length);
      const reached = this.reached.get(secret) ?? new Set();
      this.reached.set(secret, reached);
      for (const host of hosts) reached.add(host);
    }
  }

  /** The hosts of a word that stands where a destination belongs. A computed one may be any that lies behind it. */
  hostsAt({ text, behind }: Value): string[] {
    const authority = authorityOf(text);
    this.budget.spend(text.length + HOST_COST * (1 + (Math.min(authority.length, 512) >> 5)));
    return [...hostsOf(text), ...(authority.includes(UNKNOWN) ? this.hostsAmong(behind) : [])];
  }

  /** The hosts of the URLs in a text. */
  hostsOfUrls({ text, behind }: Value): string[] {
    this.budget.spend(text.length >> 2);
    return urlsIn(text).flatMap((url) => this.hostsAt({ text: url, behind, from: [] }));
  }

  /** The hosts of a word that may be anything. */
  likelyHosts(word: string): string[] {
    this.budget.spend(word.length + (/[.:]/.test(word) ? HOST_COST * (1 + (Math.min(word.length, 512) >> 5)) : 0));
    return likelyHostsOf(word);
  }

  /** Every URL and every likely host name in a text. */
  hostsAmong(text: string): string[] {
    this.budget.spend(4 * text.length);
    const words = text.split(/[\s"'`=,;(){}|<>]+/).filter((word) => !word.includes("://"));
    return [...this.hostsOfUrls(known(text)), ...words.flatMap((word) => this.likelyHosts(word))];
  }

  /** A placeholder inside a URL reaches that URL's host, even where the URL is only data. */
  carry({ text, behind }: Value): void {
    this.budget.spend(text.length >> 2);
    for (const url of urlsIn(text)) {
      const value = { text: url, behind: url.includes(UNKNOWN) ? behind : "", from: [] };
      if (this.secretsIn([value]).size > 0) this.send([value], this.hostsAt(value));
    }
  }
}
