// How each shell sets a variable, and which files it reads when it starts.
import { basename, join } from "node:path";
import { pathFor, type Start } from "./agent.js";
import { configFolder } from "./editors.js";
import { isFile } from "./settings.js";

export interface Shell {
  extension: string;
  quote(text: string): string;
  set(name: string, quoted: string): string;
  /** Runs a script, unless it is missing. */
  load(quoted: string): string;
}

export const SHELLS = {
  sh: {
    extension: "sh",
    quote: (text) => `'${text.replaceAll("'", "'\\''")}'`,
    set: (name, quoted) => `export ${name}=${quoted}`,
    load: (quoted) => `[ ! -f ${quoted} ] || . ${quoted}`,
  },
  fish: {
    extension: "fish",
    quote: (text) => `'${text.replace(/['\\]/g, "\\$&")}'`,
    set: (name, quoted) => `set -gx ${name} ${quoted}`,
    load: (quoted) => `not test -f ${quoted}; or source ${quoted}`,
  },
  powershell: {
    extension: "ps1",
    // PowerShell takes typographic quotes for quotes too.
    quote: (text) => `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`,
    set: (name, quoted) => `$env:${name} = ${quoted}`,
    load: (quoted) => `if (Test-Path -LiteralPath ${quoted}) { . ${quoted} }`,
  },
} satisfies Record<string, Shell>;

export function usualShell({ SHELL: path }: NodeJS.ProcessEnv): keyof typeof SHELLS {
  if (path?.endsWith("fish")) return "fish";
  return process.platform === "win32" && !path ? "powershell" : "sh";
}

/** The start-up files of the user's own shell, and of any other that has some. */
export function profilesOf(start: Start): { file: string; shell: Shell }[] {
  const { env } = start;
  const own = usualShell(env) === "powershell" ? "pwsh" : basename(env.SHELL || "sh").replace(/\.exe$/, "");
  const inHome = (...names: string[]): string[] => names.map((name) => pathFor(start, `~/${name}`));
  // bash reads only the first of these, so making a new one would hide the others.
  const login = inHome(".bash_profile", ".bash_login").find(isFile) ?? pathFor(start, "~/.profile");
  const zsh = [".zshenv", ".zshrc"].map((name) => join(pathFor(start, env.ZDOTDIR || "~"), name));
  const powershell =
    process.platform === "win32"
      ? inHome("Documents/PowerShell/profile.ps1", "Documents/WindowsPowerShell/profile.ps1")
      : [join(configFolder(start, "powershell"), "profile.ps1")];
  const shells: [name: string, Shell, files: string[]][] = [
    ["bash", SHELLS.sh, [login, ...inHome(".bashrc")]],
    ["zsh", SHELLS.sh, zsh],
    ["fish", SHELLS.fish, [join(configFolder(start, "fish"), "config.fish")]],
    ["pwsh", SHELLS.powershell, powershell],
  ];
  const isKnown = shells.some(([name]) => name === own);
  return shells.flatMap(([name, shell, files]) =>
    files
      .filter((file) => name === own || isFile(file) || (!isKnown && file === login))
      .map((file) => ({ file, shell })),
  );
}
