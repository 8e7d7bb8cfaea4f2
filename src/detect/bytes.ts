// A scratch copy of text as bytes, a piece at a time. The hot loops read four characters at once from it, which is
// several times faster than `charCodeAt`. A character past Latin-1 keeps only its low byte, so a hit is only a hint.

/** A multiple of every stride that is used, and small enough for the processor's first cache. */
export const PIECE = 15 * 1024;
/** A read that starts inside a piece may run this far past it. */
const OVERLAP = 16;

export const piece = Buffer.alloc(PIECE + 2 * OVERLAP);
export const pieceView = new DataView(piece.buffer, piece.byteOffset, piece.length);

/** Copies the piece of `text` at `base`, with zeros after it. Returns how many characters were copied. */
export function loadPiece(text: string, base: number): number {
  const size = piece.write(text.length > PIECE ? text.slice(base, base + PIECE + OVERLAP) : text, "latin1");
  pieceView.setFloat64(size, 0);
  return size;
}
