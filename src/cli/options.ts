// What several commands take.
import { InvalidArgumentError } from "commander";

export const CONFIG = [
  "--config <file>",
  "the configuration (default: config.yaml in the home folder, if there is one)",
] as const;

export function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(text);
}
