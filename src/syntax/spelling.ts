// Decides, for one value in one place, how much of the spelling that was read is kept, and what is written anew.
import type { Filling, Mark } from "./descent.js";
import { placesOf, type Spelled, WRAPPER } from "./origin.js";
import { decode, isPortable, type Place } from "./piece.js";

/** Escapes that a password rarely holds by chance, unlike `\n`. */
const SURE_ESCAPE = /\\[^a-tv-z\d]|''|%[\da-f]{2}|&\w+;/i;

/** The value as it was read, and after each place of its origin has been taken off. The last is its meaning. */
function spellingsOf(value: string, origin: readonly Place[]): string[] {
  const spellings = [value];
  for (const place of origin) spellings.push(decode(place, spellings.at(-1) as string));
  return spellings;
}

/** The spellings of an origin that the innermost places can keep, from the inside out. */
function keptFrom(value: string, origin: readonly Place[], { places, file }: Mark): string[] {
  const spellings = spellingsOf(value, origin);
  const kept: string[] = [];
  for (let i = 1; i <= Math.min(origin.length, places.length); i++) {
    const [place, spelling, meant] = [places.at(-i) as Place, spellings.at(-i - 1) as string, spellings.at(-i)];
    const isValid = isPortable(place, spelling);
    const isInFile = file !== undefined && places.length - i >= file.depth;
    const isSameKind = place.name === origin.at(-i)?.name && (isValid || (isInFile && !place.portable));
    if (!isSameKind && !(isValid && spelling !== meant && decode(place, spelling) === meant)) break;
    kept.push(spelling);
  }
  return kept;
}

/** `wasRead` is asked only about a line that would otherwise change. */
export function fillingOf(held: Spelled, mark: Mark, isProse: boolean, wasRead: (line: string) => boolean): Filling {
  const { value } = held;
  const { places, file } = mark;
  const origin = placesOf(held.origin);
  const spellings = spellingsOf(value, origin);
  const meaning = spellings.at(-1) as string;
  // A line that has `\n` in it is the wrapping JSON itself, and not a line of what that held.
  const wrappers = /\\n|"output":/.test(file?.line ?? "") ? 0 : origin.filter((place) => place === WRAPPER).length;
  const asInFile = spellings[wrappers] as string;
  if (isProse) return { text: asInFile, kept: [] };

  const inFile = file ? places.slice(file.depth) : [];
  const unchanged = { text: meaning, kept: inFile.map(() => asInFile) };
  if (file?.isOldLine) return inFile.length > 0 ? unchanged : { text: asInFile, kept: [] };
  const [outermost] = inFile;
  if (file && outermost && (asInFile !== meaning || inFile.some((place) => place.write(meaning, "", "") !== meaning))) {
    const meansTheSame = isPortable(outermost, asInFile) && spellingsOf(asInFile, inFile).at(-1) === meaning;
    const looksEscaped = origin.length === 0 && SURE_ESCAPE.test(value) && isPortable(outermost, value);
    const mayBeKept =
      held.origin === undefined || meansTheSame || looksEscaped || outermost.name === origin[wrappers]?.name;
    if (mayBeKept && file.line.length > mark.end - mark.start && wasRead(file.line)) return unchanged;
  }

  // A value that was stored with no origin is taken to be spelled for a place whose escapes it has.
  const innermost = places.length > 1 ? places.at(-1) : undefined;
  if (held.origin === undefined && innermost && SURE_ESCAPE.test(value) && isPortable(innermost, value)) {
    const text = decode(innermost, value);
    if (text !== value) return { text, kept: [value] };
  }
  return { text: meaning, kept: keptFrom(value, origin, mark) };
}
