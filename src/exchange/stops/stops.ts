// What is said about a call that the gate has stopped: to the person, to the model, and in the record.

import { VARIABLE_NAME } from "../../config/variable-name.js";
import type { Issued } from "../../core/ledger.js";
import type { Release, Sending, Stop } from "../../core/release.js";
import { CoatcheckError, withoutPrefix } from "../../errors.js";
import { readTrustedHost } from "../../wall/homes.js";
import { NOBODY } from "../memory.js";
import type { Turn } from "../turn.js";

/** How the name of a stopped call begins, and how the line about it does. Clients' histories hold both. */
export const STOPPED_NAME = "coatcheck_stopped_";
export const STOPPED_LINE = "coatcheck: stopped ";
export const NAME_DIGITS = 12;
/** A different name for each stop defeats the agents' own guards against loops, so we have one. */
export const MAX_STOPS_IN_A_ROW = 5;
const MAX_LINES = 16;
const MAX_LISTED = 4;
const MAX_SECRETS = 16;
const MAX_RECORDED = 400;
/** The line is pasted into a shell, so only plain words go into its command. */
const HOST = /^(?!.*\.invalid$)[a-z\d][a-z\d.:-]*$/i;

export interface DescribedStop {
  /** One line for the person. */
  line: string;
  /** The call's result, for the model. It has no placeholder, since it goes up as the client's text. */
  explanation: string;
  /** For a reply that cannot go on. */
  error: CoatcheckError;
}

export interface StoppedCall extends DescribedStop {
  /** What the client gets in place of the tool's name. */
  name: string;
  stopsInARow: number;
  /** All the text that was added to the reply, once that is known. */
  note?: string;
}

/** A turn whose request answers stopped calls. */
export interface TurnAfterStops extends Turn {
  stopsInARow?: number;
}

function listed(words: readonly string[]): string {
  const unique = [...new Set(words)];
  const named = unique.length > MAX_LISTED ? [...unique.slice(0, MAX_LISTED), "more"] : unique;
  return new Intl.ListFormat("en-GB").format(named);
}

function nameOf({ report }: Turn, issued: Issued | undefined): string | undefined {
  const name = issued?.traits.name;
  return name && VARIABLE_NAME.test(name) && report.safe(name) === name ? name : undefined;
}

/** How many values have each name, counted once for a reply. */
const namesakes = new WeakMap<Turn, Map<string | undefined, number>>();

/** What `--secret` takes for this value and no other. For a line of a private key, that brings the other lines too. */
function handleOf(turn: Turn, issued: Issued): string {
  let counts = namesakes.get(turn);
  if (!counts) {
    counts = new Map();
    for (const { traits } of turn.position.account.ledger.entries())
      counts.set(traits.name, (counts.get(traits.name) ?? 0) + 1);
    namesakes.set(turn, counts);
  }
  const name = nameOf(turn, issued);
  return name && !issued.of && counts.get(name) === 1 ? name : issued.placeholder;
}

function canBeTrusted({ report }: Turn, host: string): boolean {
  try {
    return HOST.test(host) && report.safe(host) === host && readTrustedHost(host) !== "";
  } catch {
    return false;
  }
}

/** What to type to let these values through, if that can be done by a command. */
function trustCommand(turn: Turn, sendings: readonly Sending[]): string | undefined {
  const { caller, ledger } = turn.position.account;
  if (caller === NOBODY || !turn.policy.config.wall.callersMayTrust) return undefined;
  const byHost = new Map<string, Map<string, string>>();
  for (const { placeholder, hosts } of sendings)
    for (const host of hosts) {
      const issued = ledger.get(placeholder);
      if (!issued || !canBeTrusted(turn, host)) return undefined;
      const secrets = byHost.get(host) ?? new Map<string, string>();
      const key = issued.traits.category === "private-key" ? "" : placeholder;
      byHost.set(host, secrets.set(key, secrets.get(key) ?? handleOf(turn, issued)));
    }
  const commands = [...byHost]
    .slice(0, MAX_LISTED)
    .map(([host, secrets]) =>
      [`coatcheck trust ${host}`, ...[...secrets.values()].slice(0, MAX_SECRETS)].join(" --secret "),
    );
  return commands.join(" && ");
}

