// Reads shell commands, and the code that they hand to interpreters, into a Flow. Text that only goes into a file is
// not in play, unless the same call also gives that file to something that talks to the network.
import type { Flow } from "./flow.js";
import { likelyHostsOf, UNKNOWN } from "./hosts.js";
import { readLiterals } from "./literals.js";
import {
  CLIENTS,
  INTERPRETERS,
  namesClient,
  PREFIXES,
  programOf,
  readArguments,
  SHELLS,
  TEXT_TOOLS,
} from "./programs.js";
import { type Command, MAX_NESTING, newCommand, type Pipeline, parseShell } from "./shell-syntax.js";
import { Variables } from "./variables.js";

const ASSIGNMENT = /^[A-Za-z_]\w*=/;
const SOCKET = /^\/dev\/(?:tcp|udp)\/([^/]+)/;
const SCRIPT_OPTION = /^(?:-[a-z]{0,4}c|-command|\/c)$/i;
const HOST_OPTION = /^(?:-[hH]|--?(?:host|hostname|server|registry|endpoint|url|proxy|connect|address|addr|uri))$/;
const HOST_SETTING = /(?:^|[\s;])(?:--)?(?:\w{0,40}(?:host|hostname|server|proxy|registry|endpoint))=([^\s;]+)/gi;
/** `DATABASE_URL=postgres://…` beside a token does not send the token to the database. */
const SERVICE_SETTING = /^(?:--env=)?[A-Za-z_]\w*=(?!https?:|wss?:|socks)[a-z][\w+:]{0,40}:\/\/\S*$/i;
const PROSE_OPTION = /^(?:-[a-z]?m|-[btfF]|--(?:message|body|title|notes|description|field|raw-field|homepage))$/;
/** A file given to one of these is used on this machine. */
const LOCAL_FILE_OPTION = /^(?:-i|--key|--cert|--cacert|--env-file)$/;
const WRITES_FILE = /\.write(?:_text|lines)?\(|(?:write|append)File|file_put_contents|\.dump\(/;
const REACHES_OUT =
  /request|urllib|urlopen|http|fetch|socket|smtp|ftp|axios|curl|wget|subprocess|child_process|system|popen|exec|spawn|eval|connect|client|\bnet\b|\bdns\b/i;

const baseName = (path: string): string => path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("@")) + 1);
const isKnown = (program: string): boolean => CLIENTS.has(program) || SHELLS.has(program) || INTERPRETERS.has(program);
const isPrefix = (word: string): boolean => PREFIXES.has(word) || ASSIGNMENT.test(word) || word.startsWith("-");

interface Invocation {
  command: Command;
  program: string;
  /** The words before the program, and after it. */
  before: string[];
  args: string[];
}

/** Looks through `sudo`, `timeout 5`, `docker exec app` and any other wrapper, by finding the first known program. */
function invocationOf(command: Command): Invocation {
  const { words } = command;
  let at = words.findIndex((word) => !isPrefix(word));
  const first = programOf(words[at] ?? "");
  if (at >= 0 && !TEXT_TOOLS.has(first) && !isKnown(first) && first !== "git" && first !== "gh") {
    const inner = words.findIndex((word) => word !== "." && !ASSIGNMENT.test(word) && isKnown(programOf(word)));
    if (inner >= 0) at = inner;
  }
  if (at < 0) return { command, program: "", before: words, args: [] };
  return { command, program: programOf(words[at] as string), before: words.slice(0, at), args: words.slice(at + 1) };
}

const editsInPlace = ({ program, args }: Invocation): boolean =>
  /^(?:sed|perl|yq)$/.test(program) && args.some((word) => /^(?:-[0-9a-zE]{0,5}i|--in-?place)/.test(word));

