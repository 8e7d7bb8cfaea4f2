// Reads shell commands, and the code that they hand to interpreters, into a Flow. Text that only goes into a file is
// not in play, unless the same call also runs that file or gives it to something that talks to the network.

import { readLiterals } from "../syntax/literals.js";
import { filesOfPatch } from "../syntax/patches.js";
import { MAX_NESTING, newCommand, type Pipeline, parseShell } from "../syntax/shell.js";
import { pathsOf, WrittenFiles } from "./files.js";
import type { Flow } from "./flow.js";
import { likelyHostsOf, UNKNOWN } from "./hosts.js";
import {
  appliesPatch,
  filesWritten,
  type Invocation,
  invocationOf,
  isKnown,
  onlyHandlesText,
  operandOf,
  SOCKET,
  scriptOf,
} from "./invocation.js";
import {
  CLIENTS,
  type Client,
  COPIERS,
  DATABASE_CLIENTS,
  INTERPRETERS,
  namesClient,
  readArguments,
  SHELLS,
} from "./programs.js";
import { Variables } from "./variables.js";

const HOST_OPTION = /^--?(?:host|hostname|server|registry|endpoint|url|proxy|connect|address|addr|uri)$/;
const HOST_SETTING = /(?:^|[\s;])(?:(?:--)?\w{0,40}(?:host|hostname|proxy|registry|endpoint)|--server)=([^\s;]+)/gi;
/** `DATABASE_URL=postgres://…` beside a token does not send the token to the database. */
const SERVICE_SETTING = /^(?:--env=)?[A-Za-z_]\w*=(?!https?:|wss?:|socks)[a-z][\w+:]{0,40}:\/\/\S*$/i;
/** Options whose value is text for people, in which a URL is only mentioned. */
const PROSE_OPTIONS = new Map([
  ["git", /^(?:-[a-z]?m|--message)$/],
  ["gh", /^(?:-[btnfF]|--(?:body|title|notes|description|field|raw-field|homepage))$/],
]);
const STATEMENT_OPTION = /^(?:-[a-zA-Z]{0,3}[ce]|--(?:command|execute|eval))$/;
const WRITES_FILE = /\.write(?:_text|lines)?\(|(?:write|append)File|file_put_contents|\.dump\(|\bfile=open\(/;
const REACHES_OUT =
  /request|urllib|urlopen|http|fetch|socket|smtp|ftp|axios|curl|wget|subprocess|child_process|system|popen|exec|spawn|eval|connect|client|\bnet\b|\bdns\b/i;
/** The name of a member or a keyword argument, which calls nothing. */
const KEY = /[{,(]\s*[\w$]+\s*[:=](?!=)/g;
/** A string where code expects a host, which may then have any ending. */
const HOST_ARGUMENT =
  /(?:(?:connect(?:ion)?|smtp(?:_ssl)?|ftp|telnet|socket(?:\.new|\.open)?|gethostbyname|getaddrinfo|dns\.\w{1,12})\({1,2}(?:\d{1,5}, ?)?|\bhost(?:name)?["']? ?[:=] ?)["'`]([\w-]+\.[\w.-]+)(?=["'`:])/gi;

/** Leaves out the values of `option`, whether they are the next word or follow an `=`. */
function without(words: readonly string[], option: RegExp, isKept = (_: string) => false): string[] {
  const isValue = (word: string, i: number): boolean =>
    option.test(words[i - 1] ?? "") || option.test(/^--[\w-]+(?==)/.exec(word)?.[0] ?? "");
  return words.filter((word, i) => !isValue(word, i) || isKept(word));
}

/** A statement's web URLs are data, unless it runs a command or reaches another database. */
const leavesDatabase = (statement: string): boolean =>
  /\\!|\\[og] ?\||\b(?:program|system) |(?<!https?):\/\/|\b(?:dblink\w*|http_\w+|fetch|connect)\(/i.test(statement);

export class ShellReader {
  readonly #flow: Flow;
  readonly #variables: Variables;
  /** How much more text may be read. Scripts inside scripts are read once for each level. */
  #room: number;
  readonly #files = new WrittenFiles();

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
    if (WRITES_FILE.test(code) && !REACHES_OUT.test(code.replace(KEY, " ")) && !importsNetwork) return;
    this.#flow.expose(text);
    this.#flow.sendToUrlsIn(code);
    for (const [, host] of text.matchAll(HOST_ARGUMENT))
      if (!/\.sqlite3?$|\.duckdb$/.test(host as string)) this.#flow.sendTo(host as string);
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

  #readPipeline(pipeline: Pipeline, depth: number): void {
    const { commands, source } = pipeline;
    const flow = this.#flow;
    const invocations = commands.map(invocationOf);
    const texts = invocations.filter(onlyHandlesText);
    const files = texts.length === commands.length ? texts.flatMap(filesWritten) : [];
    if (files.length > 0) {
      this.#files.add(files, pipeline);
      if (texts.some(appliesPatch)) this.#storePatches(texts);
      return;
    }
    if (invocations.some(({ program }) => COPIERS.has(program))) this.#files.add(commands.flatMap(pathsOf), pipeline);

    // A lone shell or interpreter decides for itself what is in play: its script may only write a file.
    const [first] = invocations;
    const delegates = commands.length === 1 && first && isKnown(first.program) && !CLIENTS.has(first.program);
    if (!delegates) for (const text of [source, ...commands.flatMap(({ input }) => input)]) flow.expose(text);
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
    // What is read into a variable can go wherever the rest of the call leads.
    const fillsVariable = invocations.some(
      ({ program, command }) =>
        program === "read" ||
        (/^(?:|export|declare|local|eval)$/.test(program) && command.words.some((word) => word.includes(UNKNOWN))),
    );
    if (flow.destinations > destinations || fillsVariable)
      for (const writer of this.#files.take(commands.flatMap(pathsOf))) flow.expose(writer.source);
  }

  #storePatches(invocations: readonly Invocation[]): void {
    for (const { path, text } of invocations
      .flatMap(({ args, command }) => [...args, ...command.input])
      .flatMap(filesOfPatch))
      this.#files.add([path], { commands: [{ ...newCommand(), input: [text] }], source: text });
  }

  /** A script that this call wrote is read when the call also runs it. */
  #runFile(path: string, program: string, depth: number): void {
    const isShell = SHELLS.has(program) && !/\.(?:py|[cm]?js|ts|rb|pl|php)$/.test(path);
    for (const { words, input } of this.#files.take([path]).flatMap(({ commands }) => commands)) {
      const text = input.length > 0 ? input.join("\n") : words.slice(1).join(" ");
      // A sourced `.env` file puts its values in play, but its URLs are only settings.
      if (/^(?:source|\.)$/.test(program) && !namesClient(text)) this.#flow.expose(text);
      else if (isShell) this.readText(text, depth + 1);
      else this.readCode(text, depth + 1);
    }
  }

  /** Returns whether it runs, as code, what the rest of its pipeline gives it. */
  #readInvocation(invocation: Invocation, depth: number): boolean {
    const flow = this.#flow;
    const { command, program, before } = invocation;
    for (const file of command.files) {
      const host = SOCKET.exec(file)?.[1];
      if (host) flow.sendTo(host);
    }
    this.#readUnknown(before, depth);
    if (SHELLS.has(program) || INTERPRETERS.has(program)) return this.#readRunner(invocation, depth);

    for (const text of command.input) flow.hint(text);
    const client = CLIENTS.get(program);
    if (client) this.#readClient(invocation, client, depth);
    else this.#readProgram(invocation, depth);
    return false;
  }

  #readClient({ command, before, args }: Invocation, client: Client, depth: number): void {
    const flow = this.#flow;
    const { destinations, remote } = readArguments(client, args);
    for (const word of args) flow.carryUrlsIn(word);
    // A variable without quotes may hold several arguments.
    for (const word of destinations)
      for (const part of /^\S*:\/\//.test(word) ? [word] : word.split(/\s+/)) flow.sendTo(part);
    const takesMore =
      before.some((word) => /^(?:xargs|parallel)$/.test(word)) || args.some((word) => client.lists?.test(word));
    if (destinations.length === 0 || takesMore) {
      flow.sendToComputed();
      for (const { source } of this.#files.take(takesMore ? [...args, ...command.files] : [])) this.#giveUp(source);
    }
    if (client.runs) for (const text of [remote.join(" "), ...command.input]) this.readText(text, depth + 1);
  }

  #readProgram({ command, program, before, args }: Invocation, depth: number): void {
    const flow = this.#flow;
    const words = command.words.slice(before.length);
    const prose = PROSE_OPTIONS.get(program);
    if (DATABASE_CLIENTS.has(program)) this.#readUnknown(without(words, STATEMENT_OPTION, leavesDatabase), depth);
    else this.#readUnknown(prose ? without(words, prose) : words, depth);
    if (words[0]?.includes("/")) this.#runFile(words[0], "sh", depth);
    if (DATABASE_CLIENTS.has(program))
      for (const [i, word] of args.entries())
        if (word.startsWith("-h")) flow.sendTo(word.slice(2) || (args[i + 1] ?? ""));
    const logsIn = /^(?:docker|podman|helm)$/.test(program) && args.includes("login");
    if (logsIn || args[0] === "s_client" || program.startsWith("mongo") || program.includes(UNKNOWN))
      for (const word of args) flow.addHosts(likelyHostsOf(word));
  }

  #readRunner({ command, program, args }: Invocation, depth: number): boolean {
    const isShell = SHELLS.has(program);
    const { script, rest } = scriptOf(program, args);
    const operand = operandOf(program, rest);
    const readsInput = script === "" && (operand === undefined || rest.includes("-") || rest.includes("-s"));

    for (const text of [script, ...(readsInput ? command.input : [])]) {
      if (isShell) this.readText(text, depth + 1);
      else this.readCode(text, depth + 1);
    }
    const onlyChecks = isShell && args[0] === "-n";
    for (const path of readsInput ? command.files : [operand])
      if (path && path !== command.output && !onlyChecks) this.#runFile(path, program, depth);
    if (!readsInput) for (const text of command.input) this.#flow.expose(text);
    for (const file of command.files) this.#flow.expose(file);
    this.#readUnknown(rest, depth);
    return (
      (readsInput && command.input.every((text) => text.trimStart().startsWith(UNKNOWN))) ||
      script.startsWith(UNKNOWN) ||
      (script === "" && operand === UNKNOWN)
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
      if (/^[\w-]+\.[\w.-]+(?:[/?:]|$)/.test(word)) flow.carry(word, likelyHostsOf);
      if (/^-[hH]$/.test(words[i - 1] ?? "")) flow.addHosts(likelyHostsOf(word));
      if (HOST_OPTION.test(words[i - 1] ?? "") && !/\s/.test(word)) flow.sendTo(word);
      for (const [, host] of word.matchAll(HOST_SETTING)) flow.sendTo(host as string);
      const login = /^[\w.-]+@([\w-]+\.[\w.-]+):/.exec(word)?.[1];
      if (login) flow.sendTo(login);
    }
  }
}
