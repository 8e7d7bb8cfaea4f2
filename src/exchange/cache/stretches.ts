// Stretches of a request that are kept with what was decided about them, and found again in the next request.
import type { Edit } from "../../wire/json/edits.js";
import type { Section } from "../up/assembly.js";
import type { NameSite } from "../up/naming.js";
import type { OutlinePart } from "../up/outline.js";

/** Of a larger request, no bytes are kept. */
const MAX_KEPT_BYTES = 32 << 20;

export interface Stretch {
  bytes: Buffer;
  section: Section;
}

/** One of the model's turns and the client's turn after it, up to where the model's next turn starts. */
export interface Round extends Stretch {
  lastTurn: number;
  /** How many entries the history has up to the round's end. */
  entries: number;
}

/** The stretch with its offsets in this request, if it stands there at `start`. */
export function foundAt<T extends Stretch>(stretch: T, bytes: Buffer, start: number): T | undefined {
  const end = start + stretch.bytes.length;
  if (end > bytes.length || stretch.bytes.compare(bytes, start, end) !== 0) return undefined;
  const { section } = stretch;
  const by = start - section.start;
  if (by === 0) return stretch;
  const moved = <S extends { start: number; end: number }>(span: S): S => ({
    ...span,
    start: span.start + by,
    end: span.end + by,
  });
  const sites = section.sites.map((site) => ({ ...moved(site), groupSpan: site.groupSpan && moved(site.groupSpan) }));
  return { ...stretch, section: { start, end, edits: section.edits.map(moved), sites, texts: section.texts } };
}

/** Joins the entries' sections into rounds. The last entries make none, since their round may still grow. */
function roundsOf(
  entries: readonly OutlinePart[],
  sections: readonly Section[],
  before: number,
): Omit<Round, "bytes">[] {
  const rounds: Omit<Round, "bytes">[] = [];
  let [edits, sites, texts]: [Edit[], NameSite[], number] = [[], [], 0];
  for (const [i, section] of sections.entries()) {
    for (const edit of section.edits) edits.push(edit);
    for (const site of section.sites) sites.push(site);
    texts += section.texts;
    const [entry, next] = [entries[i], entries[i + 1]];
    if (!entry || entry.fromModel || !next?.fromModel) continue;
    const start = rounds.at(-1)?.section.end ?? (entries[0] as OutlinePart).start;
    const joined = { start, end: next.start, edits, sites, texts };
    rounds.push({ section: joined, lastTurn: entry.turn as number, entries: before + i + 1 });
    [edits, sites, texts] = [[], [], 0];
  }
  return rounds;
}

/**
 * All stretches of a request: those that were `reused`, with a gap for each member that was not, and new ones for the
 * sections of its entries and of those members. The new ones get bytes of their own, so that the request can go.
 */
export function stretchesOf(
  bytes: Buffer,
  reused: { rounds: readonly Round[]; members: readonly (Stretch | undefined)[] },
  entries: readonly OutlinePart[],
  ofEntries: readonly Section[],
  ofMembers: readonly Section[],
): { rounds: Round[]; members: Stretch[] } {
  if (bytes.length > MAX_KEPT_BYTES) return { rounds: [], members: [] };
  const newRounds = roundsOf(entries, ofEntries, reused.rounds.at(-1)?.entries ?? 0);
  const sections = newRounds.map(({ section }) => section).concat(ofMembers);
  const copy = Buffer.allocUnsafeSlow(sections.reduce((sum, { start, end }) => sum + end - start, 0));
  let at = 0;
  const copied = ({ start, end }: Section): Buffer => {
    const from = at;
    at += bytes.copy(copy, at, start, end);
    return copy.subarray(from, at);
  };
  const rounds = reused.rounds.concat(newRounds.map((round) => ({ ...round, bytes: copied(round.section) })));
  let next = 0;
  const members = reused.members.map((member) => {
    if (member) return member;
    const section = ofMembers[next++] as Section;
    return { bytes: copied(section), section };
  });
  return { rounds, members };
}
