// Sorts a provider's error by what the client should do about it. Hosts of one API borrow the forms of the others,
// so one reader takes them all.
import type { JsonNode } from "../wire/json/node.js";
import { objectAt } from "./reading.js";
import type { Problem } from "./reply.js";

const MAX_MESSAGE = 2000;
const DEFAULT_RETRY_SECONDS = 5;

const OVERFLOW = new RegExp(
  [
    "context_length_exceeded|exceed_context_size|model_context_window_exceeded",
    "(?:prompt|input)(?: is)? too long",
    "maximum (?:context|prompt) length",
    "exceed\\w* (?:the |your )?(?:model'?s? )?(?:available |maximum |max )?(?:context|token limit)",
    "input token count.{0,40} exceeds",
    "(?:greater|longer) than the (?:model's )?context",
    "reduce the length of the messages",
    "context (?:length|window|size) (?:has been |is )?exceed",
  ].join("|"),
  "i",
);

/** An error inside a stream has no status of its own, so its words give it one. */
const STATUS_WORDS: readonly [RegExp, number][] = [
  [/rate.?limit|throttl|resource_exhausted|quota|too many (?:requests|tokens)/i, 429],
  [/overload|unavailable|capacity/i, 503],
  [/authentication|unauthenticated/i, 401],
  [/invalid_(?:request|prompt|argument)|validation/i, 400],
];

/** What to put into the model's entry when the provider rejects a setting. */
const REMEDIES: readonly [RegExp, string][] = [
  [/max_completion_tokens.{0,20} instead/i, "capField: max_completion_tokens"],
  [/max_?(?:completion_?|output_?)?tokens/i, "maxOutput"],
  [/reasoning_content/i, "reasoningField: reasoning_content"],
  [/reasoning.?effort|support thinking|thinking.?(?:level|budget|\.type)|encrypted content is not/i, "effort"],
  [/temperature|top_?[pk]\b/i, "sampling: false"],
  [/cache_control|cachePoint|prompt.cach/i, "cacheHints: false"],
  [/response_format|json_schema/i, "schemas: false"],
  [/system (?:message|role)|role .?system/i, "systemRole: false"],
];

function kindOf(status: number, words: string): Problem["kind"] {
  if (status === 429) return "rate";
  if (OVERFLOW.test(words)) return "overflow";
  if (status === 503 || status === 529) return "overload";
  if (status === 401 || status === 403 || /API key not valid/.test(words)) return "auth";
  return status < 500 ? "invalid" : "server";
}

function adviceFor(kind: Problem["kind"], words: string): string {
  if (kind === "auth")
    return " (coatcheck: this is about the upstream's own key, not the client's. Check its variable.)";
  const remedy = kind === "invalid" ? REMEDIES.find(([pattern]) => pattern.test(words))?.[1] : undefined;
  return remedy ? ` (coatcheck: try setting ${remedy} in this model's entry under models.)` : "";
}

/** `body` is an error, or an object that holds one. An error inside a stream has no `status`. */
export function problemOf(body: JsonNode | string | undefined, status?: number, retryAfter?: string): Problem {
  const root = typeof body === "string" ? undefined : body?.kind === "array" ? body.children[0] : body;
  const error = objectAt(root, "error") ?? root;
  const said = error?.textOf("message") ?? error?.textOf("Message") ?? root?.textOf("error") ?? root?.textOf("detail");
  const written = said ?? (typeof body === "string" ? body : body?.source) ?? "";
  // OpenRouter keeps the words of the provider behind it apart from its own.
  const behind = error?.get("metadata")?.textOf("raw");
  const message =
    (behind ? `${written}: ${behind}` : written).slice(0, MAX_MESSAGE).trim() || "The provider gave no reason.";
  const words = ["type", "code", "status"].map((key) => error?.textOf(key)?.slice(0, 64) ?? "").join(" ") + message;

  const code = error?.numberOf("code") ?? error?.numberOf("status_code") ?? 0;
  const given =
    status ?? (code >= 400 && code < 600 ? code : STATUS_WORDS.find(([sign]) => sign.test(words))?.[1]) ?? 502;
  const kind = kindOf(given, words);
  const delay = error
    ?.list("details")
    .find((detail) => detail.has("retryDelay"))
    ?.textOf("retryDelay");
  const seconds = Number(retryAfter ?? delay?.replace(/s$/, "")) || (Date.parse(retryAfter ?? "") - Date.now()) / 1000;
  return {
    kind,
    status: kind === "overflow" ? 400 : kind === "overload" ? 503 : given,
    message: message + adviceFor(kind, words),
    retrySeconds: seconds > 0 ? Math.ceil(seconds) : kind === "rate" ? DEFAULT_RETRY_SECONDS : undefined,
  };
}
