// Reads one tool call into a Flow. Agents name their tools freely, so a member's name says more than the tool's: a
// `command` is run, a `url` is fetched, and whatever lies under `content` or `body` is neither.

import type { Call } from "../syntax/call.js";
import { CONTENT_KEY, type Field, type Literal, readLiterals } from "../syntax/literals.js";
import { filesOfPatch, isPatch } from "../syntax/patches.js";
import type { JsonNode } from "../wire/json/node.js";
import { JsonError, readJson } from "../wire/json/reader.js";
import { Flow, placeholdersIn } from "./flow.js";
import { likelyHostsOf } from "./hosts.js";
import { CLIENTS, namesClient, SHELLS } from "./programs.js";
import { ShellReader } from "./shell.js";

export type { Call };

const MAX_NESTED_JSON = 8;

// Names of tools and members are matched as lower-case words joined by `_`.
const word = (words: string): RegExp => new RegExp(`(?:^|_)(?:${words})(?:_|$)`);
const SHELL_TOOL = word("bash|sh|zsh|shell|powershell|terminal|exec|execute|command|cmd|run|stdin|tmux");
const CODE_TOOL = word("python|node|js|javascript|repl|eval|evaluate|interpreter");
const FETCH_TOOL = word("fetch|webfetch|https?|curl|request|browser?|navigate|download|scrape|crawl|url|web|webhook");
const LOCAL_TOOL = word(
  "write|edit|editor|multiedit|patch|replace|file|files|notebook|read|view|grep|glob|todo|todowrite|plan|memory|task|agent",
);
const EDIT_TOOL = word("write|edit|editor|multiedit|patch|replace|notebook");
const API_TOOL = word("api|rest|graphql|post");
const COMMAND_KEY = /^(?:(?:shell_|bash_)?(?:commands?|cmd)(?:_?line)?|argv)$/;
const SHELL_INPUT_KEY = /^(?:|script|input|chars|keys|text|code|args|arguments)$/;
const CODE_KEY = /^(?:code|script|function|expression|js|javascript|python)$/;
const URL_KEY = /(?:^|_)(?:urls?|uris?|href|endpoint|host|hostname|webhook|proxy)$/;
const MAYBE_URL_KEY =
  /^(?:links?|target|address|server|domain|destination|location|site|page|source|src|image|to|ref_id)$/;
const WEB_URL = /^\s*https?:\/\/\S+\s*$/i;
const PATH_KEY = /(?:^|_)(?:paths?|file|filename|filepath)$/;
/** Words for the user or for another model, which the tool sends nowhere. Deeper down, these are data. */
const REMARK_KEY = /^(?:description|justification|explanation|reason|prompt)$/;

const wordsOf = (name: string): string =>
  name
    .slice(-128)
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z0-9]+/g, "_")
    .toLowerCase();
/** An MCP server's name says little about its tool. */
const toolOf = (name: string): string => wordsOf(name.replace(/^mcp__.*__(?=.)/, ""));
const isLocalTool = (tool: string): boolean =>
  LOCAL_TOOL.test(tool) && !SHELL_TOOL.test(tool) && !FETCH_TOOL.test(tool);
