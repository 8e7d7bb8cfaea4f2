import type { Command } from "commander";

export function recordCommands(): Command[] {
  return [];
}
