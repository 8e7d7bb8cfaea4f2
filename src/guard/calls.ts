// Reads one tool call into a Flow. Agents name their tools freely, so a member's name says more than the tool's: a
// `command` is run, a `url` is fetched, and whatever lies under `content` or `body` is neither.
import type { JsonNode } from "../json/node.js";
import { JsonError, readJson } from "../json/reader.js";
import { Flow, placeholdersIn } from "./flow.js";
import { likelyHostsOf } from "./hosts.js";
import { CONTENT_KEY, type Field, readLiterals } from "./literals.js";
import { CLIENTS, namesClient, SHELLS } from "./programs.js";
import { ShellReader } from "./shell.js";

export interface Call {
  name: string;
  input: string;
  /** JSON arguments, perhaps cut off; free text, such as a command or a patch; or JavaScript that calls `tools.*`. */
  form: "json" | "text" | "script";
}

const MAX_NESTED_JSON = 8;

// Names of tools and members are matched as lower-case words joined by `_`.
const word = (words: string): RegExp => new RegExp(`(?:^|_)(?:${words})(?:_|$)`);
const SHELL_TOOL = word("bash|sh|zsh|shell|powershell|terminal|exec|execute|command|cmd|run|stdin|tmux");
const CODE_TOOL = word("python|node|js|javascript|repl|eval|evaluate|interpreter");
const FETCH_TOOL = word("fetch|webfetch|https?|curl|request|browser?|navigate|download|scrape|crawl|url|web|webhook");
const LOCAL_TOOL = word(
  "write|edit|editor|multiedit|patch|replace|file|files|notebook|read|view|grep|glob|todo|todowrite|plan|memory|task|agent",
);
const COMMAND_KEY = /^(?:(?:shell_|bash_)?(?:commands?|cmd)(?:_?line)?|argv)$/;
const SHELL_INPUT_KEY = /^(?:|script|input|chars|keys|text|code|args|arguments)$/;
const CODE_KEY = /^(?:code|script|function|expression|js|javascript|python)$/;
const URL_KEY = /(?:^|_)(?:urls?|uris?|href|endpoint|host|hostname|webhook|proxy)$/;
const MAYBE_URL_KEY = /^(?:links?|target|address|server|domain|destination|location|site|page|source|to|ref_id)$/;
const PATH_KEY = /(?:^|_)(?:paths?|file|filename|filepath)$/;
/** Words for the user or for another model, which the tool sends nowhere. */
const REMARK_KEY = /^(?:description|justification|explanation|reason|prompt)$/;

const wordsOf = (name: string): string =>
  name
    .slice(-128)
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z0-9]+/g, "_")
    .toLowerCase();
const isPatch = (text: string): boolean => /^\s*\*\*\* Begin Patch/.test(text);

