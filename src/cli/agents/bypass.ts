// Warns, before a command starts, where its name or its settings show that it will go round the gateway.
import { type Client, ifRoutable, type Start } from "./agent.js";
import { AGENTS, programOf } from "./index.js";
import { Router } from "./router.js";
import { UNCOVERED } from "./uncovered.js";

const SHELL = /^(?:(?:ba|da|z|k|fi)?sh|cmd|pwsh|powershell)$/;
/** The commands of the clients in others.ts, whose readers are loaded only for them. */
const OTHER_COMMANDS = ["qwen", "pi", "aider", "cline", "cn", "zeditor"];

/** `run` gives such a client only the standard variables, which a base URL in its settings beats. */
function settingsWarnings(client: Client, start: Start, { options }: Router): string[] {
  const router = new Router({ ...options, upstreams: { ...options.upstreams }, kind: "open", hasOneUpstream: false });
  ifRoutable(() => client.lasting(start, router));
  const { name, title } = client;
  const next = `To cover it, use "coatcheck setup ${name}".`;
  const [own] = router.adopted;
  if (own) return [`WARNING: ${title}'s ${own.setting} leads to ${own.origin}, NOT THROUGH THE GATEWAY. ${next}`];
  if (router.kept.size > 0) return [`${title} is set up for the service, so it may use that in place of this gateway.`];
  return [`WARNING: ${title} gets only the standard variables, and may ignore them. ${next}`];
}

/** For a command that is none of the agents that `run` routes. */
export async function bypassWarnings(start: Start, router: Router): Promise<string[]> {
  const program = programOf(start.head?.[0] ?? "");
  const uncovered = UNCOVERED.find(({ commands }) => commands.includes(program));
  if (uncovered) return [`WARNING: ${uncovered.title} is NOT PROTECTED. ${uncovered.reason}`];
  if (OTHER_COMMANDS.includes(program)) {
    const client = (await import("./others.js")).OTHERS.find(({ commands }) => commands.includes(program));
    return client ? settingsWarnings(client, start, router) : [];
  }
  const words = SHELL.test(program) ? start.args.flatMap((word) => word.split(/[\s;&|()]+/)).map(programOf) : [];
  return AGENTS.filter(({ commands }) => commands.some((command) => words.includes(command))).map(
    ({ name, title }) =>
      `WARNING: started by a shell, ${title} may go round the gateway. Give it to run itself: coatcheck run -- ${name}`,
  );
}
