// The commands that read the record, and the demo. Each one's code is loaded only when it runs.
import { Command } from "commander";

export function recordCommands(): Command[] {
  const demo = new Command("demo")
    .description("show the gateway at work, with no account and no network")
    .action(async () => (await import("./demo.js")).demo());
  return [demo];
}
