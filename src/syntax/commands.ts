// The pieces of a shell script: what each word and here-document is to the program that gets it, and to whatever
// that program's output is piped or redirected into.
import type { Allowance } from "./allowance.js";
import {
  type Content,
  type Decoded,
  decoded,
  holdsPlaceholder,
  joined,
  type Piece,
  PROSE,
  pieceAt,
  pieceOf,
  type Reading,
  STRING,
} from "./piece.js";
import { LINE, UNQUOTED, unsure } from "./places/common.js";
import { pattern, UNESCAPED } from "./places/shell.js";
import { ARGUMENT_END } from "./printf.js";
import {
  DATABASE_CLIENTS,
  editsInPlace,
  INTERPRETERS,
  operandOf,
  POWERSHELLS,
  programAt,
  programOf,
  SHELLS,
  STATEMENT_OPTION,
  scriptIn,
  sshOperands,
} from "./programs.js";
import { type Command, newCommand, outputFileOf, type Pipeline, parseShell, type Word } from "./shell.js";

type Shell = Content & { syntax: "shell" };

interface Invocation {
  program: string;
  args: Word[];
  /** The texts of `args`. */
  texts: string[];
  /** What its output becomes. */
  output: Content;
}

const code = (language: NonNullable<ReturnType<typeof INTERPRETERS.get>>): Content => ({ syntax: "code", language });
const file = (path: string): Content => ({ syntax: "file", path });
const isDevice = (path: string): boolean => path.startsWith("/dev/");
const operandsOf = (texts: readonly string[]): string[] => texts.filter((text) => !/^-/.test(text) && !isDevice(text));

/** What a shell or an interpreter takes its script for. The `echo` of most shells but bash reads backslashes. */
function scriptContent({ program, output }: Invocation): Content {
  const language = POWERSHELLS.has(program) ? "powershell" : INTERPRETERS.get(program);
  if (language) return code(language);
  if (program === "cmd" || program === "fish") return { syntax: "unreadable" };
  return { syntax: "shell", output, echoUnescapes: /^(?:sh|dash|zsh)$/.test(program) };
}

/** The words that are a script for another shell or an interpreter. */
function scriptWords({ program, texts }: Invocation): [from: number, to: number] | undefined {
  if (program === "ssh") return [sshOperands(texts).command, texts.length];
  if (program === "watch" || program === "tmux") {
    const at = texts.findIndex((text) => text.includes(" "));
    return at < 0 ? undefined : [at, at + 1];
  }
  return SHELLS.has(program) || INTERPRETERS.has(program) ? scriptIn(program, texts) : undefined;
}

/** What one argument is to a program that runs no script. */
function argumentContent({ program, texts, output }: Invocation, at: number, isFirstOperand: boolean): Content {
  const [text = "", previous = ""] = [texts[at], texts[at - 1]];
  const language = DATABASE_CLIENTS.get(program);
  const option = /^--\w+(?==)/.exec(text)?.[0] ?? previous;
  if (language && (STATEMENT_OPTION.test(option) || (program === "sqlite3" && text.includes(" "))))
    return code(language);
  if (/^(?:curl|wget)$/.test(program) && /^(?:-[a-zA-Z]{0,4}d|--(?:data(?:-raw|-binary)?|post-data))$/.test(previous))
    return { syntax: "form" };
  if (/^(?:e?grep|rg)$/.test(program))
    return texts.slice(0, 16).some((word) => /^-[a-zA-Z]{0,8}F|^--fixed/.test(word))
      ? PROSE
      : { syntax: "layer", place: pattern(), inner: PROSE };
  if (/^apply_?patch$/.test(program)) return { syntax: "patch" };
  if (program === "sed") return { syntax: "sed", output };
  if (program === "awk" && previous === "-v") return { syntax: "layer", place: UNESCAPED, inner: STRING };
  if (/^(?:awk|jq|yq)$/.test(program) && text.includes('"') && (isFirstOperand || !/^--arg/.test(texts[at - 2] ?? "")))
    return { syntax: "code", language: "json", isGuess: true };
  return STRING;
}

class Walker {
  readonly pieces: Piece[] = [];
  readonly #shell: Shell;
  readonly #allowance: Allowance;

  constructor(shell: Shell, allowance: Allowance) {
    this.#shell = shell;
    this.#allowance = allowance;
  }

  /** Returns what the first command takes its input for. */
  pipelines(pipelines: readonly Pipeline[], output: Content): Content {
    const inputs = pipelines.map((pipeline) => pipeline.reduceRight((into, next) => this.command(next, into), output));
    return inputs.find((input) => input !== STRING) ?? STRING;
  }

  /** Returns what the command takes its input for. */
  command(command: Command, piped: Content): Content {
    const { words, input, redirections, group } = command;
    const target = outputFileOf(command)?.text;
    const at = programAt(words.map(({ text }) => text));
    const args = words.slice(at + 1);
    const texts = args.map(({ text }) => text);
    const program = programOf(words[at]?.text ?? "");
    const redirected = target === undefined || isDevice(target) ? piped : file(target);
    const output = editsInPlace(program, texts) ? file(texts.at(-1) as string) : redirected;
    const invocation = { program, args, texts, output };

    for (const word of [...words.slice(0, at + 1), ...redirections.map(({ target }) => target)])
      this.#add(word, STRING);
    this.#arguments(invocation);
    const content = group.length > 0 ? this.pipelines(group, output) : this.#inputOf(invocation);
    for (const word of input) this.#add(word, content);
    for (const word of [...words, ...input, ...redirections.map(({ target }) => target)]) this.#expansions(word);
    return content;
  }

