// How numbers, times and captured text are written.

export const number = (value = 0): string => value.toLocaleString("en");

export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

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

/** Control and direction characters could make a text read as another, so they are spelled out. */
export const visible = (text: string): string =>
  text
    .replaceAll("\r\n", "\n")
    .replace(
      /[^\P{Cc}\n\t]|[\u2028-\u202e\u2066-\u2069]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
