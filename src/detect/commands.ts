// Passwords on command lines, where a short flag marks them.
import { matchAt } from "./characters.js";
import { readCookies } from "./cookies.js";
import { wordAt } from "./literals.js";
import { finding } from "./rules.js";
import type { Finding, Span } from "./types.js";
import { type Footing, isSecret } from "./values.js";

/** How much of a command is looked at, on either side of a cue. */
const REACH = 400;

interface Flag {
  /** Matches the flag, up to its value. */
  flag: RegExp;
  /** Matches the command so far. */
  program: RegExp;
  /** The value is a user, this character and the password. */
  after?: string;
  footing?: Footing;
}

const FLAGS: Flag[] = [
  { flag: /-p(?=\S)/y, program: /\b(?:mysql\w*|mariadb[\w-]*|7z[az]?|rar|unrar)\b/ },
  { flag: /-p ?/y, program: /\bsshpass $/ },
  {
    flag: /-p +/y,
    program:
      /\b(?:(?:docker|podman|buildah|skopeo|nerdctl|oras|crane|helm|az|oc|cf)\b.* login|mongo\w*|cqlsh|cypher-shell|security(?! find))\b/s,
    footing: "literal",
  },
  {
    flag: /-P ?/y,
    program: /\b(?:sqlcmd|bcp|osql|isql|tsql|ipmitool|zip|unzip|mosquitto_\w+|ssh-keygen|security)\b/,
    footing: "literal",
  },
  { flag: /-N +/y, program: /\bssh-keygen\b/ },
  { flag: /-a +/y, program: /\b(?:redis|valkey|keydb)-(?:cli|benchmark)\b/ },
  { flag: /-w +/y, program: /\b(?:ldap[a-z]+|security add-\w+-password)\b/ },
  { flag: /-[kK] +/y, program: /\b(?:openssl (?:enc|aes\S*)|nuget push)\b/, footing: "literal" },
  { flag: /-[cAX] +/y, program: /\bsnmp[a-z]+\b/, footing: "loose" },
  { flag: /-[A-Za-z]{0,4}[uU] ?|--(?:proxy-)?user[ =]/y, program: /\b(?:curl|etcdctl)\b/, after: ":" },
  { flag: /-a +|--auth[ =]/y, program: /(?:^|\s)(?:https?|xh|ab) /, after: ":" },
  { flag: /-u +/y, program: /\blftp\b/, after: "," },
  { flag: /-U ?|--user[ =]/y, program: /\b(?:smb\w+|rpcclient|net)\b/, after: "%" },
  // Whatever the program, a user flag makes `-p` a password, unless it reads as a port.
  {
    flag: /-[pP] +(?![\d:.]+(?:\/\w+)?(?:\s|$)|[a-z]+\d?(?:[_./-]\w+)*(?:\s|$))/y,
    program: /^(?!.*(?:mysql|mariadb)).* (?:-[uU]|--user(?:name)?)[ =]/,
    footing: "loose",
  },
];

/** In a list of arguments, what stands between a flag and its value. */
const NEXT_ARGUMENT = /-\w["'], ?(?=["'])/y;

/** Reads the flag that follows the space or the quote at `at`. */
export function readFlag(text: string, at: number, found: Finding[]): void {
  let command: string | undefined;
  const listed = matchAt(NEXT_ARGUMENT, text, at + 1)?.[0];
  if (matchAt(/-b +/y, text, at + 1) && /\bcurl\b/.test(commandBefore(text, at + 1))) readCookies(text, at + 3, found);
  for (const { flag, program, after, footing = "certain" } of FLAGS) {
    const written = listed ? matchAt(flag, `${listed.slice(0, 2)} `, 0) && listed : matchAt(flag, text, at + 1)?.[0];
    if (!written) continue;
    command ??= commandBefore(text, at + 1);
    if (!program.test(command)) continue;
    const word = wordAt(text, at + 1 + written.length);
    const value = text.slice(word.start, word.end);
    if (value.startsWith("-") || (after && !value.includes(after))) continue;
    const start = after ? word.start + value.indexOf(after) + 1 : word.start;
    // `-u KEY:` has a token in the user's place.
    if (after && start === word.end) report(text, { start: word.start, end: start - 1 }, "loose", found);
    else report(text, { start, end: word.end }, footing, found);
    return;
  }
}

/** The command that `at` is in, up to there, over continued lines. */
function commandBefore(text: string, at: number): string {
  const near = text.slice(Math.max(0, at - REACH), at).replace(/[\\^`]\r?\n|["'],\s*["']/g, " ");
  return near.slice(Math.max(...["\n", " | ", "&&"].map((separator) => near.lastIndexOf(separator))) + 1);
}

function report(text: string, span: Span, footing: Footing, found: Finding[]): void {
  if (isSecret(text.slice(span.start, span.end), "password", footing)) found.push(finding(span, "command-password"));
}