  #add(text: Decoded, content: Content): void {
    if (holdsPlaceholder(text)) this.pieces.push(pieceOf(text, content));
  }

  #expansions({ runs }: Word): void {
    for (const { operand, commands, script } of runs) {
      if (commands) this.pipelines(commands, STRING);
      if (script) this.#add(decoded([script]), { ...this.#shell, output: STRING, isPart: false });
      if (!operand) continue;
      this.#add(operand, STRING);
      this.#expansions(operand);
    }
  }

  #arguments(invocation: Invocation): void {
    const { program, args, texts, output } = invocation;
    if (!args.some(holdsPlaceholder)) return;
    if (program === "echo") {
      const options = texts.findIndex((text) => !/^-[neE]+$/.test(text));
      const unescapes = this.#shell.echoUnescapes || texts.slice(0, options).some((text) => text.includes("e"));
      this.#add(
        joined(args.slice(options), " "),
        unescapes ? { syntax: "layer", place: UNESCAPED, inner: output } : output,
      );
    } else if (program === "printf") {
      const format = texts[0] === "-v" ? 2 : texts[0] === "--" ? 1 : 0;
      this.#add(joined(args.slice(format), ARGUMENT_END), { syntax: "printf", output });
    } else {
      const [from, to] = scriptWords(invocation) ?? [0, 0];
      const isSubstitution = program === "perl" && /^\s*s[^\w\s]/.test(texts[from] ?? "");
      const script: Content = isSubstitution ? { syntax: "sed", output, isPerl: true } : scriptContent(invocation);
      this.#add(joined(args.slice(from, to), " "), script);
      const first = texts.findIndex((text) => !text.startsWith("-"));
      for (const [at, word] of args.entries())
        if ((at < from || at >= to) && holdsPlaceholder(word))
          this.#add(word, argumentContent(invocation, at, at === first));
    }
  }

  #inputOf(invocation: Invocation): Content {
    const { program, texts, output } = invocation;
    const written = /^(?:tee|sponge)$/.test(program) ? operandsOf(texts)[0] : undefined;
    const path = written ?? (program === "dd" ? texts.find((text) => text.startsWith("of="))?.slice(3) : undefined);
    if (path !== undefined) return file(path);
    if (/^(?:cat|tee|envsubst|sort|head|tail)$/.test(program)) return output;
    if (/^(?:apply_?)?patch$/.test(program) || (program === "git" && texts[0] === "apply")) return { syntax: "patch" };
    if (
      /^(?:kubectl|oc|helm|docker|yq)$/.test(program) &&
      texts.some((text) => /^(?:-f ?-?|--(?:filename|values)(?:=-)?)$/.test(text))
    )
      return { syntax: "yaml", isCompose: program === "docker" };
    const language = DATABASE_CLIENTS.get(program);
    if (language) return code(language);

    const [from, to] = scriptWords(invocation) ?? [0, 0];
    const script = texts.slice(from, to).join(" ");
    const content = scriptContent(invocation);
    if (script === "") {
      const runsInput = (SHELLS.has(program) || INTERPRETERS.has(program)) && operandOf(program, texts) === undefined;
      return runsInput || program === "ssh" ? content : STRING;
    }
    if (content.syntax !== "shell") return STRING;
    // The input goes to the script, as in `ssh host 'cat > .env'`.
    const { pipelines } = parseShell(script, this.#allowance);
    return this.#allowance.inside(() => new Walker(content, this.#allowance).pipelines(pipelines, output));
  }
}

export function shellReading(text: string, shell: Shell, allowance: Allowance): Reading {
  // An edit that is one word may replace a word inside quotes that it does not show.
  if (shell.isPart && !/[\s="']/.test(text.trim())) return { pieces: [], rest: unsure(/[^\w@%+=:,./-]/) };
  const { pipelines, comments } = parseShell(text, allowance);
  const walker = new Walker(
    { ...shell, echoUnescapes: shell.echoUnescapes ?? /^#!.*\b(?:da|z)?sh\b/.test(text.slice(0, 80)) },
    allowance,
  );
  walker.pipelines(pipelines, shell.output ?? STRING);
  const remarks = comments.map(({ start, end }) => pieceAt(text, start, end, LINE, PROSE)).filter(holdsPlaceholder);
  return { pieces: [...walker.pieces, ...remarks], rest: UNQUOTED };
}

/** The pieces of one command whose words are given as a list, with no shell between. */
export function piecesOfWords(words: Word[], allowance: Allowance): Piece[] {
  const walker = new Walker({ syntax: "shell" }, allowance);
  walker.command(newCommand(words), STRING);
  return walker.pieces;
}
