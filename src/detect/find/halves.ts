// Some credentials are an id with a format and a secret with none. The secret is known by the id beside it, or by its
// name, and goes wherever the id may go.
import type { Steps } from "../../steps.js";
import { spansOf } from "../characters.js";
import { SHAPE } from "../judge/judge.js";
import { isExample } from "../judge/stand-ins.js";
import { isRandom } from "../judge/words.js";
import { FORMATS } from "../vendors/index.js";
import type { Reading } from "./offer.js";

const REACH = 256;

const PAIRS = FORMATS.flatMap(({ id, homes, half }) => (half ? [{ id, homes, ...half }] : []));
const WORD = /(?<![\w+/-])[\w+/]{30,40}(?![\w+/=-])/g;

export function* readHalves({ text, found }: Reading): Steps<void> {
  for (const finding of found.slice()) {
    const pair = PAIRS.find(({ id, name }) => id === finding.rule || (finding.name && name.test(finding.name)));
    if (!pair) continue;
    yield;
    const { homes, shape } = pair;
    const reach = pair.id === finding.rule ? REACH : 0;
    const from = Math.max(0, finding.start - reach);
    for (const span of spansOf(WORD, text.slice(from, finding.end + reach), from)) {
      const value = text.slice(span.start, span.end);
      // Another secret of the same shape keeps to itself, if its own name says whose it is.
      const name = /([\w.-]{1,64})["']? ?[:=] ?["']?$/.exec(text.slice(Math.max(0, span.start - 72), span.start))?.[1];
      const isOther = name !== undefined && !pair.name.test(name) && !/^(?:\w*secret(?:_?key)?|sk)$/i.test(name);
      if (isOther || shape.exec(value)?.[0] !== value || !isRandom(value) || isExample(value)) continue;
      found.push({ ...span, rule: "assigned-token", category: "token", homes, evidence: [SHAPE] });
    }
  }
}
