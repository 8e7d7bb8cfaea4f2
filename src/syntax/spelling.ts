// Decides, for one value in one place, how much of the spelling that was read is kept, and what is written anew.
import type { Filling, Mark } from "./descent.js";
import { placesAround, placesOf, type Spelled, spellingsOf } from "./origin.js";
import { decode, isPortable, type Place } from "./piece.js";
import { JSON_STRING } from "./places/common.js";
import { insideWrappers, type Line, lineAround, WRAPPER } from "./wrappers.js";

/** Escapes that a password rarely holds by chance, unlike `\n`. */
const SURE_ESCAPE = /\\[^a-tv-z\d]|''|%[\da-f]{2}|&\w+;/i;

const kindOf = (place: Place | undefined): string | undefined => (place === WRAPPER ? JSON_STRING : place)?.name;

/** The spellings of an origin that the innermost places can keep, from the inside out. */
function keptFrom(value: string, origin: readonly Place[], { places, file }: Mark): string[] {
  const spellings = spellingsOf(value, origin);
  const kept: string[] = [];
  for (let i = origin.length - 1; i >= 0 && kept.length < places.length; i--) {
    const at = places.length - 1 - kept.length;
    const [place, spelling, meant] = [places[at] as Place, spellings[i] as string, spellings[i + 1]];
    const isValid = isPortable(place, spelling);
    const isInFile = file !== undefined && at >= file.depth;
    const isSameKind = place.name === kindOf(origin[i]) && (isValid || (isInFile && !place.portable));
    if (isSameKind || (isValid && spelling !== meant && decode(place, spelling) === meant)) kept.push(spelling);
    else if (spelling !== meant) break;
  }
  return kept;
}

/** `text` is the innermost text around the mark. `wasRead` is asked only about a line that would otherwise change. */
export function fillingOf(
  held: Spelled,
  mark: Mark,
  text: string,
  isProse: boolean,
  wasRead: (line: string) => boolean,
): Filling {
  const { value } = held;
  const { places, file } = mark;
  const origin = placesOf(held.origin);
  const spellings = spellingsOf(value, origin);
  const meaning = spellings.at(-1) as string;
  const wrappers = origin.filter((place) => place === WRAPPER).length;
  /** A value sheds the wrappers that it was read in, except those that the model has written too. */
  const shedOn = (line: Line): number => wrappers - insideWrappers(line, wrappers).depth;
  if (isProse) return { text: spellings[shedOn(lineAround(text, mark, true))] as string, kept: [] };

  const shed = file ? shedOn(file.around) : wrappers;
  const asInFile = spellings[shed] as string;
  const inFile = file ? places.slice(file.depth) : [];
  const unchanged = { text: meaning, kept: inFile.map(() => asInFile) };
  if (file?.isOldLine) return inFile.length > 0 ? unchanged : { text: asInFile, kept: [] };
  const [outermost] = inFile;
  if (file && outermost && (asInFile !== meaning || inFile.some((place) => place.write(meaning, "", "") !== meaning))) {
    const meansTheSame = isPortable(outermost, asInFile) && spellingsOf(asInFile, inFile).at(-1) === meaning;
    const looksEscaped = origin.length === 0 && SURE_ESCAPE.test(value) && isPortable(outermost, value);
    const mayBeKept =
      held.origin === undefined || meansTheSame || looksEscaped || outermost.name === kindOf(origin[shed]);
    if (mayBeKept && file.line.length > mark.end - mark.start && wasRead(file.line)) return unchanged;
  }

  // A JSON string may hold a line of the file again, as its wrapper did. It then keeps the file's quoting.
  if (wrappers > 0 && kindOf(places.at(-1)) === JSON_STRING.name) {
    const { depth, line } = insideWrappers(lineAround(text, mark), wrappers);
    const unwrapped = spellings[wrappers] as string;
    const isQuoted = depth > 0 || unwrapped !== meaning;
    if (isQuoted && spellingsOf(unwrapped, placesAround(line, unwrapped)).at(-1) === meaning) {
      const outer = origin.slice(0, wrappers - depth);
      return { text: spellings[outer.length] as string, kept: keptFrom(value, outer, mark) };
    }
  }

  // A value that was stored with no origin is taken to be spelled for a place whose escapes it has.
  const innermost = places.length > 1 ? places.at(-1) : undefined;
  if (held.origin === undefined && innermost && SURE_ESCAPE.test(value) && isPortable(innermost, value)) {
    const meant = decode(innermost, value);
    if (meant !== value) return { text: meant, kept: [value] };
  }
  return { text: meaning, kept: keptFrom(value, origin, mark) };
}
