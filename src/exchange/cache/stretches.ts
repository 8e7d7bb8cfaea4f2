// Stretches of a request that are kept with what was decided about them, and found again in the next request.
import { shifted } from "../../wire/json/edits.js";
import { joinedSections, type Section } from "../up/assembly.js";
import { movedSite } from "../up/naming.js";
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
  const sites = section.sites.map((site) => movedSite(site, by));
  const moved = { start, end, edits: shifted(section.edits, by), sites, texts: section.texts };
  return Object.assign({}, stretch, { section: moved });
}

/** Joins the entries' sections into rounds. The last entries make none, since their round may still grow. */
function roundsOf(
  entries: readonly OutlinePart[],
  sections: readonly Section[],
  before: number,
  bytesOf: (section: Section) => Buffer,
): Round[] {
  const rounds: Round[] = [];
  for (let first = 0, next = 1; next < entries.length; next++) {
    const [last, following] = [entries[next - 1], entries[next]] as [OutlinePart, OutlinePart];
    if (last.fromModel || !following.fromModel) continue;
    const section = joinedSections(sections.slice(first, next), (entries[first] as OutlinePart).start, following.start);
    rounds.push({ bytes: bytesOf(section), section, lastTurn: last.turn as number, entries: before + next });
    first = next;
  }
  return rounds;
}

/**
 * All stretches of a request: those that were `reused`, with a gap for each member that was not, and new ones for the
 * sections of its entries and of those members. Unless they are most of the request, the new ones get bytes of their
 * own, so that the request can go.
 */
export function stretchesOf(
  bytes: Buffer,
  reused: { rounds: readonly Round[]; members: readonly (Stretch | undefined)[] },
  entries: readonly OutlinePart[],
  ofEntries: readonly Section[],
  ofMembers: readonly Section[],
): { rounds: Round[]; members: Stretch[] } {
  if (bytes.length > MAX_KEPT_BYTES) return { rounds: [], members: [] };
  const bytesOf = ({ start, end }: Section): Buffer => bytes.subarray(start, end);
  const newRounds = roundsOf(entries, ofEntries, reused.rounds.at(-1)?.entries ?? 0, bytesOf);
  const newMembers = ofMembers.map((section) => ({ bytes: bytesOf(section), section }));
  detach([...newRounds, ...newMembers], bytes.buffer.byteLength);
  let next = 0;
  const members = reused.members.map((member) => member ?? (newMembers[next++] as Stretch));
  return { rounds: reused.rounds.concat(newRounds), members };
}

/** Moves the stretches to one allocation of their own, if they are the lesser part of the `held` bytes that they are in. */
function detach(stretches: readonly Stretch[], held: number): void {
  const length = stretches.reduce((sum, { bytes }) => sum + bytes.length, 0);
  if (2 * length > held) return;
  const copy = Buffer.allocUnsafeSlow(length);
  let at = 0;
  for (const stretch of stretches) {
    const end = at + stretch.bytes.copy(copy, at);
    stretch.bytes = copy.subarray(at, end);
    at = end;
  }
}
