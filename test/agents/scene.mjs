// Runs inside a network of its own: the scripted model, and one agent, under `coatcheck run` or after
// `coatcheck setup`. Prints what happened.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { startModel } from "./provider.mjs";

const { bin, command, isSetUp, port, faults } = JSON.parse(process.argv[2]);
execFileSync("ip", ["link", "set", "lo", "up"]);
const seen = await startModel(port, faults);
if (isSetUp) {
  execFileSync(process.execPath, [bin, "setup", command[0], "--yes", "--no-service"]);
  await once(spawn(process.execPath, [bin, "serve"]).stdout, "data");
}
const newTerminal = ["bash", "-c", '[ ! -f ~/.bashrc ] || . ~/.bashrc; exec "$@"', "bash"];
const [file, ...args] = [...(isSetUp ? newTerminal : [process.execPath, bin, "run", "--"]), ...command];
const child = spawn(file, args, {
  stdio: ["ignore", "pipe", "pipe"],
  timeout: 180_000,
});
let output = "";
for (const stream of [child.stdout, child.stderr])
  stream.setEncoding("utf8").on("data", (text) => {
    output += text;
  });
const [status] = await once(child, "close");
process.stdout.write(JSON.stringify({ status, output, seen }), () => process.exit());
