// `coatcheck serve`: the gateway, with one line for each request.
import type { RequestRow } from "../audit/record.js";
import { configPath, homeFolder } from "../config/home.js";
import { loadConfig } from "../config/load.js";
import type { Config } from "../config/schema.js";
import { type Gateway, startGateway } from "../server/gateway.js";
import type { Overrides } from "../server/overrides.js";
import { followConfig } from "../server/reload.js";
import { linesOf } from "./lines.js";
import { shrinkWhenIdle } from "./serve-idle.js";

/** If nobody reads the output, lines are dropped past this; the record has them all. */
const MAX_UNREAD_BYTES = 8 << 20;

export interface ServeOptions extends Overrides {
  port: number;
  host: string;
  config?: string;
}

function print(line: string): void {
  if (process.stdout.writableLength < MAX_UNREAD_BYTES) process.stdout.write(`${line}\n`);
}

/** Logs travel further than the sealed record, so they get no surrounding text. */
function jsonLine(row: RequestRow): string {
  const events = row.events.map((event) => (event.context === undefined ? event : { ...event, context: undefined }));
  return JSON.stringify({ event: "request", ...row, events });
}

/** Only a terminal is shown the key and the dashboard's token. */
function banner({ url, key, dashboardUrl, engine }: Gateway, upstream: string | undefined): string {
  const base = key ? `${url}/k/${key}` : url;
  const named = upstream ? [] : Object.keys(engine.policy.config.upstreams).map((name) => `  ${name}: ${base}/${name}`);
  return [
    `coatcheck is listening on ${url}${upstream ? `, and sends everything to ${upstream}` : ""}`,
    "",
    `  ANTHROPIC_BASE_URL=${base}`,
    `  OPENAI_BASE_URL=${base}/v1`,
    `  GOOGLE_GEMINI_BASE_URL=${base}`,
    ...named,
    "",
    `Dashboard: ${dashboardUrl}`,
    `Mode: ${engine.policy.config.secrets.mode}. Store: ${engine.store.description}. Ctrl+C stops it.`,
  ].join("\n");
}

export async function serve({ config: file, ...options }: ServeOptions): Promise<void> {
  const home = homeFolder();
  const load = (): Promise<Config> => loadConfig({ file, home });
  const { isTTY } = process.stdout;
  const say = (event: string, message: string): void =>
    print(isTTY ? message : JSON.stringify({ event, time: Date.now(), message }));
  // A closed pipe must not take the gateway with it.
  process.stdout.on("error", () => {});
  // Scripts take the first line for the sign that the gateway listens, so a warning waits for it.
  let early: string[] | undefined = [];
  const gateway: Gateway = await startGateway({
    config: await load(),
    home,
    env: process.env,
    warn: (message) => (early ? early.push(message) : say("warning", message)),
    dashboard: {
      configFile: configPath({ file, home }),
      async agents() {
        const { agentStatuses } = await import("./agents/status.js");
        return agentStatuses({ home, env: process.env, config: gateway.engine.policy.config });
      },
    },
    ...options,
  });
  // Each line is written as its request ends, so that killing the process loses none.
  gateway.engine.listeners.add((row) => print(isTTY ? linesOf(row).join("\n") : jsonLine(row)));
  process.on("SIGHUP", followConfig(gateway, { file, home, load, tell: say }));

  const stopped = new Promise<string>((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => resolve(signal));
  });
  print(
    isTTY
      ? banner(gateway, options.upstream)
      : JSON.stringify({ event: "listening", time: Date.now(), url: gateway.url }),
  );
  for (const message of early) say("warning", message);
  early = undefined;
  shrinkWhenIdle(gateway);
  for (const risk of await gateway.engine.store.risks()) say("warning", `coatcheck: ${risk}`);

  const drainSeconds = (await stopped) === "SIGTERM" ? gateway.engine.policy.config.server.drainSeconds : 0;
  if (drainSeconds > 0) say("draining", `Letting replies finish, for up to ${drainSeconds} s.`);
  await gateway.close(drainSeconds);
}
