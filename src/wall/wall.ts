// The wall decides where a restored secret may go. It sees placeholders and what is known about them, never a value,
// except in `deniedBy`. It reads calls as text and runs nothing, so it is a check on ordinary commands, not a sandbox.
import type { Config } from "../config/schema.js";
import { Unreadable } from "../syntax/allowance.js";
import type { Call } from "../syntax/call.js";
import { isEditingTool } from "../syntax/tools.js";
import { readCall } from "./calls.js";
import { createDenyRule } from "./deny.js";
import { Flow } from "./flow.js";
import { Homes, type Ticket } from "./homes.js";
import { TOO_LONG } from "./hosts.js";
import { readLink } from "./links.js";
import { namesCoatcheck } from "./loosening.js";
import { kinWords } from "./settings.js";

export type { Call, Ticket };

/** A secret on its way to public hosts that are neither its homes nor trusted with it. */
export interface Sending {
  placeholder: string;
  hosts: string[];
  /** False if the value is restored, and the sending only recorded. */
  withheld: boolean;
  /** The one line of YAML that would allow it. */
  allowWith: string;
}

export interface Verdict {
  /**
   * `sends`: at least one sending is withheld. `loosens`: the call runs a command that loosens coatcheck.
   * `unreadable`: it is beyond a limit of the readers. Only `passes` lets all values through.
   */
  kind: "passes" | "sends" | "loosens" | "unreadable";
  sendings: Sending[];
  /** For `loosens` and `unreadable`: a clause that says why, and quotes nothing from the call. */
  reason?: string;
}

export interface Wall {
  judge(call: Call, tickets: readonly Ticket[]): Verdict;
  /** The sendings of an image or link URL in prose. */
  judgeUrl(url: string, tickets: readonly Ticket[]): Sending[];
  /** Undefined for a secret that may go to any host. */
  homesOf(ticket: Ticket): string[] | undefined;
  /** Those of `hosts` that are public, and neither a home of this secret nor trusted with it. */
  foreign(ticket: Ticket, hosts: Iterable<string>): string[];
  /** Whether `wall.homes` has a key for this name. */
  hasHomesFor(name: string | undefined): boolean;
  /** Whether a tool only edits files. Its calls send nothing and loosen nothing, so they may stream. */
  onlyEdits(name: string): boolean;
  /** Whether any deny rule is set. */
  readonly denies: boolean;
  /** The name of the first rule that denies this call, whose values are restored. */
  deniedBy(call: Call): string | undefined;
}

/** How many hosts one sending names. */
const MAX_NAMED_HOSTS = 32;

const yamlWord = (text: string): string =>
  /^(?!(?:true|false|null)$)[A-Za-z_][\w.-]*$|^\d+(?:\.\d+){3}$/i.test(text) ? text : JSON.stringify(text);

const PASSES: Verdict = { kind: "passes", sendings: [] };

function flowFor(tickets: readonly Ticket[]): Flow {
  const byPlaceholder = new Map(tickets.map(({ placeholder, traits }) => [placeholder, traits]));
  return new Flow((placeholder) => {
    const { name = "", rule = "" } = byPlaceholder.get(placeholder) ?? {};
    return [name, rule].flatMap((each) => kinWords(each).slice(0, 1));
  });
}

export async function createWall(config: Config["wall"], home: string): Promise<Wall> {
  const homes = new Homes(config);
  const rules = await Promise.all(config.deny.map((entry) => createDenyRule(entry, home)));
  const enforces = config.mode === "enforce";

  function allowWith({ placeholder, traits }: Ticket, hosts: readonly string[]): string {
    // Each line of a key has its own placeholder, so one of them would not do.
    const unnamed = traits.category === "private-key" ? traits.rule : placeholder;
    const key = traits.name && /^[\w.-]{1,128}$/.test(traits.name) ? traits.name : unnamed;
    const list = [...(homes.configuredFor(key) ?? []), ...hosts].map(yamlWord).join(", ");
    return `wall: { homes: { ${yamlWord(key)}: [${list}] } }`;
  }

  function sendingsOf(flow: Flow, tickets: readonly Ticket[]): Sending[] {
    const unique = new Map(tickets.map((ticket) => [ticket.placeholder, ticket]));
    return [...unique.values()].flatMap((ticket) => {
      const { placeholder } = ticket;
      const reached = new Set(flow.reached.get(placeholder));
      // A hidden address is not sent to itself.
      reached.delete(placeholder.toLowerCase());
      if (reached.size === 0) return [];
      const hosts = homes.foreign(ticket, reached).slice(0, MAX_NAMED_HOSTS);
      if (hosts.length === 0) return [];
      const withheld = enforces && homes.of(ticket) !== undefined;
      return [{ placeholder, hosts, withheld, allowWith: allowWith(ticket, hosts) }];
    });
  }

  function judge(call: Call, tickets: readonly Ticket[]): Verdict {
    const mayLoosen = enforces && !isEditingTool(call.name) && namesCoatcheck(call.input);
    if (config.mode === "off" || (tickets.length === 0 && !mayLoosen)) return PASSES;
    const flow = flowFor(tickets);
    try {
      readCall(call, flow);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      const guards = enforces && !isEditingTool(call.name) && tickets.some((ticket) => homes.of(ticket) !== undefined);
      return guards || mayLoosen ? { kind: "unreadable", sendings: [], reason: error.message } : PASSES;
    }
    const sendings = sendingsOf(flow, tickets);
    if (mayLoosen && flow.loosens) return { kind: "loosens", sendings, reason: flow.loosens };
    return { kind: sendings.some(({ withheld }) => withheld) ? "sends" : "passes", sendings };
  }

  function judgeUrl(url: string, tickets: readonly Ticket[]): Sending[] {
    if (config.mode === "off") return [];
    const flow = new Flow();
    try {
      readLink(url, flow);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      for (const { placeholder } of tickets) flow.reached.set(placeholder, new Set([TOO_LONG]));
    }
    return sendingsOf(flow, tickets);
  }

  function deniedBy(call: Call): string | undefined {
    return rules.find((rule) => {
      try {
        return rule.matches(call);
      } catch (error) {
        // What cannot be read cannot be cleared.
        if (error instanceof Unreadable) return true;
        throw error;
      }
    })?.name;
  }

  return {
    judge,
    judgeUrl,
    homesOf: (ticket) => homes.of(ticket),
    foreign: (ticket, hosts) => homes.foreign(ticket, hosts),
    hasHomesFor: (name) => homes.configuredFor(name) !== undefined,
    onlyEdits: isEditingTool,
    denies: rules.length > 0,
    deniedBy,
  };
}
