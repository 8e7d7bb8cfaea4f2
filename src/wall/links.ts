// Reads the URL of a link in prose into a Flow: as it is written, and as a renderer and a browser would take it.
import { type Flow, known } from "./flow.js";

const REFERENCE = /&(?:#(\d{1,32})|#x([\da-f]{1,32}));?|&([a-z]{3,7});/gi;
/** The named references that can change where a URL leads. */
const NAMED = new Map(
  Object.entries({
    colon: ":",
    sol: "/",
    bsol: "\\",
    period: ".",
    commat: "@",
    num: "#",
    quest: "?",
    tab: "\t",
    newline: "\n",
  }),
);
/** Where a URL begins, also inside another or in a list. A browser needs no slashes after these schemes. */
const START = /https?:[\\/]*|(?<=^|[\s,("'=<])[\\/]{2,}|^(?=www\.)/gi;

function decoded(url: string): string {
  return url.replace(/\\(?=[:/.@&])/g, "").replace(REFERENCE, (all, decimal?: string, hex?: string, name?: string) => {
    if (name) return NAMED.get(name.toLowerCase()) ?? all;
    const point = hex ? Number.parseInt(hex, 16) : Number(decimal);
    return point <= 0x10ffff ? String.fromCodePoint(point) : all;
  });
}

export function readLink(written: string, flow: Flow): void {
  for (const reading of new Set([written, decoded(written)])) {
    const url = known(reading.trim().replace(START, "https://"));
    if (url.text.startsWith("https://")) flow.send([known(written)], flow.hostsAt(url));
    flow.carry(url);
  }
}
