import type { Command } from "commander";

export function agentCommands(): Command[] {
  return [];
}
