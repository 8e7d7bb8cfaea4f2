// How a vendor's token format is written down.

export interface Format {
  id: string;
  /** Starts with at least two literal characters, unless there is a `mark`. If it has a group, that is the secret. */
  shape: RegExp;
  /** The domains that it may be sent to. None for software that people host themselves. */
  homes: readonly string[];
  /** For a shape with no fixed start: text that every such token holds. */
  mark?: string;
  /** For a key's id: the shape of its secret half, and the names that this goes by. */
  half?: { shape: RegExp; name: RegExp };
}

type Row = [id: string, shape: RegExp, homes?: string, more?: Pick<Format, "mark" | "half">];

export const formats = (rows: Row[]): Format[] =>
  rows.map(([id, shape, homes, more]) => ({ id, shape, homes: homes ? homes.split(" ") : [], ...more }));
