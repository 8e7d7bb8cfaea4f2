// `coatcheck completion`. Each shell's script only asks this program, so completions follow its commands by themselves.
import { Argument, Command, type Option } from "commander";

/** Where the program has nothing to offer, each script falls back on file names. */
const SCRIPTS: Record<string, string> = {
  bash: `_coatcheck() {
  local IFS=$'\\n'
  COMPREPLY=($(coatcheck complete-words -- "\${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _coatcheck coatcheck`,
  zsh: `_coatcheck() {
  local -a offered
  offered=(\${(f)"$(coatcheck complete-words -- "\${(@)words[2,CURRENT]}")"})
  if (( $#offered )); then compadd -a offered; else compset -P '--*='; _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }
compdef _coatcheck coatcheck`,
  fish: `function __coatcheck
  set -l current (commandline -ct)
  set -g __coatcheck_offered (coatcheck complete-words -- (commandline -opc)[2..-1] "$current")
  set -q __coatcheck_offered[1]
end
complete -c coatcheck -n __coatcheck -f -a '$__coatcheck_offered'`,
};

function offeredAfter(program: Command, earlier: readonly string[], isOption: boolean): readonly string[] {
  let command = program;
  let awaitsValue: Option | undefined;
  for (const word of earlier) {
    if (word === "--") return [];
    // bash makes three words of `--option=value`.
    if (word === "=") continue;
    const inner = awaitsValue ? undefined : command.commands.find((it) => it.name() === word);
    command = inner ?? command;
    awaitsValue = command.options.find(({ long, short, required }) => required && (word === long || word === short));
  }
  if (awaitsValue) return awaitsValue.argChoices ?? [];
  const help = command.createHelp();
  if (isOption) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  const choices = command.registeredArguments.flatMap(({ argChoices }) => argChoices ?? []);
  return [...help.visibleCommands(command).map((it) => it.name()), ...choices];
}

export function addCompletion(program: Command): void {
  program
    .command("completion")
    .description("print a script that completes commands and options in your shell")
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .addHelpText("after", '\nExample:\n  eval "$(coatcheck completion bash)"\n  coatcheck completion fish | source')
    .action((shell: string) => console.log(SCRIPTS[shell]));

  const words = new Command("complete-words").argument("[word...]").action((typed: string[]) => {
    const [, option = "", current = ""] = /^(?:(--[\w-]+)?=)?(.*)$/s.exec(typed.at(-1) ?? "") ?? [];
    const earlier = [...typed.slice(0, -1), ...(option ? [option] : [])];
    for (const word of offeredAfter(program, earlier, current.startsWith("-")))
      if (word.startsWith(current)) console.log(option ? `${option}=${word}` : word);
  });
  program.addCommand(words, { hidden: true });
}
