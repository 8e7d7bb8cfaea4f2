// What each string of a tool call is for. Agents name their tools freely, so a member's name says more than the
// tool's: a `command` is run, a `url` is fetched, and whatever lies under `content` or `body` is neither.
import type { Allowance } from "./allowance.js";
import type { Call } from "./call.js";
import { STARTS_LIKE_JSON } from "./files.js";
import { type Literal, readLiterals, type Source } from "./literals.js";
import { isPatch } from "./patches.js";
import { decoded, type Language, runOf } from "./piece.js";
import { VERBATIM } from "./places/common.js";

export type Role =
  /** Run by a shell, or one word of a command. */
  | "command"
  | "code"
  /** Typed into whatever has the focus. */
  | "typed"
  | "url"
  | "path"
  | "patch"
  /** A file's new text, and the text that it replaces. */
  | "content"
  | "old"
  | "pattern"
  /** Words for the user or for another model, which the tool sends nowhere. */
  | "remark"
  /** The arguments of another call, as JSON in a string. */
  | "arguments"
  /** Anything else, of a tool that works on this machine, or of any other. */
  | "local"
  | "data";

/** Its `key` is in lower-case words joined by `_`. */
export interface Field extends Literal {
  role: Role;
}

/** One use of a tool: the call itself, or one of those that a script makes. */
export interface Use {
  /** In words, as a key is; "" for an unclassified object, and for what a script holds outside its calls. */
  tool: string;
  fetches: boolean;
  fields: Field[];
}

const word = (words: string): RegExp => new RegExp(`(?:^|_)(?:${words})(?:_|$)`);
const SHELL_TOOL = word("bash|sh|zsh|shell|powershell|terminal|exec|execute|command|cmd|run|stdin|tmux");
const CODE_TOOL = word("python|node|js|javascript|repl|eval|evaluate|interpreter");
const FETCH_TOOL = word("fetch|webfetch|https?|curl|request|browser?|navigate|download|scrape|crawl|url|web|webhook");
const EDIT_TOOL = word("write|edit|editor|multiedit|patch|replace|notebook");
const LOCAL_TOOL = word(
  "write|edit|editor|multiedit|patch|replace|file|files|notebook|read|view|grep|glob|todo|todowrite|plan|memory|task|agent|question",
);
const NOTE_TOOL = word("todo|todos|todowrite|plan|memory|task|agent|question");
const SEARCH_TOOL = word("grep|search_file_content");
const TYPING_TOOL = word("computer|type|keyboard");
const COMMAND_KEY = /^(?:(?:shell_|bash_)?(?:commands?|cmd)(?:_?line)?|argv)$/;
const SCRIPT_KEY = /^(?:|script|code)$/;
/** All of these hold a command only in a tool that is plainly a shell: `run_query` and `execute` have arguments too. */
const SHELL_INPUT_KEY = /^(?:|script|code|input|keys|text|args|arguments)$/;
const PLAINLY_SHELL = word("bash|sh|zsh|shell|powershell|terminal|command|cmd|stdin|tmux|exec");
const CODE_KEY = /^(?:code|script|function|expression|js|javascript|python)$/;
const URL_KEY = /(?:^|_)(?:urls?|uris?|href|endpoint|host|hostname|webhook|proxy)$/;
const PATH_KEY = /(?:^|_)(?:paths?|file|filename|filepath)$/;
const OLD_KEY = /^(?:old|search|find|target_content)(?:_|$)/;
const NEW_KEY =
  /^(?:new_\w+|(?:file_|insert_|replacement_)?(?:contents?|text)|replace(?:ment)?|code|code_edit|source)$/;
const REMARK_KEY = /^(?:description|justification|explanation|instructions?|reason|prompt)$/;
const ARGUMENTS_KEY = /^(?:arguments|args|input|params|parameters)$/;

const wordsOf = (name: string): string =>
  name
    .slice(-128)
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z0-9]+/g, "_")
    .toLowerCase();
/** An MCP server's name says little about its tool. */
const toolOf = (name: string): string => wordsOf(name.slice(-256).replace(/^mcp__.*__(?=.)/, ""));
const isLocalTool = (tool: string): boolean =>
  LOCAL_TOOL.test(tool) && !SHELL_TOOL.test(tool) && !FETCH_TOOL.test(tool);
const edits = (tool: string): boolean => EDIT_TOOL.test(tool) && isLocalTool(tool);
export const isEditingTool = (name: string): boolean => edits(toolOf(name));

interface Shape {
  tool: string;
  hasCommand: boolean;
  /** It has a path, and nothing in its name says that it runs or sends what it is given. */
  saves: boolean;
  isTyping: boolean;
}

