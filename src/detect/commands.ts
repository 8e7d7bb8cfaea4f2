// Passwords on command lines, where a short flag or a position marks them, and in the records of some programs.
import { matchAt } from "./characters.js";
import { readCookies } from "./cookies.js";
import { lineBefore, wordAt } from "./literals.js";
import { finding, type GeneralRule } from "./rules.js";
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
      /\b(?:(?:docker|podman|buildah|skopeo|nerdctl|oras|crane|helm|az|oc|cf)\b.* login|mongo\w*|cqlsh|cypher-shell|security)\b/s,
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
    flag: /-[pP] +(?![\d:.]+(?:\/\w+)?\s|[a-z\d_./-]+\s)/y,
    program: / (?:-[uU]|--user(?:name)?)[ =]/,
    footing: "loose",
  },
];

/** Reads the flag that follows the space at `at`. */
export function readFlag(text: string, at: number, found: Finding[]): void {
  let command: string | undefined;
  if (matchAt(/-b +/y, text, at + 1) && /\bcurl\b/.test(commandBefore(text, at + 1))) readCookies(text, at + 3, found);
  for (const { flag, program, after, footing = "certain" } of FLAGS) {
    const written = matchAt(flag, text, at + 1)?.[0];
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
  const near = text.slice(Math.max(0, at - REACH), at).replace(/[\\^`]\r?\n/g, " ");
  return near.slice(Math.max(...["\n", " | ", "&&"].map((separator) => near.lastIndexOf(separator))) + 1);
}

function report(
  text: string,
  span: Span,
  footing: Footing,
  found: Finding[],
  rule: GeneralRule = "command-password",
): void {
  if (isSecret(text.slice(span.start, span.end), "password", footing)) found.push(finding(span, rule));
}

/** A fixed phrase. The pattern runs at the cue, and its one group is the secret, which may be quoted. */
export interface Phrase {
  cue: string;
  pattern: RegExp;
  footing?: Footing;
  rule?: GeneralRule;
}

const WORD = `("[^"\\n]{1,200}"|'[^'\\n]{1,200}'|[^\\s"';|]{1,200})`;
const phrase = (source: string): RegExp => new RegExp(source.replace("WORD", WORD), "diy");
const READS_SECRET =
  "--password-stdin|--with-token|sudo -S|passwd|secrets? (?:set|put|create|versions add)|--passphrase-fd|kinit|cryptsetup";

export const PHRASES: Phrase[] = [
  {
    cue: "identified ",
    pattern: phrase("identified (?:with \\w+ )?by (?!password|random)WORD"),
    footing: "literal",
    rule: "assigned-password",
  },
  { cue: "echo ", pattern: phrase(`echo (?:-n )?["']?\\w+:([^\\s"']{1,200})["']? ?\\| ?(?:sudo )?chpasswd`) },
  {
    cue: "echo ",
    pattern: phrase(`echo (?:-n )?WORD ?\\| ?[^|\\n]{0,160}?(?<!ch)(?:${READS_SECRET})`),
    footing: "literal",
  },
  { cue: "passwd -", pattern: phrase("passwd -(?:\\w+ -)?\\w*(?:nb|bn|nB?b)\\w* (?:-\\w+ )?\\S{1,80} WORD") },
  { cue: "passwd -", pattern: phrase("passwd -(?:\\w+ -)?[^\\Wn]*b[^\\Wn]* (?:-\\w+ )?\\S{1,200} \\S{1,80} WORD") },
  { cue: "qctl ", pattern: phrase("qctl (?:add_user|change_password|authenticate_user) \\S{1,80} WORD") },
  { cue: "sqlplus ", pattern: phrase("sqlplus (?:-\\w+ )?\\w{1,80}/([^\\s@]{1,200})") },
  { cue: ":thin:", pattern: phrase(":thin:\\w{1,80}/([^\\s@]{1,200})@"), rule: "connection-password" },
  { cue: "/user:", pattern: phrase("/user:\\S{1,80} (?!/)WORD"), footing: "loose" },
  {
    cue: "community ",
    pattern: phrase("(?<=snmp-server |\\br[ow])community WORD"),
    footing: "loose",
    rule: "assigned-password",
  },
  { cue: "login ", pattern: phrase("(?<=vault )login WORD"), footing: "loose" },
  { cue: "auth?", pattern: phrase("(?<=> |^)auth (?:[a-z]{1,40} )?WORD(?=\\r?\\n|$)"), footing: "loose" },
  ...["login", "cred"].map((cue) => ({
    cue,
    pattern: phrase(
      "(?:login|creds|credentials)(?: \\w{1,20}){0,3}:? [`*]{0,2}[\\w.@+-]{2,60}[`*]{0,2}(?: / |:|/)[`*]{0,2}([^\\s`]{5,100}[^\\s`*.,)])",
    ),
    footing: "loose" as const,
    rule: "assigned-password" as const,
  })),
];

export function readPhrase(
  { pattern, footing = "certain", rule }: Phrase,
  text: string,
  at: number,
  found: Finding[],
): void {
  const [start, end] = matchAt(pattern, text, at)?.indices?.[1] ?? [];
  if (start === undefined || end === undefined) return;
  const quote = Number(/["']/.test(text.charAt(start)));
  report(text, { start: start + quote, end: end - quote }, footing, found, rule);
}

const PGPASS_LINE =
  /(?<=^|[\s"'→>])([\w.*-]{1,253}):(?:\d{4,5}|\*):[\w*-]{1,64}:[\w.@*-]{1,64}:([^\s"']{1,200})(?=["']|\r?$)/gm;

/** Reads PostgreSQL's `host:port:database:user:password` lines near `at`. Returns how far it read. */
export function readPgpass(text: string, at: number, found: Finding[]): number {
  const from = at - lineBefore(text, at).length;
  const near = text.slice(from, at + 4 * REACH);
  const lines = at + 4 * REACH >= text.length ? near : near.slice(0, near.lastIndexOf("\n") + 1);
  for (const { 0: line, 1: host = "", 2: password = "", index } of lines.matchAll(PGPASS_LINE)) {
    if (/^[\da-f:]+$/i.test(line) || !isSecret(password, "password", "certain")) continue;
    const end = from + index + line.length;
    found.push({
      ...finding({ start: end - password.length, end }, "connection-password"),
      ...(host !== "*" && { homes: [host] }),
    });
  }
  return from + (lines.length || near.length);
}
