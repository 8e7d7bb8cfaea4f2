// Wire spellings for one set of names. They are legal, distinct, and independent of the order of the names; a name's
// spelling changes only when another name arrives that has a better claim to it.
import { hash } from "node:crypto";
import { type Steps, Work } from "../../steps.js";

export interface NameRule {
  /** One legal first character. */
  first: RegExp;
  /** One legal later character. */
  rest: RegExp;
  maxLength: number;
  /** For a name inside a group, if it may be longer. */
  maxInGroup?: number;
}

export const MCP = "mcp__";
export const DIGEST_LENGTH = 8;
/** A made-up name fits the strictest provider, since a compatible host may pass it on to one. */
const MAX_MADE_UP_LENGTH = 64;

/** Per rule and ASCII code: bit 1 if it may come first, bit 2 if it may come later. */
const asciiTables = new WeakMap<NameRule, Uint8Array>();

function placesOf(rule: NameRule, character: string): number {
  return (character.search(rule.first) === 0 ? 1 : 0) | (character.search(rule.rest) === 0 ? 2 : 0);
}

function allows(rule: NameRule): (code: number, place: 1 | 2) => boolean {
  const table =
    asciiTables.get(rule) ?? Uint8Array.from({ length: 128 }, (_, code) => placesOf(rule, String.fromCharCode(code)));
  asciiTables.set(rule, table);
  return (code, place) => ((table[code] ?? placesOf(rule, String.fromCharCode(code))) & place) !== 0;
}

export class Spellings {
  /** Client name to wire name, and back, for the names that were given. */
  readonly toWire = new Map<string, string>();
  readonly toClient = new Map<string, string>();
  /** The wire names that end in a digest. */
  readonly digested: string[] = [];
  readonly #allows: (code: number, place: 1 | 2) => boolean;
  /** The names that have no readable spelling, or lost it to another. */
  readonly #rest: string[] = [];
  readonly #maxLength: number;
  readonly #prefix: string;

  /** `names` maps each name to whether it must keep its spelling. `prefix` goes before all that are not `mcp__…`. */
  constructor(names: ReadonlyMap<string, boolean>, rule: NameRule, prefix = "", maxLength = rule.maxLength) {
    this.#allows = allows(rule);
    this.#maxLength = maxLength;
    this.#prefix = prefix;

    // Within one rank no two names want the same spelling, so only the digests need sorting.
    const ranks: [name: string, wire: string][][] = [[], [], [], []];
    const rest = this.#rest;
    for (const [name, fixed] of names) {
      const wire = fixed ? name : this.#readable(name);
      if (wire === undefined) rest.push(name);
      else if (wire === name) this.#give(name, wire);
      else ranks[(wire.endsWith(name) ? 0 : 2) + (name.startsWith("mcp.") ? 0 : 1)]?.push([name, wire]);
    }
    for (const rank of ranks)
      for (const [name, wire] of rank) {
        if (this.toClient.has(wire)) rest.push(name);
        else this.#give(name, wire);
      }
  }

  /** Spells the names that need a digest. They take the longest, so this can pause. Call it once, before any use. */
  *complete(): Steps<void> {
    const work = new Work();
    for (const name of this.#rest.sort()) {
      const wire = this.#withDigest(name);
      this.#give(name, wire);
      this.digested.push(wire);
      if (work.isDue(name.length)) yield;
    }
  }

  isLegal(name: string): boolean {
    if (name.length === 0 || name.length > this.#maxLength) return false;
    for (let i = 0; i < name.length; i++) if (!this.#allows(name.charCodeAt(i), i === 0 ? 1 : 2)) return false;
    return true;
  }

  /** A name that was not given is spelled as it would have been, unless that spelling is taken. */
  spell(name: string): string {
    const given = this.toWire.get(name);
    if (given !== undefined) return given;
    const wire = this.#readable(name);
    return wire === undefined || this.toClient.has(wire) ? this.#withDigest(name) : wire;
  }

  #give(name: string, wire: string): void {
    this.toWire.set(name, wire);
    this.toClient.set(wire, name);
  }

  #prefixed(name: string): string {
    return name.startsWith(MCP) ? name : this.#prefix + name;
  }

  /** The name itself, or with `__` for its dots, if that is legal and reads back. */
  #readable(name: string): string | undefined {
    if (name.length === 0 || name.length > this.#maxLength) return undefined;
    const plain = this.#prefixed(name);
    if (this.isLegal(plain)) return plain;
    const escaped = name.replaceAll(".", "__");
    const wire = this.#prefixed(escaped);
    return this.isLegal(wire) && escaped.replaceAll("__", ".") === name ? wire : undefined;
  }

  #withDigest(name: string): string {
    const room = Math.min(this.#maxLength, MAX_MADE_UP_LENGTH) - DIGEST_LENGTH - 1;
    // No rule forbids a later letter or digit, so only other characters are looked at.
    const clean = (text: string): string =>
      text.replace(/[^a-z\d]/gi, (c) => (this.#allows(c.charCodeAt(0), 2) ? c : c === "." ? "__" : "_"));
    const short = name.length > 2 * room ? name.slice(0, room) + name.slice(-room) : name;
    let stem = this.#prefixed(/[a-z0-9]/i.test(short) ? clean(short) : "tool");
    if (!this.#allows(stem.charCodeAt(0), 1)) stem = `tool_${stem}`;
    // Long names tend to share their start and differ at the end, so the middle goes.
    const tail = Math.floor(room * 0.4);
    if (stem.length > room) stem = stem.slice(0, room - tail) + stem.slice(stem.length - tail);

    for (let attempt = 0; ; attempt++) {
      const digest = hash("sha256", Buffer.from(`${attempt}:${name}`, "utf16le"));
      const wire = `${stem}_${digest.slice(0, DIGEST_LENGTH)}`;
      if (!this.toClient.has(wire)) return wire;
    }
  }
}
