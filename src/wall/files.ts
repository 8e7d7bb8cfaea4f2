// The files that a call writes, by their last name, for a later part of the same call that runs or sends them.
import { UNKNOWN } from "../syntax/piece.js";
import type { Flow, Value } from "./flow.js";

/** A file given to one of these is used on this machine. */
const LOCAL_FILE_OPTION = /^(?:-i|--key|--cert|--cacert|-o|--output)$/;

/** Also from `@file`, `<file` and `--option=file`. A compressor adds its ending unasked. */
function nameOf(path: string): string {
  const file = path.split(";", 1)[0] as string;
  const start = Math.max(...["/", "@", "=", "<"].map((mark) => file.lastIndexOf(mark))) + 1;
  return file.slice(start).replace(/\.(?:gz|bz2|xz|zst|gpg)$/, "");
}

export class Files {
  readonly #flow: Flow;
  /** For each file, one value for each text: a function that is called often writes the same thing each time. */
  readonly #contents = new Map<string, Map<string, Value>>();
  /** The folders that hold any of them. */
  readonly #folders = new Set(["."]);

  constructor(flow: Flow) {
    this.#flow = flow;
  }

  /** Whatever a file held before stays in it, since the command may append, or not run. */
  write(path: string, value: Value): void {
    const name = path === UNKNOWN ? path : nameOf(path);
    const isEmpty = value.text === UNKNOWN && value.behind.length + value.from.length === 0;
    if (isEmpty || name === "" || path.startsWith("/dev/")) return;
    const contents = this.#contents.get(name) ?? new Map<string, Value>();
    const { text } = value;
    const same = contents.get(text);
    this.#contents.set(name, contents.set(text, same ? { ...this.#flow.join([same, value]), text } : value));
    for (const folder of path.slice(-256).split("/").slice(0, -1)) if (folder) this.#folders.add(folder);
  }

  read(path: string): Value[] {
    const contents = this.#contents.size > 0 ? [...(this.#contents.get(nameOf(path))?.values() ?? [])] : [];
    for (const { text } of contents) this.#flow.allowance.spend(4 + (text.length >> 2));
    return contents;
  }

  /** The contents of the files that a command's arguments name. `packs`: also by a folder or a glob. */
  namedBy(args: readonly Value[], packs = false): Value[] {
    if (this.#contents.size === 0) return [];
    const paths = args.filter((_, i) => !LOCAL_FILE_OPTION.test(args[i - 1]?.text ?? "")).map(({ text }) => text);
    const namesMany = (path: string): boolean =>
      path.includes("*") || this.#folders.has(nameOf(path.replace(/\/$/, "")));
    return (packs && paths.some(namesMany) ? [...this.#contents.keys()] : paths).flatMap((path) => this.read(path));
  }
}
