// A model's full profile: the defaults, then what its family is known to need, then what the configuration says.
import type { Api } from "../config/apis.js";
import type { Profile } from "../config/keys/profile.js";

type Unknown = "window" | "maxOutput" | "reasoningField";
export type FullProfile = Required<Omit<Profile, Unknown>> & Pick<Profile, Unknown>;

/** Where a request goes, if that is in another API than the client's. */
export interface Target {
  api: Api;
  /** The provider's name for the model. Without one, the client's name goes up. */
  model?: string;
  profile?: Profile;
}

const DEFAULTS: FullProfile = {
  capField: "max_tokens",
  effort: "level",
  callIds: "any",
  systemRole: true,
  sampling: true,
  schemas: true,
  media: true,
  cacheHints: true,
  deferredTools: false,
};

/** Their chat templates move or reject a later system message, and their hosts often reject what they do not know. */
const OPEN_WEIGHTS = /deepseek|qwen|qwq|llama|gemma|stral|mixtral|kimi|moonshot|glm|minimax|phi-?\d|granite|command/;

/** Every row whose pattern fits a model's name applies, in this order. */
const FAMILIES: readonly [RegExp, Profile][] = [
  [OPEN_WEIGHTS, { effort: "none", systemRole: false, cacheHints: false, deferredTools: false }],
  [/deepseek/, { window: 128_000, reasoningField: "reasoning_content", schemas: false }],
  [/deepseek-chat/, { maxOutput: 8192 }],
  [/kimi|moonshot/, { reasoningField: "reasoning_content" }],
  [/stral|mixtral/, { callIds: "nine" }],
  [/claude/, { window: 200_000, systemRole: false, sampling: false }],
  [/claude-(?:3|\w+-4(?![-.][6-9]\b))/, { effort: "budget", maxOutput: 64_000, sampling: true }],
  [/claude-opus-4(?![-.][5-9]\b)/, { maxOutput: 32_000 }],
  [/claude-3(?![-.]7)/, { effort: "none", maxOutput: 8192, deferredTools: false }],
  [/gemini/, { window: 1_048_576, maxOutput: 65_536, systemRole: false }],
  [/gemini-2/, { effort: "budget" }],
  [/gpt-4/, { effort: "none", maxOutput: 16_384, window: 128_000 }],
  [/gpt-[5-9]/, { capField: "max_completion_tokens", sampling: false, maxOutput: 128_000, window: 272_000 }],
  [/(?:^|\/)o\d/, { capField: "max_completion_tokens", sampling: false, maxOutput: 100_000, window: 200_000 }],
  [/^(?:gpt-\d|o\d|anthropic\/)/, { cacheHints: true }],
  [/gpt-oss/, { cacheHints: false }],
  [/nova-/, { effort: "none", maxOutput: 10_000 }],
];

/** `usual` is what holds for an unknown model of the provider's API. */
export function fullProfile(model: string, configured: Profile = {}, usual: Profile = {}): FullProfile {
  const name = model.toLowerCase();
  const profile = { ...DEFAULTS, ...usual };
  for (const [pattern, known] of FAMILIES) if (pattern.test(name)) Object.assign(profile, known);
  // Some servers reject a request whose input and cap together do not fit the window.
  if (configured.window) profile.maxOutput = Math.min(profile.maxOutput ?? Infinity, Math.ceil(configured.window / 4));
  return Object.assign(profile, Object.fromEntries(Object.entries(configured).filter(([, set]) => set !== undefined)));
}
