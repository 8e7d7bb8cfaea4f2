// The words by which the configuration and the command line say which API an upstream speaks.

export const APIS = ["anthropic", "chat", "responses", "gemini", "bedrock"] as const;

export type Api = (typeof APIS)[number];
