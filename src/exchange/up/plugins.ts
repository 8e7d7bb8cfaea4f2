// Lets plugins find more in the new texts, and edit them. A plugin sees a text only with its secrets hidden.
import type { Hider, Hit } from "../../core/hider.js";
import { indexAt, inOrder } from "../../core/spans.js";
import type { NewText } from "../../core/texts.js";
import type { Finding, Span } from "../../detect/types.js";
import type { Plugins } from "../../plugins/plugins.js";
import { runPaced } from "../../steps.js";
import { difference, type Edit, spliceText } from "../../wire/json/edits.js";

/** A plugin's spans of the shown text, as findings in the original: one for each line, and none inside a placeholder. */
function findingsOf(shown: string, hits: readonly Edit[], spans: readonly (Span & { rule: string })[]): Finding[] {
  let shift = 0;
  const placeholders = hits.map(({ start, end, text }) => {
    const at = start - shift;
    shift += end - start - text.length;
    return { start: at, end: at + text.length, shift };
  });
  const original = (position: number, isEnd: boolean): number => {
    const index = indexAt(placeholders, position);
    const hit = hits[index];
    if (hit && position > (placeholders[index] as Span).start) return isEnd ? hit.start : hit.end;
    return position + (placeholders[index - 1]?.shift ?? 0);
  };
  return spans.flatMap(({ start, end, rule }) =>
    [...shown.slice(start, end).matchAll(/[^\r\n]+/g)]
      .map(({ index, 0: line }): Finding => {
        const at = start + index;
        return { start: original(at, false), end: original(at + line.length, true), rule, category: "custom" };
      })
      .filter((finding) => finding.start < finding.end),
  );
}

/** The hits again, with what the plugins find as well. */
export async function findWithPlugins(
  plugins: Plugins,
  hider: Hider,
  texts: readonly NewText[],
  findings: readonly (readonly Finding[])[],
  hits: Hit[][],
): Promise<Hit[][]> {
  const all = [...findings];
  let hasMore = false;
  for (const [i, { text, search }] of texts.entries()) {
    if (search !== "rules") continue;
    const shown = spliceText(text.slice(0), hits[i] as Hit[]);
    const more = findingsOf(shown, hits[i] as Hit[], await plugins.find(shown));
    all[i] = more.concat(findings[i] ?? []).sort(inOrder);
    hasMore ||= more.length > 0;
  }
  return hasMore ? runPaced(hider.hide(texts, all)) : hits;
}

/**
 * The edits of a text once the plugins have edited it, if they do. What they wrote is scanned like any new text: it may
 * have revealed a value, or brought one of its own.
 */
export async function editWithPlugins(
  plugins: Plugins,
  hider: Hider,
  original: string,
  hits: readonly Hit[],
): Promise<{ edits: Edit[]; hits: Hit[] } | undefined> {
  const shown = spliceText(original, hits);
  const text = await plugins.request(shown);
  if (text === shown) return undefined;
  const [more = []] = await runPaced(hider.scan([{ text, fromModel: true }]));
  return { edits: difference(original, spliceText(text, more)), hits: more };
}
