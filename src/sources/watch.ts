// Notices that files have changed. Nothing here polls, so an idle process stays asleep.
import { type FSWatcher, statSync, watch } from "node:fs";

/** An editor saves in several steps; this is how long it gets to finish. */
const SETTLE_MS = 100;

function stampOf(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    // A pipe, as from `<(command)`, can be read only once.
    return stats && !stats.isFIFO() ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "";
  } catch {
    return "unreachable";
  }
}

/** Returns a function that says whether one of the paths has changed since now. */
export function changesOf(paths: readonly string[]): () => boolean {
  const stamps = paths.map(stampOf);
  return () => paths.some((path, i) => stampOf(path) !== stamps[i]);
}

/** One file, such as the configuration. Its folder is not watched, since the store beside it changes all the time. */
export class FileWatch {
  readonly #path: string;
  readonly #onChange: () => Promise<void>;
  #hasChanged: () => boolean;
  #watcher: FSWatcher | undefined;
  #timer: NodeJS.Timeout | undefined;
  #handling: Promise<void> | undefined;

  /** `onChange` must not reject. */
  constructor(path: string, onChange: () => Promise<void>) {
    this.#path = path;
    this.#onChange = onChange;
    this.#hasChanged = changesOf([path]);
    this.#listen();
  }

  /** Catches what the system does not report: a file that is new, or on a network drive. */
  check(): Promise<void> | undefined {
    if (!this.#hasChanged()) return this.#handling;
    this.#hasChanged = changesOf([this.#path]);
    this.#listen();
    const handling: Promise<void> = Promise.resolve(this.#handling)
      .then(this.#onChange)
      .finally(() => {
        if (this.#handling === handling) this.#handling = undefined;
      });
    this.#handling = handling;
    return handling;
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#watcher?.close();
  }

  /** Starts again after each change, because an editor may have put a new file in the old one's place. */
  #listen(): void {
    this.close();
    try {
      this.#watcher = watch(this.#path, { persistent: false }, () => {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.check(), SETTLE_MS).unref();
      }).on("error", () => {});
    } catch {
      // The file is not there yet, or the system has no watcher left. `check` still finds every change.
    }
  }
}
