// Takes the command lines that hold a credential out of a package's documentation, and puts placeholders in them.
// A package is only unpacked and read; nothing of it is run.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

const DOCUMENT = /\.(?:md|rst|txt)(?:\.gz)?$|\/man\d\/.*\.gz$|_help\.py$/;
const COMMON_PROGRAMS = "curl wget docker npx npm git export env sudo echo kubectl helm psql mysql claude codex gemini";

const NAME = String.raw`[\w.-]*(?:token|password|passwd|pass|secret|api[_-]?key|access[_-]?key|account[_-]?key|secret[_-]?key)`;
const VALUE = String.raw`(?:<[^<>\n]+>|\{\{?[\w -]+\}\}?|\$\{?\w+\}?|[^\s"'\\,;&|<>$(){}[\]@-][^\s"'\\,;&|<>()]*)`;
/** In each, the first group stays, the second is a name if there is one, and the rest is the credential. */
const CREDENTIALS = [
  String.raw`(:\/\/[^\s:/@]+:)()[^\s/@]+(?=@)`,
  `((?:Bearer|Basic|Authorization: token) )()${VALUE}`,
  String.raw`((?:-u|--user) ["']?[^\s:]+:)()${VALUE}`,
  String.raw`(\b(${NAME})(?:=|\\?": ?|: ?)\\?["']?)${VALUE}`,
  `(--(?!(?:next|page|client|starting|continuation)-)(${NAME}) +["']?)${VALUE}`,
].map((source) => new RegExp(source, "gi"));

function unpack(kind, name, cache) {
  const folder = join(cache, name.replace(/\W/g, "_"));
  if (existsSync(folder)) return folder;
  const cwd = `${folder}.part`;
  rmSync(cwd, { recursive: true, force: true });
  mkdirSync(cwd, { recursive: true });
  const run = (program, ...args) => execFileSync(program, args, { cwd, stdio: "pipe" });
  if (kind === "npm") run("npm", "pack", "--ignore-scripts", name);
  else run("apt-get", "download", name);
  const [archive] = readdirSync(cwd);
  if (kind === "npm") run("tar", "xzf", archive);
  else run("dpkg-deb", "-x", archive, ".");
  renameSync(cwd, folder);
  return folder;
}

function textOf(path) {
  const bytes = readFileSync(path);
  const text = (path.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString();
  if (/\/man\d\//.test(path)) return text.replace(/\\f(?:[BIRPC]|\[\w*\])|\\&/g, "").replace(/\\([-\\])/g, "$1");
  return path.endsWith(".py") ? text.replaceAll("\\\\", "\\").replace(/^ +text: (?![>|])/gm, "") : text;
}

/** Lines that begin with a program or a variable, with their continuations and whatever a quote leaves open. */
function* commandsIn(text, programs) {
  const start = new RegExp(String.raw`^\s*(?:[$#>%] )?((?:[A-Z][A-Z\d_]+=|(?:${programs.join("|")}) ).*)`);
  const lines = text.split(/\r?\n/);
  for (let i = 0; i < lines.length; i++) {
    let command = start.exec(lines[i])?.[1];
    const isOpen = () => /\\\s*$/.test(command) || command.split("'").length % 2 === 0;
    for (let more = 0; command && isOpen() && more < 40 && lines[i + 1]?.trim(); more++)
      command = `${command.trimEnd()}\n${lines[++i]}`;
    if (command) yield command;
  }
}

export function gather([kind, name, programs], cache) {
  const folder = unpack(kind, name, cache);
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => DOCUMENT.test(path) && !/changelog/i.test(path));
  const lines = new Map();
  for (const path of paths.sort())
    for (const written of commandsIn(textOf(path), `${programs} ${COMMON_PROGRAMS}`.trim().split(" "))) {
      const credentials = [];
      const hide = (all, kept, named, at, whole) => {
        if (all.slice(kept.length).includes("CCK")) return all;
        const placeholder = `CCK${String(credentials.length).padStart(13, "0")}`;
        const host = kept.startsWith("://") ? /^@([\w.-]+)/.exec(whole.slice(at + all.length))?.[1] : undefined;
        credentials.push({ placeholder, name: named || undefined, host });
        return kept + placeholder;
      };
      const hidden = CREDENTIALS.reduce((text, pattern) => text.replace(pattern, hide), written);
      // What the reader is to fill in would be a redirection to a shell.
      const command = hidden.replace(/<([\w][\w .-]*)>/g, (_, words) => words.replace(/\W/g, "-"));
      if (credentials.length > 0) lines.set(command.replace(/\s+/g, " "), { command, credentials });
    }
  return [...lines.values()];
}