function roleOf({ key, text, inContent, owner, list }: Literal, { tool, hasCommand, saves, isTyping }: Shape): Role {
  const isTop = !owner?.outer;
  if (
    isPatch(text) &&
    (edits(tool) || !(COMMAND_KEY.test(key) || SHELL_TOOL.test(tool) || inContent || FETCH_TOOL.test(tool)))
  )
    return "patch";
  if (edits(tool) && /^(?:|diff|patch|patch_text)$/.test(key)) return "patch";
  if (ARGUMENTS_KEY.test(key) && !inContent && STARTS_LIKE_JSON.test(text)) return "arguments";
  if (!inContent) {
    if (COMMAND_KEY.test(key) || (hasCommand && /^arg(?:s|uments)$/.test(key))) return "command";
    if (URL_KEY.test(key) || (PATH_KEY.test(key) && /^https?:\/\//i.test(text))) return "url";
    if (isTop && REMARK_KEY.test(key) && (hasCommand || isLocalTool(tool))) return "remark";
  }
  if (PATH_KEY.test(key)) return "path";
  if (SEARCH_TOOL.test(tool) && key === "pattern") return "pattern";
  if (NOTE_TOOL.test(tool) && isLocalTool(tool) && !saves) return "remark";
  if ((saves || edits(tool)) && OLD_KEY.test(key)) return "old";
  if ((saves || edits(tool)) && NEW_KEY.test(key)) return "content";
  if (!inContent) {
    if (key === "chars" || (isTyping && key === "text")) return "typed";
    if (CODE_TOOL.test(tool) && (key === "" || key === "input" || CODE_KEY.test(key))) return "code";
    const isShellInput = PLAINLY_SHELL.test(tool) ? SHELL_INPUT_KEY.test(key) : SCRIPT_KEY.test(key) && !list;
    if (SHELL_TOOL.test(tool) && isShellInput && !hasCommand) return key === "code" ? "code" : "command";
    if (CODE_KEY.test(key) && !isLocalTool(tool)) return "code";
  }
  return (saves && inContent) || isLocalTool(tool) ? "local" : "data";
}

function useOf(name: string, literals: readonly Literal[]): Use {
  const tool = toolOf(name);
  const fetches = FETCH_TOOL.test(tool) || (FETCH_TOOL.test(wordsOf(name)) && !LOCAL_TOOL.test(tool));
  const keyed = literals.map((literal) => ({ ...literal, key: wordsOf(literal.key) }));
  const has = (pattern: RegExp): boolean => keyed.some(({ key, inContent }) => !inContent && pattern.test(key));
  const shape = {
    tool,
    hasCommand: has(COMMAND_KEY) && !edits(tool),
    saves: has(PATH_KEY) && !SHELL_TOOL.test(tool) && !fetches && !/eval|repl(?!ace)/.test(tool),
    isTyping: TYPING_TOOL.test(tool) || keyed.some(({ key, text }) => /^(?:type|action)$/.test(key) && text === "type"),
  };
  return { tool, fetches, fields: keyed.map((field) => ({ ...field, role: roleOf(field, shape) })) };
}

export function groupBy<T, K>(items: readonly T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** The strings of one list belong together; any other stands alone. */
export const listsOf = <T extends Literal>(fields: readonly T[]): T[][] => [
  ...groupBy(fields, (field) => field.list ?? field).values(),
];

/** A call's uses of tools. A script also has its `source`. */
export function usesOf({ name, input, form }: Call, allowance: Allowance): { uses: Use[]; source?: Source } {
  if (form === "script") {
    const source = readLiterals(input, "javascript", allowance);
    const byCall = [...groupBy(source.literals, ({ call }) => call)];
    return { source, uses: byCall.map(([call, literals]) => useOf(call?.name ?? "", literals)) };
  }
  const isJson = form === "json" ? /^\s*[{["]/.test(input) : STARTS_LIKE_JSON.test(input);
  const whole = { ...decoded([runOf(input, 0, input.length, VERBATIM)]), key: "", inContent: false };
  return { uses: [useOf(name, isJson ? readLiterals(input, "json", allowance).literals : [whole])] };
}

/** The commands of a use: each is one text for a shell, or the words of a program that is run without one. */
export function commandsOf({ fields }: Use): (Field | Field[])[] {
  const lists = listsOf(fields.filter(({ role }) => role === "command"));
  const isArguments = ([first]: Field[]): boolean => first?.list !== undefined && /^arg(?!v)/.test(first.key);
  const program = lists.some(isArguments) ? lists.find((list) => list.length === 1 && !isArguments(list)) : undefined;
  return lists.flatMap((list): (Field | Field[])[] => {
    const first = list[0] as Field;
    if (isArguments(list)) return [[...(program ?? []), ...list]];
    if (list === program && !/\s/.test(first.text)) return [];
    return list.length > 1 && first.key !== "commands" && !/\s/.test(first.text) ? [list] : list;
  });
}

/** The language of a `code` field, by the names around it or else by its look. */
export function languageOf({ tool, fields }: Use, { key, text }: Field): Language {
  const names = `${tool} ${key} ${
    fields
      .slice(0, 32)
      .find((field) => /^lang/.test(field.key))
      ?.text.slice(0, 32) ?? ""
  }`;
  if (/python|jupyter/i.test(names)) return "python";
  return /node|js\b|(?:java|type)script|browser/i.test(names) || /=>|\b(?:const|let|var) \w|console\.log/.test(text)
    ? "javascript"
    : "python";
}
