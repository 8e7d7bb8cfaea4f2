// The files that a call writes, by their last name, for a later part of the same call that runs or sends them.

import type { Command, Pipeline } from "../syntax/shell.js";
import { UNKNOWN } from "./hosts.js";

/** A file given to one of these is used on this machine. */
const LOCAL_FILE_OPTION = /^(?:-i|--key|--cert|--cacert|--env-file)$/;

/** Also from `@file` and `--option=file`. A compressor adds its ending unasked. */
function nameOf(path: string): string {
  const start = Math.max(...["/", "@", "="].map((mark) => path.lastIndexOf(mark))) + 1;
  return path.slice(start).replace(/\.(?:gz|bz2|xz|zst|gpg)$/, "");
}

/** The words of a command that may name a file whose text it passes on. */
export const pathsOf = ({ words, files }: Command): string[] => [
  ...words.filter((_, i) => !LOCAL_FILE_OPTION.test(words[i - 1] ?? "")),
  ...files,
];

export class WrittenFiles {
  readonly #writers = new Map<string, Pipeline[]>();
  /** Those whose text has gone no further yet. */
  readonly #stored = new Set<Pipeline>();

  add(paths: readonly string[], writer: Pipeline): void {
    this.#stored.add(writer);
    for (const name of new Set(paths.map(nameOf))) {
      if (name === "" || name === UNKNOWN) continue;
      const writers = this.#writers.get(name) ?? [];
      writers.push(writer);
      this.#writers.set(name, writers);
    }
  }

  /** The pipelines that wrote these files, or the files that those were made from. Each is handed out once. */
  take(paths: readonly string[]): Pipeline[] {
    const taken: Pipeline[] = [];
    const wanted = new Set(this.#stored.size > 0 ? paths.map(nameOf) : []);
    for (const name of wanted)
      for (const writer of this.#writers.get(name)?.splice(0) ?? []) {
        if (!this.#stored.delete(writer)) continue;
        taken.push(writer);
        for (const path of writer.commands.flatMap(pathsOf)) wanted.add(nameOf(path));
      }
    return taken;
  }
}
