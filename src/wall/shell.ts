// Follows values through a shell script: through its words, variables, pipes, redirections and functions. What each
// program does with them is for invocation.ts to say.
import { TOKEN_COST } from "../syntax/allowance.js";
import { UNKNOWN } from "../syntax/piece.js";
import { ASSIGNMENT, programAt, programOf } from "../syntax/programs.js";
import { type Command, type Part, type Pipeline, parseShell, type Redirection, type Word } from "../syntax/shell.js";
import { Files } from "./files.js";
import { type Flow, known, NOTHING, type Value } from "./flow.js";
import { invoke, type Machine } from "./invocation.js";
import { type Setting, sendBySettings } from "./settings.js";
import { Variables } from "./variables.js";

const SOCKET = /^\/dev\/(?:tcp|udp)\/([^/]+)/;
/** Many such lines say no more than one, and each would be read as a command if the output is run. */
const UNKNOWN_LINES = new RegExp(`${UNKNOWN}[\\n${UNKNOWN}]*${UNKNOWN}`, "g");
const DECLARES = /^(?:export|declare|typeset|local|readonly|set|setenv)$/;

function settingOf(word: Value): Setting[] {
  const [all, name] = ASSIGNMENT.exec(word.text) ?? [];
  return all && name ? [[name, { ...word, text: word.text.slice(all.length) }]] : [];
}

export class Shell implements Machine {
  readonly flow: Flow;
  readonly files: Files;
  readonly variables: Variables;
  readonly #functions = new Map<string, Pipeline[]>();
  readonly #running = new Set<string>();
  /** The hosts that `exec 3<>/dev/tcp/…` has left open. */
  readonly #sockets: string[] = [];
  /** While a file is sourced or `set -a` holds, every variable may be exported. */
  exportsAll = false;
  parts: Set<string> | undefined;

  constructor(flow: Flow) {
    this.flow = flow;
    this.files = new Files(flow);
    this.variables = new Variables(flow);
  }

