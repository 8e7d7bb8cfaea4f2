// Names that speak for the lines below them: a group of secrets, and a command that prints one.
import { endOf, matchAt } from "./characters.js";
import { DECORATION } from "./literals.js";
import { isAboutSomething } from "./names.js";
import { type Site, take } from "./site.js";

const GROUP_NAME = /(?:secrets|tokens|passwords|credentials|creds|(?:api|access|secret)_?-?keys|codes|auth_users)$/i;
const GROUP_OPENING = /["']?(?:\]|:|:? ?=? ?[{[(]| =)[ \t]*\r?\n/y;
const MEMBER = new RegExp(
  `(${DECORATION.source}[+ \\t]*(?:- )?)(?:["']?([\\w.@-]{1,80})["']? {0,40}(?::|=>?) {0,40})?["']?([^\\s"']{0,4096}?)["']?,?[ \\t]*(?:\\r?\\n|$)`,
  "dy",
);
const MAX_MEMBERS = 64;

/** Reads `secrets:`, `API_KEYS = {` or `[tokens]`, whose members have names of any kind. The name ends at `end`. */
export function readGroup(site: Site, end: number): void {
  const { text, name, before } = site;
  let at = GROUP_NAME.test(name) ? endOf(GROUP_OPENING, text, end) : -1;
  const isSection = before.endsWith("[");
  const depth = before.search(/[A-Za-z"'_]|$/);
  for (let count = 0; at >= 0 && at < text.length && count < MAX_MEMBERS; count++) {
    const member = matchAt(MEMBER, text, at);
    if (!member) return;
    const [line, opening = "", own, value = ""] = member;
    // A group inside is read when its own name is.
    if ((isSection ? value.startsWith("[") : opening.length <= depth) || GROUP_NAME.test(own ?? "")) return;
    const [start = 0, stop = 0] = member.indices?.[3] ?? [];
    const sense = /passwords|users/i.test(name) ? "password" : "token";
    if (!own || !isAboutSomething(own)) take({ ...site, name: own ?? name, sense }, { start, end: stop }, "loose");
    at += line.length;
  }
}

const PRINTING_COMMAND = /(?:^|\s)[$#%>❯] .*\b(?:cat|echo|printenv|get|show|read|print|auth|access|output|rand|view)\b/;
const ONE_WORD_BELOW = /[^\n]{0,200}\n(\S{1,4096})[ \t]*(?:\r?\n|$)/dy;

/** Reads the output of `$ cat db_password` or `$ echo $TOKEN`, if it is one word. */
export function readOutput(site: Site, end: number): void {
  if (!PRINTING_COMMAND.test(site.before)) return;
  const output = matchAt(ONE_WORD_BELOW, site.text, end);
  const [start, stop = 0] = output?.indices?.[1] ?? [];
  if (start !== undefined && !/sha\d*sum|md5|wc |\n\w+=[^=\s]|\n.*:.*:/.test(output?.[0] ?? ""))
    take(site, { start, end: stop }, "loose");
}
