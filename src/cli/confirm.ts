// Asks the user for a yes or a no.
import { createInterface } from "node:readline";
import { CoatcheckError } from "../errors.js";

/** An input that ends without an answer is an error, so that a script does not take it for success. */
export async function confirm(question: string): Promise<boolean> {
  process.stdout.write(`${question} [y/N] `);
  for await (const answer of createInterface({ input: process.stdin })) {
    process.stdin.destroy();
    return /^y(?:es)?$/i.test(answer.trim());
  }
  process.stdout.write("\n");
  throw new CoatcheckError("config", "no answer came, so nothing was changed. To go on without a question, add --yes.");
}
