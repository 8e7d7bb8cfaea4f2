// Decides the edits of a request's new texts: the detector, known values, plugins, and the mode.
import type { Mode } from "../../config/schema.js";
import { type Hider, type Hit, LITERAL } from "../../core/hider.js";
import type { Issued } from "../../core/ledger.js";
import type { Finding } from "../../detect/types.js";
import { CoatcheckError } from "../../errors.js";
import type { Plugins } from "../../plugins/plugins.js";
import { runPaced } from "../../steps.js";
import { difference, type Edit, spliceText } from "../../wire/json/edits.js";
import { contextOf, type Report } from "../record/report.js";
import { type NewText, placeOf } from "./texts.js";

const EVENTS = { hide: "hidden", observe: "observed", block: "blocked" } as const;

export interface Hiding {
  /** Every value whose placeholder the request now holds. */
  used: Set<Issued>;
  /** With `mode: block`. It is thrown after the values are saved, so that they can be allowed by placeholder. */
  refusal?: CoatcheckError;
}

/** A plugin's span of the shown text, as findings in the original: one for each line, and none inside a placeholder. */
function findingsOf(
  shown: string,
  hits: readonly Edit[],
  { start, end, rule }: { start: number; end: number; rule: string },
): Finding[] {
  const original = (position: number, isEnd: boolean): number => {
    let shift = 0;
    for (const hit of hits) {
      const at = hit.start - shift;
      if (position <= at) break;
      if (position < at + hit.text.length) return isEnd ? hit.start : hit.end;
      shift += hit.end - hit.start - hit.text.length;
    }
    return position + shift;
  };
  return [...shown.slice(start, end).matchAll(/[^\r\n]+/g)]
    .map((line) => ({
      start: original(start + line.index, false),
      end: original(start + line.index + line[0].length, true),
    }))
    .filter((span) => span.start < span.end)
    .map((span) => ({ ...span, rule, category: "custom" }));
}

async function findWithPlugins(
  plugins: Plugins,
  hider: Hider,
  texts: readonly NewText[],
  hits: Hit[][],
): Promise<Hit[][]> {
  let foundAny = false;
  for (const [i, text] of texts.entries()) {
    const shown = spliceText(text.text.slice(0), hits[i] ?? []);
    const findings = (await plugins.find(shown)).flatMap((span) => findingsOf(shown, hits[i] ?? [], span));
    hider.adopt(text, findings);
    foundAny ||= findings.length > 0;
  }
  return foundAny ? runPaced(hider.cover(texts)) : hits;
}

/** What a plugin wrote is scanned like any new text: it may have revealed a value, or brought one of its own. */
async function editWithPlugins(
  plugins: Plugins,
  hider: Hider,
  text: NewText,
  hits: readonly Hit[],
  used: Set<Issued>,
): Promise<void> {
  const shown = spliceText(text.text.slice(0), hits);
  const edited = { text: await plugins.request(shown), fromModel: true };
  if (edited.text === shown) return;
  const [more = []] = await runPaced(hider.scan([edited]));
  for (const { issued } of more) used.add(issued);
  text.edits = difference(text.text.slice(0), spliceText(edited.text, more));
}

export async function hide(
  texts: readonly NewText[],
  hider: Hider,
  plugins: Plugins,
  mode: Mode,
  report: Report,
): Promise<Hiding> {
  let allHits = await runPaced(hider.scan(texts));
  if (plugins.has("find")) allHits = await findWithPlugins(plugins, hider, texts, allHits);

  const used = new Set<Issued>();
  const editsProse = plugins.has("request");
  for (let i = 0; i < texts.length; i++) {
    const text = texts[i] as NewText;
    const hits = allHits[i] as Hit[];
    if (hits.length === 0 && !editsProse) continue;
    if (mode !== "observe") text.edits = hits;
    for (const [n, { issued }] of hits.entries()) {
      used.add(issued);
      if (issued.traits.rule !== LITERAL.rule)
        report.noteValue(EVENTS[mode], issued, i, () => ({
          where: report.safe(placeOf(text)),
          context: contextOf(text.text, hits, n),
        }));
    }
    if (text.isProse && editsProse) await editWithPlugins(plugins, hider, text, hits, used);
  }

  const blocked = report.row.events.find(({ type }) => type === "blocked");
  if (!blocked) return { used };
  const next = `Remove it, or if it is a false alarm run: coatcheck secrets allow ${blocked.placeholder}`;
  return {
    used,
    refusal: new CoatcheckError(
      "policy",
      `the request holds a secret (${blocked.rule}, in ${blocked.where}) and the mode is block. ${next}`,
    ),
  };
}
