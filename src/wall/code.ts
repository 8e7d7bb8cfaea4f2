// Reads Python, JavaScript and the like. Values are not followed inside code: whatever it is given can reach every
// host that it names. Code that writes a file and shows no sign of the network is an edit.
import { allTokens, readLiterals } from "../syntax/literals.js";
import type { Language } from "../syntax/piece.js";
import { listsOf } from "../syntax/tools.js";
import type { Files } from "./files.js";
import { type Flow, known, type Value } from "./flow.js";
import { isOnlyMentioned } from "./settings.js";

const WRITES_FILE = /\.write(?:_text|lines)?\(|(?:write|append)File|file_put_contents|\.dump\(|\bfile=open\(/;
const REACHES_OUT =
  /request|urllib|urlopen|http|fetch|socket|smtp|ftp|axios|curl|wget|subprocess|child_process|system|popen|exec|spawn|eval|connect|client|\bnet\b|\bdns\b/i;
const NETWORK_MODULE = /^(?:node:)?(?:https?|net|dns|tls|child_process)$/;
/** The name of a member or a keyword argument, which calls nothing. */
const KEY = /[{,(][\w$]+[:=](?!=)/g;
/** Functions that take a host, which may then have any ending. */
const TAKES_HOST =
  /(?:connect(?:ion)?|smtp(?:_ssl)?|ftp|telnet|socket(?:\.new|\.open)?|gethostbyname|getaddrinfo|dns\.\w+)$/i;

export interface CodeReading {
  hosts: string[];
  /** The files that it may read. */
  files: Value[];
  /** Strings, and lists of them, that may be commands. */
  commands: string[][];
}

/** `given` is the code itself and all else that it can see. */
export function readCode(
  flow: Flow,
  files: Files,
  code: Value,
  language: Language,
  given: readonly Value[],
): CodeReading {
  const { literals, tokens } = readLiterals(code.text, language, flow.allowance);
  let [bare, end] = ["", 0];
  for (const token of allTokens(tokens)) {
    const isSpaced = token.start > end && token.kind === "word" && /\w/.test(code.text[end - 1] ?? "");
    bare += token.kind === "word" || token.kind === "mark" ? (isSpaced ? " " : "") + token.text : " ";
    end = token.end;
  }
  const read = literals.flatMap(({ text }) => files.read(text));
  if (WRITES_FILE.test(bare)) {
    const written = flow.madeFrom([...given, ...read]);
    for (const { text } of literals)
      if (/^[\w./~-]{1,256}$/.test(text) && /[./]/.test(text)) files.write(text, written);
    if (!REACHES_OUT.test(bare.replace(KEY, " ")) && !literals.some(({ text }) => NETWORK_MODULE.test(text)))
      return { hosts: [], files: read, commands: [] };
  }

  const hosts = literals.flatMap(({ text, key, target, callee, inContent }) => {
    const name = target ?? key;
    const value = { ...code, text };
    flow.carry(value);
    flow.noteAddress(text);
    if (inContent || /^(?:print|console\.\w+)$/.test(callee ?? "")) return [];
    // A variable may be called anything, but a keyword argument or a member is named by what takes it.
    if ((key !== "" || callee !== undefined) && isOnlyMentioned(name)) return [];
    const takesHost = /^host(?:name)?$/i.test(name) || (target === undefined && TAKES_HOST.test(callee ?? ""));
    if (takesHost && /^[\w-]+\.[\w.:-]+$/.test(text) && !/\.(?:sqlite3?|duckdb)$/.test(text))
      return flow.hostsAt(value);
    return /^\s*\S+\s*$/.test(text) ? [...flow.hostsOfUrls(value), ...flow.likelyHosts(text)] : [];
  });
  const commands = listsOf(literals).map((list) => list.map(({ text }) => text));
  return { hosts: [...hosts, ...flow.hostsOfUrls(known(bare))], files: read, commands };
}
