// The providers that coatcheck knows by name. This is data, and `run` reads it before the agent starts, so it
// imports nothing but types.
import type { Api } from "../config/apis.js";
import type { Profile } from "../config/keys/profile.js";

export interface Vendor {
  url: string;
  /** The API that a request is converted to. Without one, the upstream only takes requests as they are. */
  api?: Api;
  /** Other APIs that it takes at the same URL, so that their requests need no conversion. */
  alsoSpeaks?: readonly Api[];
  /** The variable in which the vendor's own tools look for a key. A local server has none. */
  keyEnv?: string;
  /** What holds for its models unless their entry in `models` says otherwise. */
  profile?: Profile;
}

/** The upstreams that a path can name, as in `/anthropic/v1/messages`. A client's usual provider is one of them. */
export const USUAL_VENDORS: ReadonlyMap<string, Vendor> = new Map<string, Vendor>([
  ["anthropic", { url: "https://api.anthropic.com", api: "anthropic", keyEnv: "ANTHROPIC_API_KEY" }],
  ["openai", { url: "https://api.openai.com", api: "responses", alsoSpeaks: ["chat"], keyEnv: "OPENAI_API_KEY" }],
  ["chatgpt", { url: "https://chatgpt.com/backend-api/codex" }],
  ["gemini", { url: "https://generativelanguage.googleapis.com", api: "gemini", keyEnv: "GEMINI_API_KEY" }],
  ["code-assist", { url: "https://cloudcode-pa.googleapis.com" }],
  ["vertex", { url: "https://aiplatform.googleapis.com" }],
  ["bedrock", { url: "https://bedrock-runtime.us-east-1.amazonaws.com", api: "bedrock" }],
]);

const chat = (url: string, keyEnv?: string, profile?: Profile): Vendor => ({ url, api: "chat", keyEnv, profile });

/** Every upstream that a model can name without an entry in `upstreams`. */
export const VENDORS: ReadonlyMap<string, Vendor> = new Map<string, Vendor>([
  ...USUAL_VENDORS,
  ["cerebras", chat("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY")],
  ["deepseek", chat("https://api.deepseek.com", "DEEPSEEK_API_KEY", { reasoningField: "reasoning_content" })],
  ["fireworks", chat("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY")],
  ["groq", chat("https://api.groq.com/openai/v1", "GROQ_API_KEY")],
  ["lmstudio", chat("http://127.0.0.1:1234/v1")],
  ["mistral", chat("https://api.mistral.ai/v1", "MISTRAL_API_KEY", { callIds: "nine" })],
  ["moonshot", chat("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", { reasoningField: "reasoning_content" })],
  ["ollama", chat("http://127.0.0.1:11434/v1")],
  ["openrouter", chat("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY")],
  ["together", chat("https://api.together.xyz/v1", "TOGETHER_API_KEY")],
  ["xai", chat("https://api.x.ai/v1", "XAI_API_KEY")],
  ["zai", chat("https://api.z.ai/api/paas/v4", "ZAI_API_KEY")],
]);
