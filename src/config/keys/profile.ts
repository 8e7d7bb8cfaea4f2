// What a model can take. These keys stand in an entry of `models`, and count when a request is converted.
import { z } from "zod";

const flag = (description: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(description);

export const profileKeys = {
  window: z.int().positive().optional().describe("How many tokens the model's context holds."),
  maxOutput: z.int().positive().optional().describe("The most output tokens that the model may be asked for."),
  capField: z
    .enum(["max_tokens", "max_completion_tokens"])
    .optional()
    .describe("The field in which a Chat provider takes the output cap."),
  effort: z
    .enum(["level", "budget", "none"])
    .optional()
    .describe("Whether the model takes reasoning effort as a level, as a budget of tokens, or not at all."),
  reasoningField: z
    .enum(["reasoning_content", "reasoning"])
    .optional()
    .describe("A field that a Chat provider needs on every turn with calls, even on one that another model wrote."),
  callIds: z
    .enum(["any", "nine"])
    .optional()
    .describe("Set to nine if call ids must be nine letters and digits, as Mistral's must."),
  systemRole: flag("Whether a Chat provider takes a system message in the middle of a conversation."),
  sampling: flag("Whether the model takes temperature, top_p and the like."),
  schemas: flag("Whether the provider can hold an answer to a JSON schema; if not, the schema goes into the prompt."),
  media: flag("Whether the model takes images and documents; if not, a request with one is refused."),
  cacheHints: flag("Whether the provider gets cache marks (Claude) or a prompt cache key (OpenAI)."),
  deferredTools: flag("Whether an Anthropic provider takes the tools that a search found as deferred tools."),
};

/** What the configuration says of a model. The rest follows from the API and the model's name. */
export type Profile = z.infer<z.ZodObject<typeof profileKeys>>;
