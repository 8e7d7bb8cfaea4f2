// Starts from a long random value and looks back, for names that are too many or too common to be cues: a service's
// name, a client's constructor, a vague word such as `salt`, or any name at all.
import { matchAt } from "../characters.js";
import { isProperName, mentionsSomething, senseOf } from "../judge/names.js";
import { isRandom, wordsOf } from "../judge/words.js";
import type { Span } from "../types.js";
import { mentionsService, SERVICES } from "../vendors/index.js";
import { offer, type Reading } from "./offer.js";

/** How much of the text before a value is read. */
const LEAD = 80;
/** In a word that may start with its own name. What is part of a path, a URL or a call is no value. */
const VALUE =
  /(?:^|(?<=^[\w.-]{1,64}[=:]|[?&][\w.-]{1,64}=))(?!--)[\w+/~-][\w+/.~-]{18,511}(?:={1,2}|(?<![.]))(?=\.?$)/;
/** A name, and what ties a value to it: an operator, or something weaker. */
const LINKED =
  /(?<![\w+/.\\])([A-Za-z][\w.-]{0,63})\\?["'`\]]{0,2}(?:( {0,40}(?::?=|=>|:(?=[ \\"'`])|(?<=["']):) {0,40})|[(,>:]? {0,8}|\t)(?<!\w)(\\?["'`])?$/;

/** The string that a service's client, a cipher or a signer is made with. */
const CLIENT =
  /(?:(?:[cC]lient|Api|API|SDK|search|bot\.run)\((?:["'][\w-]{1,64}["'], ?)?|(?:crypt|[cC]ipheriv)\((?!\w*[kK]ey)[^,()\n]{1,64}, ?|(?:SecurityKey|CookieStore|Cipher|Signer|Serializer)\((?:[\w.[\]]{1,32}\()?b?)["']$/;
const LAST_ARGUMENT = /["'](?:\)|, ?[^"' ])/y;

/** `word` is a run of the characters that tokens are made of. `isListed`: like values stand just before or after it. */
export function readRandomValue(reading: Reading, word: Span, isListed: boolean): void {
  const { text } = reading;
  const match = word.end - word.start > 640 ? null : VALUE.exec(text.slice(word.start, word.end));
  if (!match) return;
  const span = { start: word.start + match.index, end: word.start + match.index + match[0].length };
  const lead = text.slice(Math.max(0, span.start - LEAD), span.start);
  if (CLIENT.test(lead) && matchAt(LAST_ARGUMENT, text, span.end)) {
    const sense = /^[\da-f]{8}-|^[\da-f]{24}$/.test(match[0]) ? "hint" : "key";
    if (offer(reading, span, "quoted", { sense, rule: "call-argument" })) return;
  }
  const [, name = "", operator, quote] = LINKED.exec(lead) ?? [];
  const mark = !operator ? "beside" : quote ? "quoted" : "unquoted";
  const sense = senseOf(name);
  if (operator && (sense === "key" || sense === "hint")) offer(reading, span, mark, { sense, name });
  if (sense || /key|token|secret|pass/i.test(name) || (name.length > 11 && isRandom(name))) return;

  const words = wordsOf(name);
  const claim = { name, rule: "service-key", sense: "key" } as const;
  const isVariable = name === name.toUpperCase();
  const others = SERVICES.has(words.join("")) ? [] : words.filter((word) => !SERVICES.has(word));
  if (mentionsSomething(others.join(" "))) return;
  if (others.length < words.length) return void offer(reading, span, mark, claim);

  // Any other name needs a value that is one plain word. Most UUIDs are ids, whatever they are called.
  const isPlain = /^(?!\d+$|[a-z_-]+$)[A-Za-z\d][\w-]{19,127}$/.test(match[0]) && !isListed;
  const isProper = /^[\da-f]{8}-/i.test(match[0])
    ? /^[a-z]{8,}$/.test(name) && isProperName(name)
    : words.some(isProperName);
  if (isPlain && isProper && offer(reading, span, mark, { ...claim, sense: operator ? "key" : "hint" })) return;
  if (operator && (isPlain || isVariable)) offer(reading, span, mark, { ...claim, sense: "none" });
  else if (isPlain && mentionsService(lead)) offer(reading, span, "near", { ...claim, name: "" });
}
