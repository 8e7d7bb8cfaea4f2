// How numbers, times and captured text are written.

export const number = (value = 0): string => value.toLocaleString("en");

export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** `3 requests`, or `101–200 of 250 requests`. */
export const stretch = (skipped: number, shown: number, all: number, noun: string): string =>
  `${shown < all && shown > 0 ? `${number(skipped + 1)}–${number(skipped + shown)} of ` : ""}${counted(all, noun)}`;

export function duration(ms: number | null): string {
  if (ms === null) return "–";
  return ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}

export const clock = (time: number): string => new Date(time).toTimeString().slice(0, 8);

export const day = (time: number): string =>
  new Date(time).toLocaleDateString("en", { month: "short", day: "numeric" });

export const moment = (time: number): string =>
  new Date(time).toDateString() === new Date().toDateString() ? clock(time) : `${day(time)} ${clock(time).slice(0, 5)}`;

export function ago(time: number): string {
  const minutes = Math.floor((Date.now() - time) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * Control, direction and other invisible characters could make a text read as another, so they are spelled out.
 * The two joiners stay, since emoji and several scripts need them.
 */
export const visible = (text: string): string =>
  text.replaceAll("\r\n", "\n").replace(/(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\u2028\u2029]/gu, (character) => {
    const code = (character.codePointAt(0) as number).toString(16).padStart(4, "0");
    return character.length > 1 ? `\\u{${code}}` : `\\u${code}`;
  });