const onlyEdits = (tool: string): boolean => EDIT_TOOL.test(tool) && isLocalTool(tool);
export const isEditingTool = (name: string): boolean => onlyEdits(toolOf(name));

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
  const member = { list: undefined, inContent, depth: place.depth + 1 };
  for (const child of node.children) {
    if (node.kind === "array") collect(child, { ...place, list: node, inContent }, nesting, fields);
    else {
      if (child.key.includes("CCK")) fields.push({ ...member, text: child.key, key: "name" });
      collect(child, { ...member, key: child.key }, nesting, fields);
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
  const top = { key: "", list: undefined, inContent: false, depth: 0 };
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
  /** It calls an API, and no member is named as a URL, so any may be the one. */
  lacksUrl: boolean;
}

function roleOf({ key, text, inContent }: Field, kind: ToolKind): Role {
  const { tool, hasCommand } = kind;
  if (inContent || (onlyEdits(tool) && isPatch(text))) return "data";
  if (COMMAND_KEY.test(key) || (hasCommand && /^arg(?:s|uments)$/.test(key))) return "command";
  if (URL_KEY.test(key) || (PATH_KEY.test(key) && /^https?:\/\//i.test(text))) return "url";
  if (WEB_URL.test(text) && !onlyEdits(tool) && (MAYBE_URL_KEY.test(key) || kind.lacksUrl)) return "url";
  if (kind.savesCode && CODE_KEY.test(key)) return "data";
  if (CODE_TOOL.test(tool) && (key === "" || key === "input" || CODE_KEY.test(key))) return "code";
  if (SHELL_TOOL.test(tool) && SHELL_INPUT_KEY.test(key) && !hasCommand) return key === "code" ? "code" : "command";
  if (LOCAL_TOOL.test(tool) && !FETCH_TOOL.test(tool)) return "data";
  if (CODE_KEY.test(key)) return "code";
  if ((MAYBE_URL_KEY.test(key) || (key === "" && text.includes("/"))) && likelyHostsOf(text).length > 0) return "url";
  return key === "" && !isPatch(text) && namesClient(text) ? "command" : "data";
}

function readFields(name: string, written: readonly Field[], flow: Flow, shell: ShellReader): void {
  const tool = toolOf(name);
  const fetches = FETCH_TOOL.test(tool) || (FETCH_TOOL.test(wordsOf(name)) && !LOCAL_TOOL.test(tool));
  const fields = written.map((field) => ({ ...field, key: wordsOf(field.key) }));
  const hasCommand = fields.some(({ key, inContent }) => !inContent && COMMAND_KEY.test(key));
  const hasPath = fields.some(({ key }) => PATH_KEY.test(key));
  const savesCode = hasPath && !SHELL_TOOL.test(tool) && !/eval|repl|browser/.test(tool);
  const hasUrl = fields.some(({ key, inContent }) => !inContent && URL_KEY.test(key));
  const callsApi = API_TOOL.test(tool) || fields.some(({ key, inContent }) => !inContent && key === "method");
  const kind = { tool, hasCommand, savesCode, lacksUrl: callsApi && !hasUrl && !hasCommand };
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

  const sends = fetches || flow.destinations > destinations;
  const isLocal = LOCAL_TOOL.test(tool) || hasPath;
  const isDirected = commands.length + code.length + urls.length > 0;
  for (const { key, text, depth, inContent } of data) {
    if (!sends && isPatch(text)) {
      shell.readWords(["apply_patch", text]);
      continue;
    }
    if ((!sends && isLocal) || (isDirected && depth <= 1 && REMARK_KEY.test(key))) continue;
    flow.expose(text);
    flow.hint(text);
    flow.carryUrlsIn(text);
    if (!fetches || isDirected) continue;
    // Gemini's `web_fetch` takes its URLs in a prompt.
    flow.sendToUrlsIn(text);
    if (!inContent && !PATH_KEY.test(key) && !text.includes("@")) flow.addHosts(likelyHostsOf(text));
    for (const part of text.split(/\s+/)) flow.carry(part, likelyHostsOf);
  }
}

function readScript(script: string, flow: Flow, shell: ShellReader): void {
  const { literals, code, calls } = readLiterals(script);
  const byCall = groupBy(literals, ({ call }) => call);
  for (const [call, fields] of byCall) if (call) readFields(call.name, fields, flow, shell);
  const tools = calls.map(wordsOf);
  if (calls.length > 0 && tools.every(isLocalTool) && !/\btools\s*[[,;)}]/.test(code)) return;

  // A literal outside any call may reach one by a way that is not followed: a loop, a helper, an object.
  flow.expose(code);
  flow.carryUrlsIn(code);
  const edits = new Set(literals.filter(({ call }) => call && isLocalTool(wordsOf(call.name))).map(({ text }) => text));
  const patches = tools.some(onlyEdits);
  for (const list of listsOf(byCall.get(undefined) ?? [])) {
    const first = list[0]?.text ?? "";
    if ((patches && isPatch(first)) || edits.has(first)) continue;
    const isArgv = list.length > 1 && (CLIENTS.has(first) || SHELLS.has(first));
    const isCommand = isArgv || isPatch(first);
    readFields("", isCommand ? list.map((field) => ({ ...field, key: "command" })) : list, flow, shell);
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
  const fields: (Field & Partial<Literal>)[] = fieldsOf(call);
  const patchLists = new Set(listsOf(fields).flatMap(([first]) => (first?.text === "apply_patch" && first.list) || []));
  const isEdit = ({ list, call: inner }: (typeof fields)[number]): boolean =>
    (list !== undefined && patchLists.has(list)) ||
    (call.form === "script" && !inner) ||
    onlyEdits(toolOf(inner?.name ?? call.name));
  return fields
    .filter(({ key, inContent }) => !inContent && !CONTENT_KEY.test(key))
    .filter(({ key }) => !/^(?:old|new)_|_text$/.test(wordsOf(key)) || PATH_KEY.test(wordsOf(key)))
    .flatMap((field) =>
      isPatch(field.text) && isEdit(field) ? filesOfPatch(field.text).map(({ path }) => path) : field.text,
    );
}
