// One tool call of a reply, as the model wrote it, and the decision about it.

import type { Issued } from "../../core/ledger.js";
import { MAX_LENGTH, placeholdersIn } from "../../core/placeholder.js";
import type { Spelling } from "../../core/reply-pins.js";
import { Restorer } from "../../core/restorer.js";
import type { Span } from "../../detect/types.js";
import { CoatcheckError } from "../../errors.js";
import type { Call as WallCall } from "../../wall/wall.js";
import { spliceText, whole } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import type { Turn } from "../turn.js";

const SHELL_ACTIVE = /[\s"'`\\$&|;<>()*?!#~{}[\]]/;
/** How a request refers to turns that it does not hold. */
const KEPT_PAST = ['"previous_', '"conversation"', '"item_reference"'];

function plainLetter(sequence: string, hex: string | undefined): string {
  if (sequence === "\\/") return "/";
  const character = hex ? String.fromCharCode(Number.parseInt(hex, 16)) : sequence;
  return character === '"' || character === "\\" ? sequence : character;
}

/** The wall and plugins must read what the client will, so escapes of plain letters in JSON source are undone. */
const withPlainLetters = (source: string): string =>
  /\\(?:u00[2-7]|\/)/.test(source) ? source.replace(/\\(?:u00([2-7][\da-f])|.)/gi, plainLetter) : source;

export class Call {
  readonly #turn: Turn;
  readonly #inputs = new Map<string, { text: string; form: WallCall["form"] }>();
  /** The end of each field so far: a placeholder may be cut anywhere. */
  readonly #recent = new Map<string, string>();
  readonly #withheld = new Set<string>();
  /** Earlier tellings that a later event contradicted. A client may act on any of them. */
  readonly #contradicted: WallCall[] = [];
  #judged: string | undefined;
  /** Only what the wall has seen, and let pass, is restored. */
  readonly cleared = new Set<string>();
  id = "";
  /** As the client knows it. */
  client: Spelling | undefined;
  produced: Spelling | undefined;
  isPinned = false;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  get name(): string {
    return this.client?.name ?? "";
  }

  /** Codex's code mode. */
  get isScript(): boolean {
    return this.name === "exec";
  }

  seeWhole(field: string, node: JsonNode, form: WallCall["form"]): boolean {
    if (node.kind === "string") return this.see(field, node.text as string, form, true);
    return this.see(field, withPlainLetters(node.source), "json", true);
  }

  /** Takes a piece of a field, or all of it. Returns whether the call must be held until it is complete. */
  see(field: string, text: string, form: WallCall["form"], isWhole = false): boolean {
    const { policy, plugins, thread } = this.#turn;
    const earlier = this.#inputs.get(field)?.text ?? "";
    if (isWhole && text === earlier) return false;
    if (isWhole && earlier !== "") this.#contradicted.push(this.#whole());
    this.#inputs.set(field, { text: isWhole ? text : earlier + text, form });
    const window = isWhole ? text : (this.#recent.get(field) ?? "") + text;
    this.#recent.set(field, window.slice(-2 * MAX_LENGTH));
    const { ledger } = thread.account;
    return policy.wall.denies || plugins.has("call") || (ledger.size > 0 && ledger.resembled(window) !== undefined);
  }

  /** Decides which values the complete call gets. Throws if it must not reach the client at all. */
  judge(): void {
    for (const call of [...this.#contradicted.splice(0), this.#whole()]) this.#judge(call);
  }

  #judge(written: WallCall): void {
    const { policy, plugins, report, thread, hides } = this.#turn;
    const { ledger } = thread.account;
    if (written.input === this.#judged) return;
    this.#judged = written.input;

    const issuedIn = (text: string): Span[] =>
      hides ? placeholdersIn(text, (found) => ledger.get(found) !== undefined) : [];
    const exact = issuedIn(written.input);
    // As it was written, since a placeholder with an escape in it would not be restored.
    const miscopied = hides && ledger.size > 0 ? this.#miscopied(written.input, exact) : undefined;
    if (miscopied)
      throw new CoatcheckError(
        "provider",
        `the model miscopied the placeholder ${miscopied} in a call to ${report.safe(this.name)}, which could have overwritten the real value. Try again.`,
      );
    if (exact.length === 0 && !policy.wall.denies && !plugins.has("call")) return;

    const call = written.form === "json" ? { ...written, input: withPlainLetters(written.input) } : written;
    const spans = call.input === written.input ? exact : issuedIn(call.input);
    const tickets = new Map(spans.map(({ start, end }) => [ledger.get(call.input.slice(start, end)) as Issued, start]));
    const details = (issued: Issued): { where: string; context: string } => ({
      where: `call ${report.safe(this.name)}`,
      context: report.contextIn(call.input, tickets.get(issued) as number, issued.placeholder),
    });
    for (const { placeholder, host, withheld, allowWith } of tickets.size > 0
      ? policy.wall.judgeCall(call, [...tickets.keys()])
      : []) {
      const issued = ledger.get(placeholder) as Issued;
      if (withheld) this.#withheld.add(placeholder);
      report.noteValue(withheld ? "withheld" : "sent", issued, host, () => ({
        ...details(issued),
        host: report.safe(host),
        advice: withheld ? report.mask(allowWith) : undefined,
      }));
    }
    for (const issued of tickets.keys()) {
      if (this.#withheld.has(issued.placeholder)) this.cleared.delete(issued.placeholder);
      else this.cleared.add(issued.placeholder);
      if (
        this.cleared.has(issued.placeholder) &&
        SHELL_ACTIVE.test(issued.value) &&
        policy.wall.runsInShell(call, issued.placeholder)
      )
        report.noteValue("shell", issued, this.name, () => ({
          ...details(issued),
          advice: "The value has characters that a shell acts on. If the command misbehaves, check its quoting.",
        }));
    }

    plugins.call(this.name, call.input);
    if (!policy.wall.denies) return;
    const restorer = new Restorer(ledger, call.form, ({ placeholder }) => this.cleared.has(placeholder));
    const rule = policy.wall.deniedBy({ ...call, input: spliceText(call.input, restorer.push(call.input, true)) });
    if (rule)
      throw new CoatcheckError(
        "policy",
        `a call to ${report.safe(this.name)} was stopped by the rule "${rule}". Ask for it another way, or change wall.deny.`,
      );
  }

  /** The placeholder that `input` has a near miss of. `exact` are the ones that it holds as they were issued. */
  #miscopied(input: string, exact: readonly Span[]): string | undefined {
    const { thread, body } = this.#turn;
    const suspects = new Set<string>();
    for (const { start, end } of exact)
      if (input[end] === input[end - 1] && !/\w/.test(input[end + 1] ?? "")) suspects.add(input.slice(start, end + 1));
    // A doubled last character is a true copy if the model read it so, which a past kept by the provider leaves open.
    if (suspects.size > 0 && body.length > 0) {
      const sent = whole(body);
      if (!thread.isStateful || !KEPT_PAST.some((mark) => sent.includes(mark)))
        for (const doubled of suspects) if (!sent.includes(doubled)) return doubled.slice(0, -1);
    }
    const blanks = exact.map((span) => ({ ...span, text: " " }));
    return thread.account.ledger.resembled(spliceText(input, blanks));
  }

  #whole(): WallCall {
    const inputs = [...this.#inputs];
    const [first] = inputs;
    if (inputs.length === 1 && first && !first[0].startsWith("$"))
      return { name: this.name, input: first[1].text, form: first[1].form };
    // Gemini streams arguments by their JSON paths.
    if (inputs.some(([field]) => field.startsWith("$"))) {
      const members = inputs.map(
        ([field, { text }]) =>
          `${JSON.stringify(field.replace(/\[\d+\]/g, "").replace(/.*\./, ""))}:${JSON.stringify(text)}`,
      );
      return { name: this.name, input: `{${members.join(",")}}`, form: "json" };
    }
    if (inputs.length > 0 && inputs.every(([, { form }]) => form === "json"))
      return { name: this.name, input: `[${inputs.map(([, { text }]) => text).join(",")}]`, form: "json" };
    return { name: this.name, input: inputs.map(([, { text }]) => text).join("\n"), form: "text" };
  }
}