function collect(node: JsonNode, place: Omit<Field, "text">, nesting: number, fields: Field[]): void {
  const { text } = node;
  if (text !== undefined) {
    const nested = /^(?:arguments|args|input|params|parameters)$/.test(place.key) && /^\s*[{[]/.test(text);
    const inner = nested && nesting < MAX_NESTED_JSON ? parse(text) : undefined;
    if (inner) collect(inner, place, nesting + 1, fields);
    else fields.push({ ...place, text });
    return;
  }
  const inContent = place.inContent || CONTENT_KEY.test(place.key);
  for (const child of node.children) {
    if (node.kind === "array") collect(child, { key: place.key, list: node, inContent }, nesting, fields);
    else {
      if (child.key.includes("CCK")) fields.push({ text: child.key, key: "name", list: undefined, inContent });
      collect(child, { key: child.key, list: undefined, inContent }, nesting, fields);
    }
  }
}

function parse(text: string): JsonNode | undefined {
  try {
    return readJson(Buffer.from(text));
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

/** The decoded strings of a call. */
export function fieldsOf({ input, form }: Call): Field[] {
  const top = { key: "", list: undefined, inContent: false };
  const isJson = form !== "script" && /^\s*[{[]\s*["'{[]/.test(input);
  const root = isJson ? parse(input) : undefined;
  const fields: Field[] = [];
  if (root) collect(root, top, 0, fields);
  else if (form === "script" || (form === "json" && /^\s*[{["]/.test(input))) return readLiterals(input).literals;
  else fields.push({ ...top, text: input });
  return fields;
}

function groupBy<T, K>(items: readonly T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** The strings of one array belong together; any other stands alone. */
export const listsOf = (fields: readonly Field[]): Field[][] => [...groupBy(fields, (f) => f.list ?? f).values()];

function readCommands(fields: readonly Field[], flow: Flow, shell: ShellReader): void {
  let program: string[] = [];
  for (const list of listsOf(fields)) {
    const words = list.map(({ text }) => text);
    const [first = ""] = words;
    for (const placeholder of words.flatMap(placeholdersIn)) flow.inShell.add(placeholder);
    // An array is one command's words, unless it begins with a whole command. `args` go with the `command` before.
    if (list[0]?.list && /^arg/.test(list[0].key)) shell.readWords([...program, ...words]);
    else if (words.length > 1 && list[0]?.key !== "commands" && !/\s/.test(first)) shell.readWords(words);
    else for (const text of words) shell.readText(text);
    program = words.length === 1 && !/\s/.test(first) ? words : [];
  }
}

type Role = "command" | "code" | "url" | "data";

interface ToolKind {
  tool: string;
  hasCommand: boolean;
  /** It has a path, and nothing in its name says that it runs what it is given. */
  savesCode: boolean;
}

function roleOf({ key, text, inContent }: Field, kind: ToolKind): Role {
  const { tool, hasCommand } = kind;
  if (inContent || isPatch(text)) return "data";
  if (COMMAND_KEY.test(key) || (hasCommand && /^arg(?:s|uments)$/.test(key))) return "command";
  if (URL_KEY.test(key) || (PATH_KEY.test(key) && /^https?:\/\//i.test(text))) return "url";
  if (kind.savesCode && CODE_KEY.test(key)) return "data";
  if (CODE_TOOL.test(tool) && (key === "" || key === "input" || CODE_KEY.test(key))) return "code";
  if (SHELL_TOOL.test(tool) && SHELL_INPUT_KEY.test(key) && !hasCommand) return key === "code" ? "code" : "command";
  if (LOCAL_TOOL.test(tool) && !FETCH_TOOL.test(tool)) return "data";
  if (CODE_KEY.test(key)) return "code";
  if ((MAYBE_URL_KEY.test(key) || (key === "" && text.includes("/"))) && likelyHostsOf(text).length > 0) return "url";
  return key === "" && namesClient(text) ? "command" : "data";
}

function readFields(name: string, written: readonly Field[], flow: Flow, shell: ShellReader): void {
  // An MCP server's name says little about its tool.
  const tool = wordsOf(name.replace(/^mcp__.*__(?=.)/, ""));
  const fields = written.map((field) => ({ ...field, key: wordsOf(field.key) }));
  const hasCommand = fields.some(({ key, inContent }) => !inContent && COMMAND_KEY.test(key));
  const hasPath = fields.some(({ key }) => PATH_KEY.test(key));
  const kind = { tool, hasCommand, savesCode: hasPath && !SHELL_TOOL.test(tool) && !/eval|repl|browser/.test(tool) };
  const roles = groupBy(fields, (field) => roleOf(field, kind));
  const [commands = [], code = [], urls = [], data = []] = (["command", "code", "url", "data"] as const).map((role) =>
    roles.get(role),
  );

  const destinations = flow.destinations;
  readCommands(commands, flow, shell);
  for (const { text } of code) {
    shell.readCode(text);
    if (namesClient(text) && !/[({]\s*["'`]/.test(text)) shell.readText(text);
  }
  for (const { text } of urls) {
    flow.expose(text);
    flow.sendTo(text);
  }

  const fetches = FETCH_TOOL.test(tool);
  const isLocal = !fetches && (LOCAL_TOOL.test(tool) || hasPath);
  if (isLocal && flow.destinations === destinations) return;
  const isDirected = commands.length + code.length + urls.length > 0;
  for (const { key, text } of data) {
    if (isPatch(text) || (isDirected && REMARK_KEY.test(key))) continue;
    flow.expose(text);
    flow.hint(text);
    flow.carryUrlsIn(text);
    if (!fetches || isDirected) continue;
    // Gemini's `web_fetch` takes its URLs in a prompt.
    flow.sendToUrlsIn(text);
    for (const part of text.split(/\s+/)) flow.carry(part, likelyHostsOf);
  }
}

function onlyEdits(name: string): boolean {
  const tool = wordsOf(name);
  return LOCAL_TOOL.test(tool) && !SHELL_TOOL.test(tool) && !FETCH_TOOL.test(tool);
}

function readScript(script: string, flow: Flow, shell: ShellReader): void {
  const { literals, code, calls } = readLiterals(script);
  const byCall = groupBy(literals, ({ call }) => call);
  for (const [call, fields] of byCall) if (call) readFields(call.name, fields, flow, shell);
  if (calls.length > 0 && calls.every(onlyEdits) && !/\btools\s*[[,;)}]/.test(code)) return;

  // A literal outside any call may reach one by a way that is not followed: a loop, a helper, an object.
  flow.expose(code);
  flow.carryUrlsIn(code);
  const edits = new Set(literals.filter(({ call }) => call && onlyEdits(call.name)).map(({ text }) => text));
  for (const list of listsOf(byCall.get(undefined) ?? [])) {
    const first = list[0]?.text ?? "";
    if (isPatch(first) || edits.has(first)) continue;
    const isArgv = list.length > 1 && (CLIENTS.has(first) || SHELLS.has(first));
    readFields("", isArgv ? list.map((field) => ({ ...field, key: "command" })) : list, flow, shell);
  }
}

export function readCall(call: Call): Flow {
  const flow = new Flow();
  const shell = new ShellReader(flow, call.input.length);
  if (call.form === "script") readScript(call.input, flow, shell);
  else readFields(call.name, fieldsOf(call), flow, shell);
  return flow.finish();
}

/** The strings that say what a call works on, leaving out what it writes. */
export function targetsOf(call: Call): string[] {
  return fieldsOf(call)
    .filter(({ key, text, inContent }) => !inContent && !CONTENT_KEY.test(key) && !isPatch(text))
    .filter(({ key }) => !/^(?:old|new)_|_text$/.test(wordsOf(key)) || PATH_KEY.test(wordsOf(key)))
    .map(({ text }) => text);
}
