import { configSchema } from "../../src/config/schema.js";
import { type Call, createWall, type Ticket } from "../../src/wall/wall.js";

export const T = "CCK7Q2M9XA4TBW3E";
export const token: Ticket = {
  placeholder: T,
  traits: { rule: "github-pat", category: "token", name: "GITHUB_TOKEN", homes: ["github.com"] },
};

export const wallWith = (wall = {}, home = "/srv/coatcheck") => createWall(configSchema.parse({ wall }).wall, home);
export const json = (name: string, input: unknown): Call => ({ name, input: JSON.stringify(input), form: "json" });
export const bash = (command: string): Call => json("Bash", { command });
export const script = (input: string): Call => ({ name: "exec", input, form: "script" });
export const sendingsOf = (wall, call: Call, tickets: Ticket[]) => wall.judge(call, tickets).sendings;
