// The wall decides where a restored secret may go. It sees placeholders and what is known about them, never a value,
// except in `deniedBy`. It reads calls as text and runs nothing, so it is a check on ordinary commands, not a sandbox.
import type { Config } from "../config/schema.js";
import type { Traits } from "../detect/types.js";
import { CoatcheckError } from "../errors.js";
import { type Call, readCall } from "./calls.js";
import { createDenyRule } from "./deny.js";
import type { Flow } from "./flow.js";
import { covers, hostsOf, isPublic } from "./hosts.js";
import { readLink } from "./links.js";

export type { Call };

export interface Ticket {
  placeholder: string;
  traits: Traits;
}

export interface Sending {
  placeholder: string;
  host: string;
  /** False if the value is restored, and the sending only logged. */
  withheld: boolean;
  /** The one line of YAML that would allow it. */
  allowWith: string;
}

export interface Wall {
  /** One entry for each secret that the call sends to a public host that is not its home. */
  judgeCall(call: Call, tickets: readonly Ticket[]): Sending[];
  /** The same for an image or link URL in prose. */
  judgeUrl(url: string, tickets: readonly Ticket[]): Sending[];
  runsInShell(call: Call, placeholder: string): boolean;
  /** Whether any deny rule is set. */
  readonly denies: boolean;
  /** The name of the first rule that denies this call, whose values are restored. */
  deniedBy(call: Call): string | undefined;
}

/** How many hosts one suggested line names. */
const MAX_SUGGESTED_HOSTS = 8;

const yamlWord = (text: string): string =>
  /^(?!(?:true|false|null)$)[A-Za-z_][\w.-]*$|^\d+(?:\.\d+){3}$/i.test(text) ? text : JSON.stringify(text);

const homeHosts = (home: string): string[] =>
  hostsOf(home.includes("://") ? home : `x://${home.replace(/^\*?\./, "")}`);

function readHomes(homes: Config["wall"]["homes"]): Map<string, string[]> {
  const check = (home: string): string[] => {
    const hosts = homeHosts(home);
    if (hosts.length === 1) return hosts;
    throw new CoatcheckError(
      "config",
      "wall.homes holds an entry that is not one host. Write hosts like api.example.com.",
    );
  };
  return new Map(Object.entries(homes).map(([key, list]) => [key, list.flatMap(check)]));
}

export async function createWall(config: Config["wall"], home: string): Promise<Wall> {
  const configured = readHomes(config.homes);
  const rules = await Promise.all(config.deny.map((entry) => createDenyRule(entry, home)));
  /** A call is asked about once for each of its placeholders, and read once. */
  const flows = new WeakMap<Call, Flow>();

  function flowOf(call: Call): Flow {
    const flow = flows.get(call) ?? readCall(call);
    flows.set(call, flow);
    return flow;
  }

  /** Undefined for a secret with no known home. A private key's only homes are those that the user gives it. */
  function homesOf({ placeholder, traits }: Ticket): string[] | undefined {
    const lists = [placeholder, traits.name, traits.rule].map((key) => (key ? configured.get(key) : undefined));
    if (traits.category === "private-key") lists.push([]);
    else if (traits.homes?.length) lists.push(traits.homes.flatMap(homeHosts));
    return lists.some(Boolean) ? lists.flatMap((list) => list ?? []) : undefined;
  }

  function allowWith({ placeholder, traits }: Ticket, hosts: readonly string[]): string {
    // Each line of a key has its own placeholder, so one of them would not do.
    const unnamed = traits.category === "private-key" ? traits.rule : placeholder;
    const key = traits.name && /^[\w.-]{1,128}$/.test(traits.name) ? traits.name : unnamed;
    const list = [...(configured.get(key) ?? []), ...hosts].map(yamlWord).join(", ");
    return `wall: { homes: { ${yamlWord(key)}: [${list}] } }`;
  }

  function judge(flow: Flow, tickets: readonly Ticket[]): Sending[] {
    const strangersByHomes = new Map<string, string[]>();
    const unique = new Map(tickets.map((ticket) => [ticket.placeholder, ticket]));
    return [...unique.values()].flatMap((ticket) => {
      const { placeholder } = ticket;
      const homes = homesOf(ticket);
      const strangers = (hosts: Iterable<string>): string[] =>
        [...hosts]
          .filter((host) => isPublic(host) && !homes?.some((home) => covers(home, host)))
          .slice(0, MAX_SUGGESTED_HOSTS);
      const key = homes?.join(" ") ?? "";
      const shared = strangersByHomes.get(key) ?? strangers(flow.hosts);
      strangersByHomes.set(key, shared);

      const found = new Set([
        ...strangers(flow.carried.get(placeholder) ?? []),
        ...(flow.inPlay.has(placeholder) ? shared : []),
      ]);
      // A hidden address is not sent to itself.
      found.delete(placeholder.toLowerCase());
      const [host] = found;
      if (host === undefined) return [];
      const withheld = homes !== undefined || config.unknown === "withhold";
      return [{ placeholder, host, withheld, allowWith: allowWith(ticket, [...found]) }];
    });
  }

  return {
    judgeCall: (call, tickets) => (tickets.length > 0 ? judge(flowOf(call), tickets) : []),
    judgeUrl: (url, tickets) => judge(readLink(url), tickets),
    runsInShell: (call, placeholder) => flowOf(call).inShell.has(placeholder),
    denies: rules.length > 0,
    deniedBy: (call) => rules.find((rule) => rule.matches(call))?.name,
  };
}
