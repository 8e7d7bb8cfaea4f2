// Makes one finding of each group that overlaps, so that nothing that any rule found stays visible.
import { GENERAL_RULES } from "./rules.js";
import type { Finding } from "./types.js";

/** Whose rule and category a group takes: the lowest. */
function rank({ rule, category }: Finding): number {
  if (category === "private-key") return 0;
  if (category === "personal") return 5;
  if (category === "custom") return 1;
  if (!Object.hasOwn(GENERAL_RULES, rule)) return 2;
  return rule === "connection-password" ? 3 : 4;
}

export function merge(text: string, found: Finding[]): Finding[] {
  if (found.length < 2) return found;
  const groups: Finding[][] = [];
  let end = 0;
  for (const finding of found.sort((a, b) => a.start - b.start)) {
    if (finding.start >= end) groups.push([]);
    groups.at(-1)?.push(finding);
    end = Math.max(end, finding.end);
  }
  return groups.flatMap((it) => (isWholeKey(text, it) ? merge(text, it.filter(isKeyLine)) : combine(text, it)));
}

const isKeyLine = ({ category }: Finding): boolean => category === "private-key";

/** Whether another rule took a key with its line breaks and markers as one value. The key's own lines are better. */
function isWholeKey(text: string, group: Finding[]): boolean {
  const lines = group.filter(isKeyLine);
  if (lines.length === 0 || lines.length === group.length) return false;
  const end = group.reduce((most, finding) => Math.max(most, finding.end), 0);
  const starts = [(group[0] as Finding).start, ...lines.map((line) => line.end)];
  return starts.every((start, index) => !/[A-Za-z\d]{12}/.test(text.slice(start, lines[index]?.start ?? end)));
}

function combine(text: string, group: Finding[]): Finding {
  const best = group.reduce((a, b) => (rank(b) < rank(a) ? b : a));
  if (group.length === 1) return best;
  const start = (group[0] as Finding).start;
  const end = group.reduce((most, finding) => Math.max(most, finding.end), 0);
  // A format knows where its token ends. What an assignment adds to that is often just punctuation.
  const isExact =
    rank(best) <= 2 && /^\W{0,3}$/.test(text.slice(start, best.start) + text.slice(best.end, end).replace(/=/g, "a"));
  const name = best.name || group.find((finding) => finding.name)?.name;
  return { ...best, ...(!isExact && { start, end }), name, homes: group.flatMap(({ homes }) => homes ?? []) };
}