  /** Reads a script, and returns its output. One that runs itself is read once. */
  run(script: Value, input: Value = NOTHING, args: readonly Value[] = []): Value {
    const { allowance } = this.flow;
    if (this.#running.has(script.text)) return NOTHING;
    this.#running.add(script.text);
    // What is behind an unknown part of the text is behind each unknown word that comes of it.
    const settings = [...this.#positionals(args), [UNKNOWN, { ...script, text: UNKNOWN }] as const];
    const read = (): Value => this.#pipelines(parseShell(script.text, allowance).pipelines, input);
    const output = allowance.inside(() => this.variables.within(settings, read));
    this.#running.delete(script.text);
    return output;
  }

  /** What stays exported reaches whatever a later call runs. */
  finish(): void {
    sendBySettings(this.flow, "", this.variables.exported(), []);
  }

  #positionals(args: readonly Value[]): Setting[] {
    if (args.length === 0) return [];
    const all = this.flow.join(args.slice(1), " ");
    return [...args.slice(0, 10).map((arg, i): Setting => [String(i), arg]), ["@", all], ["*", all]];
  }

  #pipelines(pipelines: readonly Pipeline[], input: Value): Value {
    const outputs = pipelines.map((pipeline) => pipeline.reduce((piped, next) => this.#command(next, piped), input));
    const printed = outputs.filter((output) => output !== NOTHING);
    const all = this.flow.join(printed, "\n");
    return printed.length > 1 ? { ...all, text: all.text.replace(UNKNOWN_LINES, UNKNOWN) } : all;
  }

  #part({ text, variable, operand, commands, script }: Part, input: Value): Value {
    const { flow, variables } = this;
    if (commands || script) {
      const output = commands ? this.#pipelines(commands, input) : this.run(known(script?.text ?? ""), input);
      return flow.madeFrom([output]);
    }
    const values = [
      ...(variable && variables.has(variable) ? [variables.get(variable)] : []),
      ...(operand?.text ? [this.#word(operand, input)] : []),
    ];
    if (values.length > 0) return values.length > 1 ? flow.madeFrom(values) : (values[0] as Value);
    return variable === undefined && text.includes(UNKNOWN) ? { ...variables.get(UNKNOWN), text } : known(text);
  }

  #word({ runs }: Word, input: Value): Value {
    return this.flow.join(runs.map((part) => this.#part(part, input)));
  }

  /** A variable without quotes may hold several words. */
  #words(words: readonly Word[], input: Value): Value[] {
    return words.flatMap((word) => {
      const value = this.#word(word, input);
      const splits = word.runs.some(({ variable, isQuoted }) => variable && (!isQuoted || variable === "@"));
      if (!splits || ASSIGNMENT.test(word.text) || /\s/.test(word.text)) return value;
      this.flow.allowance.spend(8 * value.text.length);
      return value.text.split(/\s+/).map((text) => ({ ...value, text }));
    });
  }

  #command({ words, input, redirections, group }: Command, piped: Value): Value {
    const { flow, files } = this;
    flow.allowance.spend(TOKEN_COST * (2 + words.length));
    const reads = redirections
      .filter(({ operator }) => operator === "<")
      .map(({ target }) => this.#word(target, piped));
    const fed = [
      ...input.map((word) => this.#word(word, piped)),
      ...reads.flatMap((path) => [...files.read(path.text), ...(path.behind.length > 0 ? [path] : [])]),
    ];
    const stdin = fed.length > 0 ? flow.join(fed, "\n") : piped;
    const values = this.#words(words, stdin);
    this.#assignAsPowerShell(words, values, stdin);

    const output = group.length > 0 ? this.#group(values, group, stdin) : this.runWords(values, stdin);
    return this.#redirect(redirections, values, output);
  }

  /** After words, a group is an array, the body of a function, or an argument in PowerShell. */
  #group(words: readonly Value[], group: Pipeline[], input: Value): Value {
    const { flow } = this;
    const last = words.at(-1);
    if (!last) return this.#pipelines(group, input);
    const items = group.flat().flatMap((item) => this.#words(item.words, input));
    if (ASSIGNMENT.test(last.text))
      return this.runWords([...words.slice(0, -1), flow.join([last, flow.join(items, " ")])], input);
    const output = this.runWords([...words, flow.madeFrom([this.#pipelines(group, input), ...items])], input);
    if (!last.text.includes(UNKNOWN)) this.#functions.set(last.text, group);
    return output;
  }

  /** Returns what is left of a command's output for the next one. */
  #redirect(redirections: readonly Redirection[], values: readonly Value[], output: Value): Value {
    const { flow, files } = this;
    let isRedirected = false;
    for (const { operator, target } of redirections) {
      if (operator === "<") continue;
      const path = this.#word(target, output);
      const host = SOCKET.exec(path.text)?.[1];
      if (host) this.#sockets.push(...flow.hostsAt({ ...path, text: host }));
      if (host || operator === ">&") flow.send([output, ...(host ? [...values, path] : [])], this.#sockets);
      if (!/^>[>|]?$/.test(operator) || path.text.startsWith("/dev/std")) continue;
      files.write(path.text, output);
      isRedirected = true;
    }
    return isRedirected ? NOTHING : output;
  }

  /** Reads one command, and returns its output. */
  runWords(words: readonly Value[], input: Value = NOTHING): Value {
    const { flow, variables } = this;
    const texts = words.map(({ text }) => text);
    const at = programAt(texts);
    const program = programOf(texts[at] ?? "");
    const args = words.slice(at + 1);
    const settings = words.slice(0, at).flatMap(settingOf);
    const body = this.#functions.get(texts[0] ?? "");

    if (body) {
      // A function that calls itself is read once.
      this.#functions.delete(texts[0] as string);
      const output = flow.allowance.inside(() =>
        variables.within(this.#positionals(words), () => this.#pipelines(body, input)),
      );
      this.#functions.set(texts[0] as string, body);
      return output;
    }
    if (at === words.length && !texts.includes("env")) {
      for (const [name, value] of settings) variables.set(name, value, this.exportsAll);
    } else if (DECLARES.test(program)) this.#declare(program, args);
    else if (program === "for") variables.set(texts[at + 1] ?? "", flow.madeFrom(args.slice(2).map(asUrl)));
    else if (/^(?:read|mapfile|readarray)$/.test(program) || (program === "printf" && texts[at + 1] === "-v")) {
      const value = flow.madeFrom(program === "printf" ? args.slice(2) : [input]);
      for (const { text } of args) if (/^\w+$/.test(text)) variables.set(text, value);
    } else return variables.within(settings, () => invoke(this, { words, at, program, args, settings, input }));
    return NOTHING;
  }

  /** PowerShell is read by this reader too, which takes its `$name = value` for a variable and two more words. */
  #assignAsPowerShell(words: readonly Word[], values: readonly Value[], input: Value): void {
    const [first, second] = words;
    const variable = first?.runs[0]?.variable;
    const match = variable && /^\uffff(?::(\w+))?=/.exec(first.text + (second?.text === "=" ? "=" : ""));
    if (!match) return;
    const attached = this.#word({ ...first, runs: first.runs.slice(1) }, input);
    const rest =
      second?.text === "=" ? values.slice(2) : [{ ...attached, text: attached.text.slice(match[0].length - 1) }];
    const value = rest.length === 1 ? (rest[0] as Value) : this.flow.madeFrom(rest);
    this.variables.set(match[1] ?? variable, value, match[1] !== undefined);
    if (rest.length > 1) this.runWords(rest, input);
  }

  #declare(program: string, args: readonly Value[]): void {
    const { flow, variables } = this;
    const exports = /^(?:export|set|setenv)$/.test(program) || args.some(({ text }) => /^-\w*x/.test(text));
    if (program === "set" && args[0]?.text === "--")
      for (const [name, value] of this.#positionals(args)) variables.set(name, value);
    if (program === "set" && args.some(({ text }) => /^(?:-\w*a|allexport)/.test(text))) this.exportsAll = true;
    for (const arg of args) {
      flow.carry(arg);
      // `export $(cat .env)` sets whatever the file does.
      if (arg.text === UNKNOWN) for (const text of arg.behind) flow.allowance.spend(text.length);
      const words = arg.text === UNKNOWN ? arg.behind.flatMap((text) => text.split(/\s+/).map(known)) : [arg];
      flow.allowance.spend(TOKEN_COST * words.length);
      for (const [name, value] of words.flatMap(settingOf)) variables.set(name, value, exports);
      if (exports && /^\w+$/.test(arg.text) && variables.has(arg.text)) variables.export(arg.text);
    }
  }
}

/** Where a loop's variable stands for a host, each name in its list is one, whatever its ending. */
const asUrl = (item: Value): Value =>
  /^[\w.-]{1,253}\.[a-z]+(?:$|[:/])/i.test(item.text) ? { ...item, text: `${item.text} x://${item.text}` } : item;
