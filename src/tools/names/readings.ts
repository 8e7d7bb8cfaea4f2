// Which offered tool a model meant by a name. The first reading that fits any tool decides, and only if exactly one
// fits. There is no edit distance and no match on part of a word. Time is linear in the length of the name.
import { type Steps, Work } from "../../steps.js";
import { DIGEST_LENGTH, MCP, type Spellings } from "./spelling.js";

export interface Reading {
  name: string;
  reading: string;
}

const NOISY_START = /^(?:functions?|default_api|tools?)(?:[.:/]|::)(?!:)/;
/** Kimi numbers its calls (`Bash:0`); others write the name as a call. */
const NOISY_END = /(?::\d{1,4}|\(\))$/;
const QUOTED = /^(["'`])(.*)\1$/s;
const DIGEST = new RegExp(`[_-][0-9a-f]{${DIGEST_LENGTH - 2},${DIGEST_LENGTH + 2}}$`, "i");

const fold = (name: string): string => name.toLowerCase().replace(/[-_]/g, "");

/** `mcp__gh__` for `mcp__gh__list`; empty for a name under no server. */
function serverOf(name: string): string {
  const end = name.startsWith(MCP) ? name.indexOf("__", MCP.length + 1) : -1;
  return end < 0 ? "" : name.slice(0, end + 2);
}

/** The name with more and more noise taken off. A tool may really be called `tools.read`, so each stage is tried. */
function withoutNoise(produced: string): string[] {
  const trimmed = (produced.split("<|", 1)[0] as string).trim().replace(QUOTED, "$2");
  const ended = trimmed.replace(NOISY_END, "");
  return [trimmed, ended, ended.replace(NOISY_START, "")];
}

/** From a key to the wire names that have it. */
class Index {
  readonly #wires = new Map<string, string[]>();

  add(key: string, wire: string): void {
    const wires = this.#wires.get(key);
    if (wires) wires.push(wire);
    else this.#wires.set(key, [wire]);
  }

  get(key: string): string[] {
    return this.#wires.get(key) ?? [];
  }
}

export class Readings {
  readonly #names: Spellings;
  readonly #prefix: string;
  readonly #folded = new Index();
  readonly #digests = new Index();
  readonly #stems = new Index();
  /** Other servers' tools, by what follows the server. */
  readonly #foreign = new Index();
  /** The first segments of the client's dotted names. */
  readonly #dotted = new Set<string>();
  #longest = 0;

  constructor(names: Spellings, prefix: string) {
    this.#names = names;
    this.#prefix = prefix;
  }

  /** Call it once, before `read`. */
  *index(): Steps<this> {
    const [names, prefix, work] = [this.#names, this.#prefix, new Work()];
    for (const [name, wire] of names.toWire) {
      this.#longest = Math.max(this.#longest, wire.length);
      this.#folded.add(fold(wire), wire);
      if (name !== wire) this.#folded.add(fold(name), wire);
      const server = serverOf(wire);
      if (server && server !== prefix) this.#foreign.add(wire.slice(server.length), wire);
      if (name.indexOf(".") > 0) this.#dotted.add(name.slice(0, name.indexOf(".")));
      if (work.isDue(name.length)) yield;
    }
    for (const wire of names.digested) {
      this.#digests.add(wire.slice(-DIGEST_LENGTH - 1), wire);
      // Without a letter or digit of its own, a stem says nothing about the tool.
      if (/[a-z0-9]/i.test(names.toClient.get(wire) as string))
        this.#stems.add(fold(wire.slice(0, -DIGEST_LENGTH)), wire);
      if (work.isDue(wire.length)) yield;
    }
    return this;
  }

  read(produced: string): Reading {
    const { toWire, toClient } = this.#names;
    if (toWire.has(produced)) return { name: produced, reading: "client" };
    let name = produced;
    for (name of withoutNoise(produced)) {
      const client = toClient.get(name) ?? (toWire.has(name) ? name : undefined);
      if (client !== undefined) return { name: client, reading: "noise" };
    }
    for (const [reading, wires] of this.#candidates(name)) {
      const fits = new Set(wires.map((wire) => toClient.get(wire)).filter((client) => client !== undefined));
      if (fits.size > 1) break;
      for (const client of fits) return { name: client, reading };
    }
    const dotted = produced.includes("__") && this.#dotted.has(produced.slice(0, produced.indexOf("__")));
    return { name: dotted ? produced.replaceAll("__", ".") : produced, reading: "unknown" };
  }

  /** Each reading in turn, with the wire names that it would accept. */
  *#candidates(name: string): Generator<[reading: string, wires: string[]]> {
    const server = serverOf(name);
    const tails = this.#tails(name, server.length - 2);
    if (server) {
      const segment = server.slice(MCP.length);
      let repeatsEnd = server.length;
      while (name.startsWith(segment, repeatsEnd)) repeatsEnd += segment.length;
      const repeated = tails.filter((tail) => name.length - tail.length <= repeatsEnd);
      yield ["repeated", repeated.map((tail) => server + tail)];
      yield ["suffix", tails.filter((tail) => tail.startsWith(server))];
    }

    // Folding alone would read `mcp__a__bc` as `mcp__ab__c`.
    const sameServer = (wire: string): boolean => !server || !serverOf(wire) || fold(serverOf(wire)) === fold(server);
    yield ["spelling", this.#folded.get(fold(name)).filter(sameServer)];
    yield ["digest", this.#digests.get(name.slice(-DIGEST_LENGTH - 1).toLowerCase()).filter(sameServer)];
    const stems = [name, name.replace(DIGEST, "")].flatMap((stem) => this.#stems.get(fold(stem)));
    yield ["digest", stems.filter(sameServer)];

    if (!server || server !== this.#prefix) return;
    const inner = name.slice(server.length);
    yield ["server", [inner.startsWith(MCP) ? inner : MCP + inner, ...this.#foreign.get(inner)]];
    yield ["segments", tails.map((tail) => server + tail)];
  }

  /** What follows each `__` from `from` on, as far as it is short enough to be part of a wire name. */
  #tails(name: string, from: number): string[] {
    const tails: string[] = [];
    let at = name.indexOf("__", Math.max(from, name.length - this.#longest - 2));
    for (; at >= 0; at = name.indexOf("__", at + 1)) tails.push(name.slice(at + 2));
    return tails;
  }
}
