// The kind of place that a value was read from, and what its spelling means there.

/** A hidden value. */
export interface Spelled {
  /** As it was read. */
  value: string;
  /** Missing in values that were stored without one. */
  origin?: string;
}

/** The origin of a value that is spelled as it is meant. */
export const PLAIN = "plain";

/** `file` is the name or path of the file that the text is, if that is known. */
export function originAt(_text: string, _start: number, _end: number, _file?: string): string {
  return PLAIN;
}

export const meaningOf = ({ value }: Spelled): string => value;
