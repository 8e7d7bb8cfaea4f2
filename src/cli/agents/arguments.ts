// Finds options in an agent's command line, however they are written: `--name value`, `--name=value`, `-n value`, `-nvalue`.

export interface Found {
  value: string;
  /** The arguments that it takes up. */
  start: number;
  end: number;
}

function beforeDashes(args: readonly string[]): readonly string[] {
  return args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
}

export function findOptions(args: readonly string[], ...names: string[]): Found[] {
  const options = beforeDashes(args);
  const found: Found[] = [];
  for (let at = 0; at < options.length; at++) {
    const [word = "", next] = [options[at], options[at + 1]];
    const name = names.find((it) => word === it || word.startsWith(it.startsWith("--") ? `${it}=` : it));
    if (name === undefined) continue;
    if (word !== name) found.push({ value: word.slice(name.length).replace(/^=/, ""), start: at, end: at + 1 });
    else if (next !== undefined) found.push({ value: next, start: at, end: ++at + 1 });
  }
  return found;
}

export function lastOption(args: readonly string[], ...names: string[]): string | undefined {
  return findOptions(args, ...names).at(-1)?.value;
}

/** The first of `names` that is given. */
export function flagIn(args: readonly string[], ...names: string[]): string | undefined {
  return names.find((name) => beforeDashes(args).some((word) => word === name || word.startsWith(`${name}=`)));
}
