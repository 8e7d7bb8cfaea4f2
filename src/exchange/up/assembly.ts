// Puts a request's wire form together, once it is decided what to hide: those edits, tool names, the model's name, and
// the notice about placeholders.
import { NewPins, NOTICE_KEY } from "../../core/pins.js";
import type { Found } from "../../core/texts.js";
import type { Span } from "../../detect/types.js";
import { type Steps, Work } from "../../steps.js";
import type { NameTable, OfferedTool } from "../../tools/names/names.js";
import { type Edit, NO_EDITS, spliceInPieces } from "../../wire/json/edits.js";
import type { Turn } from "../turn.js";
import type { Body } from "./body.js";
import { compose, needsComposing } from "./edits.js";
import type { Hiding } from "./hiding.js";
import type { Job } from "./job.js";
import { mappedModel } from "./models.js";
import { addRenamings, isUntouched, type NameSite, nameTableOf, ProducedNames } from "./naming.js";
import type { OutlinePart } from "./outline.js";
import type { Past } from "./recall.js";

const NOTICE =
  "Some values in this conversation have been replaced by stand-ins that start with CCK; copy them exactly, and the real values will be put back.";

const NOT_SEARCHED: Found = { slots: [], media: [], count: 0 };

/** What has been decided about a stretch of the request. It refers to no tree, only to offsets in the body. */
export interface Section extends Span {
  /** What hides its secrets, in order. */
  edits: readonly Edit[];
  sites: readonly NameSite[];
  /** How many texts it holds. */
  texts: number;
}

/** Sections that are in order, as one with the given span. */
export function joinedSections(sections: readonly Section[], start: number, end: number): Section {
  const joined = { start, end, edits: [] as Edit[], sites: [] as NameSite[], texts: 0 };
  for (const { edits, sites, texts } of sections) {
    for (const edit of edits) joined.edits.push(edit);
    for (const site of sites) joined.sites.push(site);
    joined.texts += texts;
  }
  return joined;
}

export interface Assembled extends Pick<Turn, "path" | "body" | "table" | "clientModel"> {
  /** One for each part. */
  sections: Section[];
  pins: NewPins;
}

function* sectionsOf(
  job: Job,
  parts: readonly OutlinePart[],
  hiding: Hiding,
  past: Past,
): Steps<Pick<Assembled, "sections" | "pins">> {
  const spellings = past.pins.known ? new ProducedNames(job.request.account.digests, past.pins) : undefined;
  const sections: Section[] = [];
  const pins = new NewPins();
  const work = new Work();
  for (let i = 0; i < parts.length; i++) {
    const part = parts[i] as OutlinePart;
    const { slots, count } = hiding.found[i] ?? NOT_SEARCHED;
    const composed = needsComposing(slots, hiding.edits) ? yield* compose(slots, hiding.edits) : undefined;
    if (composed) for (const { key, edits } of composed.nested) pins.add(key, edits);
    const sites =
      spellings && part.sites.length > 0 ? yield* spellings.recalled(part.sites, part.turn ?? 0) : part.sites;
    sections.push({ start: part.start, end: part.end, edits: composed?.edits ?? NO_EDITS, sites, texts: count });
    if (work.isDue()) yield;
  }
  for (const [key, i] of hiding.keys) {
    const edits = hiding.edits[i] as Edit[];
    pins.add(key, edits);
    if (work.isDue(edits.length)) yield;
  }
  return { sections, pins };
}

/** A conversation keeps the system text that it began with, whatever the setting is now. */
function noticeOf({ policy, request, format }: Job, body: Body, { pins }: Past): Edit | undefined {
  if (body.kind !== "history" || request.mode === "off") return undefined;
  const isWanted = pins.known ? pins.sent.has(NOTICE_KEY) : policy.config.secrets.notice && request.mode === "hide";
  return isWanted ? format.notice?.(body.request, NOTICE) : undefined;
}

export interface AssemblyInput {
  body: Body;
  past: Past;
  parts: readonly OutlinePart[];
  hiding: Hiding;
  /** The sections of whatever is in the request, but not among the parts. */
  decided: readonly Section[];
}

/** The edits that give tools their wire names. */
function* namingEdits({ report }: Job, sites: readonly NameSite[], table: NameTable): Steps<Edit[]> {
  const edits: Edit[] = [];
  const work = new Work();
  for (let i = 0; i < sites.length; i++) {
    const site = sites[i] as NameSite;
    addRenamings(site, table, edits);
    if (work.isDue(site.name.length)) yield;
  }
  for (let i = 0; i < table.offered.length; i++) {
    const { name, group } = table.offered[i] as OfferedTool;
    const wire = table.wireName(name, group);
    if (wire !== name) report.note("renamed", name, () => ({ from: report.safe(name), to: report.safe(wire) }));
    if (work.isDue(name.length)) yield;
  }
  return edits;
}

export function* assemble(job: Job, { body, past, parts, hiding, decided }: AssemblyInput): Steps<Assembled> {
  const { request, format, report } = job;
  const { config } = job.policy;
  const { sections, pins } = yield* sectionsOf(job, parts, hiding, past);
  const all = decided.concat(sections).sort((a, b) => a.start - b.start);
  const { edits: hidden, sites, texts } = joinedSections(all, 0, job.bytes.length);
  yield;

  const table = yield* nameTableOf(sites, past.previous?.tools ?? [], format.nameRule, config.tools.namespace);
  const named = yield* namingEdits(job, sites, table);
  const root = body.kind === "files" ? undefined : body.root;
  const { path, model, isMapped, edit: modelEdit } = mappedModel(config.models, request, root);
  if (modelEdit) named.push(modelEdit);
  report.row.model = model;
  report.row.texts = { scanned: hiding.texts.length, pinned: Math.max(0, texts - hiding.texts.length) };

  const edits = hidden.concat(named.filter((edit) => isUntouched(edit, hidden)));
  const notice = noticeOf(job, body, past);
  if (notice) edits.push(notice);
  if (notice && !past.pins.known) pins.add(NOTICE_KEY, []);
  const pieces = yield* spliceInPieces(job.bytes, edits);
  return { path, body: pieces, table, clientModel: isMapped ? model : undefined, sections, pins };
}
