// Runs core/ over the parts of a request: collects their texts, has the new ones scanned, and records the verdict.
import type { Hider, Hit } from "../../core/hider.js";
import type { Issued } from "../../core/ledger.js";
import { PinLookup, type Pins } from "../../core/pins.js";
import { indexesOfFilled } from "../../core/spans.js";
import { type Found, type Media, type NewText, Texts } from "../../core/texts.js";
import { isSecret, type Verdict, verdictOn } from "../../core/verdict.js";
import type { Finding } from "../../detect/types.js";
import { CoatcheckError } from "../../errors.js";
import type { Plugins } from "../../plugins/plugins.js";
import { runPaced, type Steps, Work } from "../../steps.js";
import { type Edit, NO_EDITS } from "../../wire/json/edits.js";
import { contextOf } from "../record/report.js";
import type { Body } from "./body.js";
import type { Job } from "./job.js";
import type { OutlinePart } from "./outline.js";
import { pathTo } from "./places.js";
import { editWithPlugins, findWithPlugins } from "./plugins.js";

const EVENTS = { hide: "hidden", observe: "observed", block: "blocked" } as const;

export interface Hiding {
  /** What was found in each part. */
  found: Found[];
  /** The new texts, and the edits of each. */
  texts: readonly NewText[];
  edits: readonly (readonly Edit[])[];
  /** The key of each new pin, and the index of its text. */
  keys: ReadonlyMap<string, number>;
  /** Every value that was found in them. */
  values: ReadonlySet<Issued>;
  /** It is thrown once the values are saved, so that a false alarm can be allowed by its placeholder. */
  refusal?: CoatcheckError;
}

/** For an upstream that may see secrets. */
export const NOTHING_HIDDEN: Hiding = { found: [], texts: [], edits: [], keys: new Map(), values: new Set() };

interface Scanned extends Pick<Hiding, "found" | "texts" | "keys"> {
  findings: Finding[][];
  hits: Hit[][];
}

function* scan(
  { policy, request, budget }: Job,
  parts: readonly OutlinePart[],
  pins: Pins,
  hider: Hider,
): Steps<Scanned> {
  const texts = new Texts(policy.rules.detector, request.account.digests, new PinLookup(pins), budget);
  const found: Found[] = [];
  for (const part of parts) found.push(yield* texts.collect(part));
  const findings = yield* hider.find(texts.fresh);
  return { found, texts: texts.fresh, keys: texts.keys, findings, hits: yield* hider.hide(texts.fresh, findings) };
}

/** Returns the values of the hits. */
function* noteHits(
  { report }: Job,
  body: Body,
  texts: readonly NewText[],
  hits: Hit[][],
  mode: keyof typeof EVENTS,
): Steps<Set<Issued>> {
  const values = new Set<Issued>();
  const work = new Work();
  for (const i of indexesOfFilled(hits)) {
    const inText = hits[i] as Hit[];
    const { text, offset } = texts[i] as NewText;
    for (const [n, hit] of inText.entries()) {
      values.add(hit.issued);
      if (isSecret(hit))
        report.noteValue(EVENTS[mode], hit.issued, i, () => ({
          where: report.safe(pathTo(body, offset)),
          context: contextOf(text, inText, n),
        }));
      if (work.isDue()) yield;
    }
  }
  return values;
}

function refusalOf(
  verdict: Verdict,
  { report }: Job,
  body: Body,
  texts: readonly NewText[],
): CoatcheckError | undefined {
  if (verdict.kind === "media-blocked") {
    const { type, offset } = verdict.media;
    return new CoatcheckError(
      "policy",
      `the request holds media that cannot be scanned for secrets (${type}, in ${report.safe(pathTo(body, offset))}), and secrets.media is block. Remove it, or set secrets.media to pass.`,
    );
  }
  if (verdict.kind !== "blocked") return undefined;
  const { traits, placeholder } = verdict.issued;
  const where = report.safe(pathTo(body, (texts[verdict.index] as NewText).offset));
  return new CoatcheckError(
    "policy",
    `the request holds a secret (${traits.rule}, in ${where}) and the mode is block. Remove it, or if it is a false alarm run: coatcheck secrets allow ${placeholder}`,
  );
}

export interface HidingInput {
  body: Body;
  parts: readonly OutlinePart[];
  pins: Pins;
  /** The turn that the reply will take. */
  replyTurn: number;
  mode: keyof typeof EVENTS;
  hider: Hider;
  plugins: Plugins;
}

export async function hide(
  job: Job,
  { body, parts, pins, replyTurn, mode, hider, plugins }: HidingInput,
): Promise<Hiding> {
  const scanned = await runPaced(scan(job, parts, pins, hider));
  const { found, texts, keys, findings } = scanned;
  const hits = plugins.has("find")
    ? await findWithPlugins(plugins, hider, texts, findings, scanned.hits)
    : scanned.hits;
  const values = await runPaced(noteHits(job, body, texts, hits, mode));

  const mediaIn = (isWanted: (part: OutlinePart) => boolean): Media[] => {
    const all: Media[] = [];
    for (let i = 0; i < found.length; i++)
      for (const one of (found[i] as Found).media) if (isWanted(parts[i] as OutlinePart)) all.push(one);
    return all;
  };
  const files = body.kind === "files" ? body.media : [];
  const media = files.concat(mediaIn(({ fromModel }) => !fromModel));
  const verdict = verdictOn(hits, media, { mode, media: job.policy.config.secrets.media });
  const refusal = refusalOf(verdict, job, body, texts);
  if (refusal) return { found, texts, edits: [], keys, values, refusal };

  // Media have no pins. In a conversation that goes on, those of the client's last turn are the new ones.
  const newMedia = pins.known ? mediaIn(({ turn }) => turn === replyTurn - 1) : media;
  for (const { type, offset } of newMedia) job.report.media(type, () => pathTo(body, offset));

  const edits: (readonly Edit[])[] = verdict.kind === "hidden" ? [...hits] : hits.map(() => NO_EDITS);
  if (plugins.has("request"))
    for (const [i, { text, isProse }] of texts.entries()) {
      const edited = isProse ? await editWithPlugins(plugins, hider, text.slice(0), hits[i] as Hit[]) : undefined;
      if (edited) edits[i] = edited.edits;
      for (const { issued } of edited?.hits ?? []) values.add(issued);
    }
  return { found, texts, edits, keys, values };
}
