// Reads YAML and remembers lines. The parser's own messages can quote the file, so only their codes are used.
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { CoatcheckError } from "../errors.js";

export interface YamlFile {
  value: unknown;
  /** The line of the key or item at `path`, or of the nearest parent that exists. */
  lineOf(path: readonly PropertyKey[]): number;
}

const ADVICE: Record<string, string> = {
  TAB_AS_INDENT: "a tab is used for indentation. Use spaces",
  DUPLICATE_KEY: "a key appears twice. Merge the two",
  BAD_DQ_ESCAPE: "a backslash in double quotes starts an unknown escape. Use single quotes for patterns and paths",
  MULTIPLE_DOCS: "a second document starts here. Remove the --- line",
  TAG_RESOLVE_FAILED: "a value starts with ! and reads as a tag. Put it in quotes",
};
/** What comes along with text that is copied from a web page or a chat. */
const PASTED: [RegExp, string][] = [
  [/^```/m, "this line is a Markdown code fence. Remove it, and the one at the end"],
  [/^[ -]*(?:[\w.-]+:?)?\u00a0/m, "this line has a no-break space. Retype its spaces"],
];
const GENERAL_ADVICE = "this is not valid YAML. Check the indentation, brackets and quotes";

export function readYaml(source: string, file: string): YamlFile {
  const lineCounter = new LineCounter();
  const text = source.replace(/\r\n?/g, "\n");
  const document = parseDocument(text, { lineCounter, prettyErrors: false, logLevel: "error", merge: true });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const refuse = (offset: number, advice: string): CoatcheckError =>
    new CoatcheckError("config", `${file}:${lineAt(offset)}: ${advice}.`);

  const [fault] = [...document.errors, ...document.warnings];
  if (fault) {
    for (const [pattern, advice] of PASTED) if (pattern.test(text)) throw refuse(text.search(pattern), advice);
    throw refuse(fault.pos[0], ADVICE[fault.code] ?? GENERAL_ADVICE);
  }
  visit(document, {
    // A key with nothing under it, as when its entries are commented out, means the default.
    Pair(_, { key, value }) {
      if (isScalar(key) && isScalar(value) && value.source === "" && value.value === null) value.value = undefined;
    },
    Alias(_, alias) {
      if (!alias.resolve(document))
        throw refuse(alias.range?.[0] ?? 0, "a value starts with * and reads as an alias. Put it in quotes");
    },
  });

  function lineOf(path: readonly PropertyKey[]): number {
    let node: unknown = document.contents;
    let offset = 0;
    for (const key of path) {
      const pair = isMap(node) ? node.items.find((item) => String(item.key) === String(key)) : undefined;
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      const place = pair?.key ?? node;
      if (isNode(place)) offset = place.range?.[0] ?? offset;
    }
    return lineAt(offset);
  }

  try {
    return { value: document.toJS(), lineOf };
  } catch {
    throw refuse(0, "its aliases or merges cannot be expanded. Write the values out");
  }
}
