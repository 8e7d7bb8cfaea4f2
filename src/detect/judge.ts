// Decides which part of a named value is secret: all of it, a variable's default, or what follows a scheme.
import { matchAt } from "./characters.js";
import type { Sense } from "./names.js";
import { assignedRule, finding, type GeneralRule } from "./rules.js";
import type { Finding, Span } from "./types.js";
import { type Footing, isSecret, JUDGED_LENGTH, UUID } from "./values.js";

export interface Named {
  name: string;
  sense: Sense;
  /** By default, the rule for assignments. */
  rule?: GeneralRule;
}

/** `Bearer `, and the other words that come before a credential in a header. */
export const SCHEME =
  /(?:bearer|basic|token|key|bot|oauth|jwt|ssws|splunk|negotiate|ntlm|dpop|[\w-]{2,20}(?:key|token))(?: +|%20)(?!=)/iy;
/** `${NAME:-value}` in a shell or Compose, `${NAME:value}` in Spring. */
const DEFAULTED = /^(\$\{[\w.-]+?(?::[-=]?|[-=](?=[^:]*$)))(?![?+])[^{}]+\}$/;

const headOf = (text: string, { start, end }: Span): string => text.slice(start, Math.min(end, start + JUDGED_LENGTH));

/** The secret in `span`, if there is one. */
export function judge(text: string, span: Span, named: Named, footing: Footing): Finding | undefined {
  const { name, sense } = named;
  const value = headOf(text, span);
  const inner = (skipped: string, dropped = 0): Span => ({
    start: span.start + skipped.length,
    end: span.end - dropped,
  });

  const variable = DEFAULTED.exec(value)?.[1];
  if (variable) return judge(text, inner(variable, 1), named, "literal");
  const scheme = sense === "password" ? undefined : matchAt(SCHEME, value, 0)?.[0];
  if (scheme) return judgeCredential(text, inner(scheme), name);
  if (/^\\".+\\"$/.test(value)) return judge(text, inner('\\"', 2), named, footing);
  // Laravel names the encoding, ODBC quotes with braces, and prose with brackets.
  const bare = value.startsWith("base64:")
    ? inner("base64:")
    : /^\{[^{}]+\}$|^\([\w-]+\)$/.test(value)
      ? inner("{", 1)
      : span;

  // A list of settings is read name by name.
  if (/[;&][a-z_]{2,}=/.test(value) && /^[a-z_]{2,}=/.test(value)) return undefined;
  const judged = /^\([\w-]{16,}\)$/.test(value) ? value.slice(1, -1) : value;
  if (!isSecret(judged, sense, footing) || isHarmless(value, named)) return undefined;
  return finding(bare, named.rule ?? assignedRule(sense), name);
}

/** Whether a value that looks secret is harmless, given its name: an id, a digest, the working folder. */
function isHarmless(value: string, { name, sense }: Named): boolean {
  if (sense === "password") return name === "PWD" && value.startsWith("/");
  const isOpenPgpId =
    /^(?:[\dA-F]{16}|[\dA-F]{40})$/.test(value) && /^(?:user\.)?signingkey$|gpg|pgp|recv|^keys?$/i.test(name);
  if (isOpenPgpId || /^(?:pk_(?:live|test)_|pk\.eyJ|pub_|phc_|sb_publishable_)/.test(value)) return true;
  if (sense === "token") return false;
  const isDigest = UUID.test(value) || /(?:^|[-:_/])[\da-f]{16,}$|^[0-7][\dA-HJKMNP-TV-Z]{25}$/.test(value);
  // `MISTRAL_KEY` and `weatherKey` are a service's. Plain `key` and `session_id` name records as often as secrets.
  if (/^session$|session[_-]?id$/i.test(name))
    return isDigest || UUID.test(value.slice(-36)) || /^[a-z]{2,8}_/.test(value);
  if (UUID.test(value)) return name !== name.toUpperCase();
  if (/^[A-Z\d_]*$|[a-z](?:Key|[_.-]key)$|^auth$|salt$/.test(name)) return /^[a-z]+[:/][\w:/-]+$/.test(value);
  return isDigest || /^[a-z]{2,}[_:/][^+=]*$|[:/]\w+[:/][\w-]+:/.test(value);
}

/** Judges what follows a scheme such as `Bearer`. */
export function judgeCredential(text: string, span: Span, name?: string): Finding | undefined {
  const value = headOf(text, span);
  if (/^\w+=["'\w]/.test(value)) return undefined;
  const decoded = /^[A-Za-z\d+/]{8,}={0,2}$/.test(value) ? Buffer.from(value, "base64").toString("latin1") : "";
  const password = /^[ -9;-~]*:([ -~]+)$/.exec(decoded)?.[1];
  const isCredential = password
    ? isSecret(password, "password", "certain") || isSecret(decoded, "hint", "literal")
    : isSecret(value, "token", "literal");
  return isCredential ? finding(span, "authorization", name) : undefined;
}
