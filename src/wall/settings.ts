// Tells a URL that points a client at a host from one that is only a setting. `OPENAI_BASE_URL` says where
// `OPENAI_API_KEY` is sent; `APP_URL` beside it says nothing of the kind.
import { TOKEN_COST } from "../syntax/allowance.js";
import { type Flow, known, type Value } from "./flow.js";

/** A variable, or an argument such as `NAME=value`. */
export type Setting = readonly [name: string, value: Value];

export const wordsOf = (name: string): string[] =>
  name
    .slice(-128)
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replace(/^pg(?=[a-z]{4})/, "pg_")
    .match(/[a-z\d]+/g) ?? [];

/** Words in the name of an address that a program stores, shows or hands on, and does not log in to. */
const ONLY_MENTIONED =
  /\b(?:redirect|callback|return|success|cancel|homepage|home|website|site|public|external|frontend|app|origins?|cors|allowed|issuer|audience|scopes?|resource|logo|icon|avatar|image|img|audio|video|media|docs?|documentation|link|description|message|title|body|notes?|comment|text|prompt|content|tags?|labels?|nextauth|webhook|no proxy)\b/;
export const isOnlyMentioned = (name: string): boolean => {
  const words = wordsOf(name).join(" ");
  return ONLY_MENTIONED.test(words) && !/\b(?:api|endpoint|dd)\b/.test(words);
};

const ADDRESS = /\b(?:url|uri|host|hostname|base|endpoint|addr|address|server|registry|proxy|dd site)\b/;
/** Spares most names the splitting into words: every command of a script is asked about every exported variable. */
const MAY_BE_ADDRESS = /ur[li]|host|base|endpoint|addr|server|registry|proxy|site/i;
/** These point whatever client the program has. */
const PROXY = /^(?:(?:https?|all|ftp|socks|npm_config|global_agent)_)*proxy$/i;
/** These point the client of a secret whose name is as plain as theirs, such as `TOKEN`. */
const PLAIN_ADDRESS =
  /^(?:(?:api|server|remote|target|upload) (?:base )?(?:url|base|host|endpoint)|registry|endpoint(?: url)?|url)$/;
/** Words that many unrelated names share. */
const NO_KIN =
  /^(?:api|key|token|secret|password|pass|url|uri|host|base|access|auth|id|my|the|tf|var|next|vite|react|env|config|server|client|com|net|org|io)$/;
const ALIASES: Record<string, string> = {
  gh: "github",
  hf: "huggingface",
  dd: "datadog",
  gl: "gitlab",
  glab: "gitlab",
  postgres: "pg",
  psql: "pg",
  database: "db",
};

export const kinWords = (name: string): string[] =>
  wordsOf(name)
    .filter((word) => !NO_KIN.test(word))
    .map((word) => (Object.hasOwn(ALIASES, word) ? (ALIASES[word] as string) : word));

/**
 * Sends each secret that a program is given to the hosts that its settings point it at. A setting points a secret if
 * it is a proxy, or if its name begins like the program's, the secret's own or its vendor's.
 */
export function sendBySettings(
  flow: Flow,
  program: string,
  settings: readonly Setting[],
  given: readonly Value[],
): void {
  const likely = settings.filter(([name, { text }]) => text !== "" && MAY_BE_ADDRESS.test(name.slice(-128)));
  flow.allowance.spend(16 * settings.length + 4 * TOKEN_COST * likely.length);
  const pointers = likely.filter(([name]) => ADDRESS.test(wordsOf(name).join(" ")) && !isOnlyMentioned(name));
  if (pointers.length === 0) return;
  flow.allowance.spend(TOKEN_COST * settings.length);
  /** For each secret, what the names that it has here begin with. */
  const namesOf = new Map([...flow.secretsIn(given)].map((secret) => [secret, new Set<string>()]));
  for (const [name, value] of settings)
    for (const secret of flow.secretsIn([value])) {
      const names = namesOf.get(secret) ?? new Set();
      for (const word of kinWords(name).slice(0, 1)) names.add(word);
      namesOf.set(secret, names);
    }
  for (const [name, value] of pointers) {
    flow.allowance.spend(4 * TOKEN_COST + TOKEN_COST * namesOf.size);
    const [kin = ""] = kinWords(name);
    // `DATABASE_URL=postgres://…` carries its own password, and no other secret.
    if (/^(?!https?:|wss?:|socks|grpc|tcp:)[a-z][\w+:]{0,40}:\/\//i.test(value.text) && value.text.includes("@"))
      continue;
    const pointsAll = PROXY.test(name) || kinWords(program)[0] === kin;
    // In lower case, `url=` is a field of a request.
    const isPlain = name !== "url" && PLAIN_ADDRESS.test(wordsOf(name).join(" "));
    const pointed = [...namesOf].filter(
      ([secret, names]) =>
        pointsAll || names.has(kin) || flow.kinOf(secret).includes(kin) || (isPlain && names.size === 0),
    );
    if (pointed.length > 0)
      flow.send(
        pointed.map(([secret]) => known(secret)),
        flow.hostsAt(value),
      );
  }
}
