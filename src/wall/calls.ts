// Reads one tool call into a Flow, by the role of each of its strings. A string of a tool that nobody has classified
// is read as a command, and can reach the hosts in the object around it.
import { Allowance } from "../syntax/allowance.js";
import type { Call } from "../syntax/call.js";
import { STARTS_LIKE_SQL } from "../syntax/files.js";
import { allTokens, CONTENT_KEY } from "../syntax/literals.js";
import { hunksOf, isPatch } from "../syntax/patches.js";
import { holdsPlaceholder, UNKNOWN } from "../syntax/piece.js";
import {
  commandsOf,
  type Field,
  isEditingTool,
  languageOf,
  listsOf,
  type Role,
  type Use,
  usesOf,
} from "../syntax/tools.js";
import { namesClient } from "./clients.js";
import type { Flow, Value } from "./flow.js";
import { mayBeCommand, runCode, storePatch } from "./invocation.js";
import { leavesDatabase } from "./programs.js";
import { isOnlyMentioned, type Setting } from "./settings.js";
import { Shell } from "./shell.js";

const MAYBE_URL_KEY =
  /^(?:links?|target|address|server|domain|destination|location|site|page|source|src|image|to|ref_id)$/;
const RUNS_COATCHECK = /^\s*(?:(?:npx|sudo) (?:-\S+ )*)?\S*coatcheck\S* /;

/** The hosts that a string of no known role leads to, if the whole of it is an address. */
function hostsOfData(flow: Flow, { fetches }: Use, { key, text, inContent, role }: Field): string[] {
  if (MAYBE_URL_KEY.test(key) && !inContent) return flow.likelyHosts(text.trim());
  return role === "data" && !inContent && (fetches || !isOnlyMentioned(key)) && !text.includes("@")
    ? flow.likelyHosts(text.trim())
    : [];
}

class CallReader {
  readonly #flow: Flow;
  readonly #shell: Shell;
  /** What a script may put where its strings have an expression that is not followed. */
  #loose: string[] = [];

  constructor(flow: Flow) {
    this.#flow = flow;
    this.#shell = new Shell(flow);
  }

