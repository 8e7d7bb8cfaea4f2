// How Claude is asked to think, on Anthropic's API and on Bedrock.
import type { Notes, Prompt } from "../../../convert/request.js";
import { BUDGETS } from "../../../convert/writing.js";

/** Claude needs a cap, and some clients give none. */
const DEFAULT_CAP = 32_000;
const LEAST_BUDGET = 1024;

export interface Thinking {
  thinking?: { type: "adaptive"; display?: "summarized" } | { type: "enabled"; budget_tokens: number };
  effort?: "low" | "medium" | "high" | "xhigh" | "max";
}

export const capOf = ({ maxOutput, profile }: Prompt): number =>
  maxOutput ?? Math.min(profile.maxOutput ?? DEFAULT_CAP, DEFAULT_CAP);

/** With a budget, Claude rejects a tool loop whose first turn has no thinking, and another model's turn has none. */
function continuesWithoutThinking({ turns }: Prompt): boolean {
  const lastAnswer = turns.findLastIndex(({ role }, i) => role === "model" && turns[i + 1]?.role !== "results");
  const first = turns.find(({ role }, i) => i > lastAnswer && role === "model");
  return first !== undefined && !first.parts.some(({ kind }) => kind === "reasoning");
}

export function thinkingOf(prompt: Prompt, notes: Notes): Thinking {
  const { effort, profile, choice, showsReasoning } = prompt;
  if (!effort || effort === "none") return {};
  // Claude cannot be made to call a tool while it thinks.
  const mayThink = choice?.mode !== "required";
  if (profile.effort === "level") {
    const thinking = mayThink
      ? ({ type: "adaptive", display: showsReasoning ? "summarized" : undefined } as const)
      : undefined;
    return { thinking, effort: effort === "minimal" ? "low" : effort };
  }
  const budget = Math.min(BUDGETS[effort], Math.floor(capOf(prompt) * 0.8));
  if (mayThink && budget >= LEAST_BUDGET && !continuesWithoutThinking(prompt))
    return { thinking: { type: "enabled", budget_tokens: budget } };
  notes.dropped("effort");
  return {};
}