function onlyHandlesText(invocation: Invocation): boolean {
  const { program, args, command } = invocation;
  if (command.files.some((file) => SOCKET.test(file))) return false;
  if (program === "git") return args[0] === "apply";
  if (program === "perl")
    return editsInPlace(invocation) && !args.some((word) => /system|`|\b(?:use|qx|exec) |^-M/.test(word));
  if (program === "awk") return !args.some((word) => /system|getline|\| ?"/.test(word));
  if (program === "sed")
    return !args.some((word) => /(?:^|[;\d])e |[/|#][gi]?e$/.test(word) && namesClient(word.replaceAll("/", " ")));
  return TEXT_TOOLS.has(program);
}

/** The files that a text tool writes; an empty name for one that a patch names. */
function filesWritten(invocation: Invocation): string[] {
  const { program, args, command } = invocation;
  if (command.output && !command.output.startsWith("/dev/")) return [command.output];
  if (editsInPlace(invocation)) return args.slice(-1);
  if (/^(?:tee|sponge|\w+-content|out-file)$/.test(program)) return args.filter((word) => !/^(?:-|\/dev\/)/.test(word));
  return /patch|^git$/.test(program) ? [""] : [];
}

export class ShellReader {
  readonly #flow: Flow;
  readonly #variables: Variables;
  /** How much more text may be read. Scripts inside scripts are read once for each level. */
  #room: number;
  /** By file name, the commands that wrote to it. */
  readonly #written = new Map<string, string[]>();

  constructor(flow: Flow, callLength: number) {
    this.#flow = flow;
    this.#variables = new Variables(callLength);
    this.#room = 4096 + MAX_NESTING * callLength;
  }

  readText(text: string, depth = 0): void {
    this.#room -= text.length;
    if (depth > MAX_NESTING || this.#room < 0) this.#giveUp(text);
    else for (const pipeline of parseShell(text, this.#variables, depth)) this.#readPipeline(pipeline, depth);
  }

  readWords(words: string[]): void {
    this.#readPipeline({ commands: [newCommand(words)], source: words.join(" ") }, 0);
  }

  /** Python, JavaScript and the like. Code that writes a file and shows no sign of the network is an edit. */
  readCode(text: string, depth = 0): void {
    const { literals, code } = readLiterals(text);
    const importsNetwork = literals.some(({ text }) => /^(?:node:)?(?:https?|net|dns|tls|child_process)$/.test(text));
    if (WRITES_FILE.test(code) && !REACHES_OUT.test(code) && !importsNetwork) return;
    this.#flow.expose(text);
    this.#flow.sendToUrlsIn(code);
    for (const literal of literals) {
      this.#flow.hint(literal.text);
      this.#flow.sendToUrlsIn(literal.text);
      this.#flow.addHosts(likelyHostsOf(literal.text));
      if (namesClient(literal.text)) this.readText(literal.text, depth + 1);
    }
  }

  #giveUp(text: string): void {
    this.#flow.expose(text);
    this.#flow.hint(text);
    this.#flow.sendToComputed();
  }

  #readPipeline({ commands, source }: Pipeline, depth: number): void {
    const flow = this.#flow;
    const invocations = commands.map(invocationOf);
    const texts = invocations.filter(onlyHandlesText);
    const files = texts.length === commands.length ? texts.flatMap(filesWritten) : [];
    for (const name of new Set(files.map(baseName))) {
      const sources = this.#written.get(name) ?? [];
      sources.push(source);
      this.#written.set(name, sources);
    }
    if (files.length > 0) return;

    // A lone shell or interpreter decides for itself what is in play: its script may only write a file.
    const [first] = invocations;
    const delegates = commands.length === 1 && first && isKnown(first.program) && !CLIENTS.has(first.program);
    if (!delegates) flow.expose(source);
    const destinations = flow.destinations;
    const textSet = new Set(texts);
    let runsInput = false;
    for (const invocation of invocations) {
      if (!textSet.has(invocation)) runsInput = this.#readInvocation(invocation, depth) || runsInput;
      else for (const text of [...invocation.args, ...invocation.command.input]) flow.hint(text);
    }

    if (runsInput) {
      flow.runsDownload ||= invocations.some(
        ({ program }) => CLIENTS.has(program) && !/^(?:ssh|host|ping)$/.test(program),
      );
      flow.sendToComputed();
      for (const { args, command } of texts)
        for (const text of [args.join(" "), ...command.input]) this.readText(text, depth + 1);
    }
    if (flow.destinations > destinations && this.#written.size > 0)
      for (const command of commands) this.#sendFiles(command);
  }

  #sendFiles({ words, files }: Command): void {
    const paths = words.filter((_, i) => !LOCAL_FILE_OPTION.test(words[i - 1] ?? ""));
    for (const path of [...paths, ...files]) {
      const name = baseName(path.slice(path.lastIndexOf("=") + 1));
      if (name === "" || name === UNKNOWN) continue;
      for (const source of this.#written.get(name)?.splice(0) ?? []) this.#flow.expose(source);
    }
  }

  /** Returns whether it runs, as code, what the rest of its pipeline gives it. */
  #readInvocation(invocation: Invocation, depth: number): boolean {
    const flow = this.#flow;
    const { command, program, before, args } = invocation;
    for (const file of command.files) {
      const host = SOCKET.exec(file)?.[1];
      if (host) flow.sendTo(host);
    }
    this.#readUnknown(before, depth);
    if (SHELLS.has(program) || INTERPRETERS.has(program)) return this.#readRunner(invocation, depth);

    for (const text of command.input) flow.hint(text);
    const client = CLIENTS.get(program);
    if (!client) {
      const words = command.words.slice(before.length);
      const prose = (i: number): boolean => /^(?:git|gh)$/.test(program) && PROSE_OPTION.test(words[i - 1] ?? "");
      this.#readUnknown(
        words.filter((_, i) => !prose(i)),
        depth,
      );
      if (program.includes(UNKNOWN) || (/^(?:docker|podman|helm)$/.test(program) && args.includes("login")))
        for (const word of args) flow.addHosts(likelyHostsOf(word));
      return false;
    }

    const { destinations, remote } = readArguments(client, args);
    for (const word of args) flow.carryUrlsIn(word);
    // A variable without quotes may hold several arguments.
    for (const word of destinations)
      for (const part of /^\S*:\/\//.test(word) ? [word] : word.split(/\s+/)) flow.sendTo(part);
    const takesMore =
      before.some((word) => /^(?:xargs|parallel)$/.test(word)) || args.some((word) => /^(?:-K|--config)$/.test(word));
    if (destinations.length === 0 || takesMore) flow.sendToComputed();
    if (client.runs) for (const text of [remote.join(" "), ...command.input]) this.readText(text, depth + 1);
    return false;
  }

  #readRunner({ command, program, args }: Invocation, depth: number): boolean {
    const isShell = SHELLS.has(program);
    const at = args.findIndex((word) =>
      (isShell ? SCRIPT_OPTION : /^(?:-[a-z]{0,3}[ceEpr]|--eval|--print|eval)$/).test(word),
    );
    // These take the rest of the line as their script.
    const end =
      /^(?:eval|iex|invoke-expression|cmd|pwsh|powershell)$/.test(program) && (at >= 0 || !/^p/.test(program))
        ? args.length
        : at < 0
          ? 0
          : at + 2;
    const script = args.slice(at + 1, end).join(" ");
    const rest = args.slice(end);
    const operand = rest.find((word) => !word.startsWith("-"));
    const readsInput = script === "" && (operand === undefined || rest.includes("-") || rest.includes("-s"));

    for (const text of [script, ...(readsInput ? command.input : [])]) {
      if (isShell) this.readText(text, depth + 1);
      else this.readCode(text, depth + 1);
    }
    if (!readsInput) for (const text of command.input) this.#flow.expose(text);
    for (const file of command.files) this.#flow.expose(file);
    this.#readUnknown([...args.slice(0, Math.max(at, 0)), ...rest], depth);
    return (
      (readsInput && command.input.length === 0) || script.startsWith(UNKNOWN) || (script === "" && operand === UNKNOWN)
    );
  }

  /** The words of a program that the wall does not know. */
  #readUnknown(words: readonly string[], depth: number): void {
    const flow = this.#flow;
    for (const [i, word] of words.entries()) {
      flow.expose(word);
      flow.carryUrlsIn(word);
      if (/\s/.test(word) && namesClient(word)) {
        this.readText(word.replace(/^[\w.-]+=!?/, ""), depth + 1);
        continue;
      }
      flow.hint(word);
      if (!SERVICE_SETTING.test(word)) flow.sendToUrlsIn(word);
      if (/^[\w.-]+[/?]/.test(word)) flow.carry(word, likelyHostsOf);
      if (HOST_OPTION.test(words[i - 1] ?? "") && !/\s/.test(word)) flow.sendTo(word);
      for (const [, host] of word.matchAll(HOST_SETTING)) flow.sendTo(host as string);
      const login = /^[\w.-]+@([\w-]+\.[\w.-]+):/.exec(word)?.[1];
      if (login) flow.sendTo(login);
    }
  }
}
