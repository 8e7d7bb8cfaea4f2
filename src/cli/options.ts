// What several commands take.
import { Command, InvalidArgumentError } from "commander";

export const CONFIG = [
  "--config <file>",
  "the configuration (default: config.yaml in the home folder, if there is one)",
] as const;

export function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(text);
}

/** For an option that may be repeated. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const example = (...lines: string[]): ["after", string] => ["after", `\nExample:\n  ${lines.join("\n  ")}`];

/** A command that reads the configuration. Its examples follow the word `coatcheck`. */
export const configured = (name: string, description: string, ...examples: string[]): Command =>
  new Command(name)
    .description(description)
    .option(...CONFIG)
    .addHelpText(...example(...examples.map((words) => `coatcheck ${words}`)));
