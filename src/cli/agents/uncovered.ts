// Programs that no setting of the user's can send through a gateway.
import { type Client, pathFor } from "./agent.js";
import { applicationFolder } from "./editors.js";

export interface Uncovered extends Pick<Client, "name" | "title" | "commands" | "folders"> {
  reason: string;
}

export const UNCOVERED: readonly Uncovered[] = [
  {
    name: "cursor",
    title: "Cursor",
    commands: ["cursor", "cursor-agent"],
    folders: (start) => [pathFor(start, "~/.cursor"), applicationFolder(start, "Cursor")],
    reason: "Its prompts go to Cursor's own servers first, whatever base URL it is given.",
  },
  {
    name: "claude-desktop",
    title: "Claude's desktop app",
    commands: [],
    folders: (start) => [applicationFolder(start, "Claude")],
    reason: "It ignores Claude Code's settings and variables.",
  },
  {
    name: "copilot",
    title: "Copilot CLI",
    commands: ["copilot"],
    folders: (start) => [pathFor(start, "~/.copilot")],
    reason: "GitHub's own models take no base URL.",
  },
];