  read(call: Call): void {
    const { uses, source } = usesOf(call, this.#flow.allowance);
    if (source) {
      const onlyEdits = source.calls.length > 0 && source.calls.every(isEditingTool);
      const code = [...allTokens(source.tokens)].filter(({ kind }) => kind === "word");
      // `tools[name]` may be any tool.
      if (onlyEdits && !code.some(({ text }) => text === "tools")) return;
      const loose = uses.flatMap(({ tool, fields }) =>
        fields.filter(({ callee, role }) => role !== "patch" && (tool === "" || callee !== undefined)),
      );
      this.#loose = [...loose, ...code.filter(holdsPlaceholder)].map(({ text }) => text);
    }
    // In a script that applies no patch, a string that looks like one is something else.
    if (source && !source.calls.some(isEditingTool))
      for (const field of uses.flatMap(({ fields }) => fields)) if (field.role === "patch") field.role = "data";
    for (const use of uses) this.#use(use, source !== undefined);
    this.#shell.finish();
  }

  #valueOf = ({ text }: Field): Value => ({ text, behind: text.includes(UNKNOWN) ? this.#loose : [], from: [] });

  /** Reads the commands and the code of a use. Beside them, its other members are their environment or their input. */
  #run(use: Use, runs: readonly Field[], others: readonly Field[]): void {
    const shell = this.#shell;
    const settings = others.map((field): Setting => [field.key.toUpperCase(), this.#valueOf(field)]);
    const input = this.#flow.join(others.filter(({ key }) => /^(?:stdin|input)$/.test(key)).map(this.#valueOf));
    shell.variables.within(settings, () => {
      for (const command of commandsOf(use))
        if (Array.isArray(command)) shell.runWords(command.map(this.#valueOf), input);
        else shell.run(this.#valueOf(command), input);
      for (const field of runs) {
        const { role, text } = field;
        if (role === "code") runCode(shell, this.#valueOf(field), languageOf(use, field));
        // A tool may call a shell script its code.
        const isScript = role === "code" && mayBeCommand(text) && !/[({]\s*["'`]/.test(text);
        if (role === "typed" || isScript) shell.run(this.#valueOf(field));
      }
      // What is typed in several steps may end up on one line.
      const typed = runs.filter(({ role }) => role === "typed");
      if (typed.length > 1) shell.run({ text: typed.map(({ text }) => text).join(""), behind: this.#loose, from: [] });
    });
  }

  #use(use: Use, isInScript: boolean): void {
    const [flow, shell] = [this.#flow, this.#shell];
    const { tool, fields, fetches } = use;
    const withRole = (...roles: Role[]): Field[] => fields.filter(({ role }) => roles.includes(role));
    const isFree = tool === "" && isInScript;
    const runs = withRole("command", "code", "typed");
    const urls = withRole("url");
    // In an object that nobody has classified, no member's name makes it harmless.
    const kept = withRole("local", "content");
    const data =
      tool === "" && !isInScript
        ? withRole("data", "local", "content", "old", "remark", "patch", "path")
        : withRole("data");
    // The prompt of a tool that fetches a URL is about the page, and stays here.
    const sent = data.filter(({ key, owner }) => !(fetches && urls.length > 0 && key === "prompt" && !owner?.outer));

    for (const { text } of withRole("arguments"))
      flow.allowance.inside(() => this.read({ name: "", input: text, form: "json" }));
    for (const field of withRole("patch")) storePatch(shell, this.#valueOf(field));
    for (const path of withRole("path").slice(0, 1))
      for (const field of withRole("content")) shell.files.write(path.text, this.#valueOf(field));
    if (runs.length > 0) this.#run(use, runs, [...data, ...kept]);

    const addresses = runs.length > 0 || isFree || isEditingTool(tool) ? [] : [...sent, ...withRole("local")];
    const hosts = [
      ...urls.flatMap((field) => flow.hostsAt(this.#valueOf(field))),
      ...addresses.flatMap((field) => hostsOfData(flow, use, field)),
      // Gemini's `web_fetch` takes its URLs in a prompt.
      ...(fetches && urls.length === 0 ? sent.flatMap(({ text }) => flow.hostsAmong(text)) : []),
    ];
    flow.send([...urls, ...runs, ...sent, ...kept].map(this.#valueOf), hosts);
    for (const field of sent) {
      flow.carry(this.#valueOf(field));
      if (!fetches && !(field.inContent && urls.length > 0)) this.#maybeCommand(field, isFree);
    }
    for (const list of isFree ? listsOf(data) : [])
      if (list.length > 1 && mayBeCommand(`${list[0]?.text} `)) shell.runWords(list.map(this.#valueOf));
  }

  /** `isFree`: it stands in a script outside any call, and is far more often text than a command. */
  #maybeCommand(field: Field, isFree: boolean): void {
    const { text } = field;
    if (STARTS_LIKE_SQL.test(text) && !leavesDatabase(text)) return;
    const mayHold = holdsPlaceholder(field) || text.includes(UNKNOWN);
    if (
      isFree ? mayBeCommand(text) : mayHold || RUNS_COATCHECK.test(text.slice(0, 256)) || namesClient(text.slice(0, 16))
    )
      this.#shell.run(this.#valueOf(field));
  }
}

export function readCall(call: Call, flow: Flow): Flow {
  new CallReader(flow).read(call);
  return flow;
}

/** A call's decoded strings, with those of one list joined by spaces. */
export const stringsOf = (call: Call): string[] =>
  usesOf(call, new Allowance()).uses.flatMap(({ fields }) =>
    listsOf(fields).map((list) => list.map(({ text }) => text).join(" ")),
  );

/** The strings that say what a call works on, leaving out what it writes. */
export function targetsOf(call: Call): string[] {
  const allowance = new Allowance();
  return usesOf(call, allowance).uses.flatMap(({ fields }) =>
    listsOf(fields).flatMap((list) =>
      list.flatMap(({ role, key, text, inContent }) => {
        if (role === "patch" || (isPatch(text) && list[0]?.text === "apply_patch"))
          return hunksOf(text, allowance).map(({ path }) => path);
        return role === "content" || role === "old" || inContent || CONTENT_KEY.test(key) ? [] : text;
      }),
    ),
  );
}
