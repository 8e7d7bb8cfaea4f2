// `coatcheck dashboard`: the page over the store, on a loopback port that relays nothing.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { configPath, homeFolder } from "../config/home.js";
import { asCoatcheckError } from "../errors.js";
import { present } from "../server/callers.js";
import { Dashboard, dashboardLink, type Extras, newToken } from "../server/dashboard/mount.js";
import { listen } from "../server/listener.js";
import { interruption, type RecordOptions, readerConfig, withEngine } from "./record-engine.js";

const OPENERS: Partial<Record<NodeJS.Platform, [string, ...string[]]>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"],
};

export interface DashboardOptions extends RecordOptions {
  port: number;
  open: boolean;
}

/** Prints the link, opens it if asked to, and waits for Ctrl+C. */
export async function offer(link: string, open: boolean): Promise<void> {
  const stop = interruption();
  console.log(link);
  console.error("The link works until this command ends. Ctrl+C stops it.");
  if (open) {
    const [program, ...args] = OPENERS[process.platform] ?? ["xdg-open"];
    spawn(program, [...args, link], { stdio: "ignore", detached: true })
      .on("error", () => console.error("No browser could be started. Open the link yourself."))
      .unref();
  }
  await once(stop, "abort");
}

export function dashboard(options: DashboardOptions): Promise<void> {
  return withEngine(options, async (engine) => {
    const token = newToken();
    const home = homeFolder();
    const configFile = configPath({ file: options.config, home });
    engine.watch(configFile, async () => {
      try {
        await engine.reconfigure(await readerConfig(options));
      } catch (error) {
        console.error(`${asCoatcheckError(error).message} The old configuration stays.`);
      }
    });
    const agents: Extras["agents"] = async () =>
      (await import("./agents/status.js")).agentStatuses({ home, env: process.env, store: engine.store });
    const page = new Dashboard(engine, { token, configFile, agents });
    const listener = await listen("127.0.0.1", options.port, undefined, {
      request(request, response) {
        const presented = present(request.url ?? "/", request.headers);
        if (presented.path === "/" || page.handles(presented.path))
          page.answer(presented, request, response).catch(() => response.destroy());
        else response.writeHead(404).end();
      },
      upgrade: (_request, socket) => socket.destroy(),
    });
    await offer(dashboardLink(`http://127.0.0.1:${listener.port}`, token), options.open);
    listener.stop();
    await listener.destroy(0);
  });
}