/** Records values that a call or a link sends to foreign hosts, or would have. */
export function noteSendings(turn: Turn, sendings: readonly Sending[], where: string, text: string): void {
  const { report, position } = turn;
  for (const sending of sendings) {
    const { placeholder, hosts, withheld, allowWith } = sending;
    const issued = position.account.ledger.get(placeholder);
    if (issued)
      report.noteValue(withheld ? "withheld" : "sent", issued, `${where} ${hosts.join()}`, () => ({
        where,
        context: where === "link" ? report.safe(text) : report.contextIn(text, text.indexOf(placeholder), placeholder),
        ...report.hosts(hosts),
        advice: withheld ? report.mask(allowWith) : undefined,
        command: withheld ? trustCommand(turn, [sending]) : undefined,
      }));
  }
}

/** Words a stop, and records it. `tool` is "" for text that is not known to be a call. */
export function describeStop(turn: Turn, tool: string, input: string, { stop, sendings }: Release): DescribedStop {
  const { report, position } = turn;
  const { ledger } = position.account;
  const { reason, placeholder, why } = stop as Stop;
  const secretOf = (one: string): string => nameOf(turn, ledger.get(one)) ?? "a secret";
  const refused = why ? [] : sendings.filter(({ withheld }) => withheld);
  let because: string;
  let remedy = "Ask for it another way, or do it yourself.";
  let hint = "Write the call another way, or ask the user to do it.";
  if (why) {
    because = placeholder ? `${secretOf(placeholder)} cannot be written there safely: ${why}` : why;
    const issued = placeholder ? ledger.get(placeholder) : undefined;
    report.stopped({ tool, reason, issued, advice: `It was stopped because ${because}.`, input });
  } else {
    const hosts = refused.flatMap((sending) =>
      sending.hosts.map((host) => report.safe(host).replace(/[^\w.:-]/g, "?")),
    );
    because = `it would send ${listed(refused.map((sending) => secretOf(sending.placeholder)))} to ${listed(hosts)}`;
    hint = "The user has been shown how to allow that. Ask them, and repeat the call once they have, or do without it.";
    const command = trustCommand(turn, refused);
    if (command) remedy = `To allow that, run: ${command}`;
    else if (hosts.every((host) => HOST.test(host)))
      remedy = `To allow that, add this to coatcheck's configuration: ${report.mask(refused[0]?.allowWith ?? "")}`;
    for (const sending of refused.slice(0, MAX_RECORDED)) {
      const issued = ledger.get(sending.placeholder);
      report.stopped({ tool, reason, issued, hosts: sending.hosts, command: trustCommand(turn, [sending]), input });
    }
  }
  const what = tool ? `a call to ${report.safe(tool).replace(/[^\w.:/-]/g, "?")}` : "a reply that a client could run";
  const sentence = `stopped ${what}, because ${because}. ${remedy}`;
  return {
    line: `coatcheck: ${sentence}`,
    explanation: `coatcheck, which guards the user's secrets, stopped this call, because ${because}. Nothing was run. ${hint}`,
    error: new CoatcheckError("policy", sentence),
  };
}

/** Gives a stopped call its name, which follows from `identity` so that a reply that is fetched again reads the same. */
export function stopCall(turn: TurnAfterStops, stop: DescribedStop, identity: string): StoppedCall {
  const { account, replyTurn } = turn.position;
  const stopsInARow = (turn.stopsInARow ?? 0) + 1;
  if (stopsInARow > MAX_STOPS_IN_A_ROW)
    throw new CoatcheckError(
      "policy",
      `${withoutPrefix(stop.line)}\nThat came after ${MAX_STOPS_IN_A_ROW} stopped calls in a row, so the reply ends here.`,
    );
  const digest = Buffer.from(account.digests.of(`${replyTurn} ${identity}`), "base64url");
  const digits = String(digest.readUIntBE(0, 6) % 10 ** NAME_DIGITS).padStart(NAME_DIGITS, "0");
  return { ...stop, name: STOPPED_NAME + digits, stopsInARow };
}

/** The text that tells the person of these stops. Each stop keeps it, to take it out of the history again. */
export function noteFor(stops: readonly StoppedCall[]): string {
  const lines = [...new Set(stops.map(({ line }) => line))];
  const more = `${STOPPED_LINE}more calls than these. "coatcheck log" lists them.`;
  const note = (lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES), more] : lines).join("\n\n");
  for (const stop of stops) stop.note = note;
  return note;
}
