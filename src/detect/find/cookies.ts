// The cookies that sign someone in. Preferences and analytics ids stay.
import { endOf, matchAt } from "../characters.js";
import { offer, type Reading } from "./offer.js";

const LINK = /\\*["']?\]?[ \t]*[:=,]?[ \t]*\[?\$?\\*["'`]?/y;
const COOKIE = /([\w.$%-]{1,128})=(?!=|$)(?:\\*"(?=[\w%]))?([^\s;"'`\\,]{0,8192})(?:\\*"(?=;))?(; *)?/y;
const SIGNS_IN = /sess|sid\b|auth|token|jwt|remember|login|logged|identity|[cx]srf|secret|ticket|clearance/i;
const TRACKS =
  /^(?:_+(?:ga|gid|gcl|fb|hj|utm|pk|uet|cl[cs]k|stripe|cf_?bm)|ajs_|amp_|mp_|ph_|AWSALB|Optanon|path$|domain$)|consent|visitor|anon|device/i;

/** Reads the cookies after a header's or a flag's name, which ends at `from`. Returns whether there were any. */
export function readCookies(reading: Reading, from: number): boolean {
  const { text } = reading;
  const first = endOf(LINK, text, from);
  let at = first;
  for (let cookie = matchAt(COOKIE, text, at); cookie; cookie = cookie[3] ? matchAt(COOKIE, text, at) : null) {
    const [whole, name = "", value = ""] = cookie;
    const start = at + whole.indexOf(value, name.length + 1);
    const sense = SIGNS_IN.test(name) ? "token" : value.length >= 32 && !/^[\da-f-]{36}$/.test(value) ? "key" : "none";
    if (!TRACKS.test(name))
      offer(reading, { start, end: start + value.length }, "quoted", { sense, name, rule: "cookie" });
    at += whole.length;
    // The reader is called again for this name, and goes on from there.
    if (/cookie$/i.test(name)) break;
  }
  return at > first;
}
