// Decides which part of a named value is secret: all of it, or what follows a scheme, or each item of a list.
import type { Sense } from "./names.js";
import { assignedRule, finding, type GeneralRule } from "./rules.js";
import type { Finding, Span } from "./types.js";
import { type Footing, isIdShaped, isSecret, JUDGED_LENGTH } from "./values.js";

export interface Named {
  name: string;
  sense: Sense;
  /** By default, the rule for assignments. */
  rule?: GeneralRule;
}

/** `Bearer `, and the other words that come before a credential in a header. */
export const SCHEME =
  /(?:bearer|basic|token|api-?key|key|bot|oauth|jwt|ssws|splunk|negotiate|ntlm|dpop|[\w-]{2,20}(?:key|token)) +(?!=)/iy;
/** `${NAME:-value}` in a shell or Compose, `${NAME:value}` in Spring. */
const DEFAULTED = /^(\$\{[\w.-]+?(?::[-=]?|[-=](?=[^:]*$)))(?![?+])([^{}]+)\}$/;

/** Reports the secret in `span`, if there is one. */
export function judge(text: string, span: Span, named: Named, footing: Footing, found: Finding[]): boolean {
  const { name, sense } = named;
  const value = text.slice(span.start, Math.min(span.end, span.start + JUDGED_LENGTH));
  const from = (offset: number, end = span.end): Span => ({ start: span.start + offset, end });

  const [, opening, fallback] = DEFAULTED.exec(value) ?? [];
  if (opening && fallback) return judge(text, from(opening.length, span.end - 1), named, "literal", found);
  SCHEME.lastIndex = 0;
  if (sense !== "password" && SCHEME.test(value)) return judgeCredential(text, from(SCHEME.lastIndex), name, found);
  if (value.startsWith("base64:")) return judge(text, from(7), named, footing, found);

  if (!isSecret(value, sense, footing) || (sense === "hint" && isId(value, name))) return false;
  found.push(finding(span, named.rule ?? assignedRule(sense), name));
  return true;
}

/** Under a vague name, a UUID or a digest is an id, unless the name is a service's: `MISTRAL_KEY`, `weatherKey`. */
function isId(value: string, name: string): boolean {
  if (/^[a-z]{2,8}_[A-Za-z\d]+$|[:/]\w+[:/][\w-]+[:/]/.test(value) && /^(?:key|session(?:_?id)?)$/i.test(name))
    return true;
  if (/^p(?:k|ub|hc)[_.-]/.test(value)) return true;
  if (/^session[_-]?(?:id)?$/i.test(name)) return isIdShaped(value);
  return isIdShaped(value) && !/^[A-Z\d_]+$|[a-z](?:Key|[_.-]key)$|^auth$/.test(name);
}

/** Reports what follows a scheme such as `Bearer`. */
export function judgeCredential(text: string, span: Span, name: string | undefined, found: Finding[]): boolean {
  const value = text.slice(span.start, Math.min(span.end, span.start + JUDGED_LENGTH));
  if (/^\w+=["'\w]/.test(value)) return false;
  const pair =
    /^[A-Za-z\d+/]{8,}={0,2}$/.test(value) &&
    /^[ -9;-~]*:([ -~]*)$/.exec(Buffer.from(value, "base64").toString("latin1"));
  if (
    !(pair ? pair[1] === "" || isSecret(pair[1] as string, "password", "certain") : isSecret(value, "token", "literal"))
  )
    return false;
  found.push(finding(span, "authorization", name));
  return true;
}
