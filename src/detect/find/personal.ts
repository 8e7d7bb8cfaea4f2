// Personal data, for the kinds that are switched on. A pattern finds candidates, and a check digit or a library decides.
import type { Config } from "../../config/schema.js";
import type { Finding } from "../types.js";
import { isNationalId, luhn, NATIONAL_ID } from "./national-ids.js";

type Kind = Config["secrets"]["personal"][number];

interface Shape {
  /** A group named `start`, in a lookbehind, holds the part of the value before the match. */
  pattern: RegExp;
  /** `before` is the text just before the candidate. */
  accepts(candidate: string, before: string): boolean;
}

const LABEL_REACH = 40;

/** Reserved for examples, or a file name such as `logo@2x.png`. */
const NOT_A_MAILBOX =
  /[@.](?:example\.(?:com|org|net)|example|test|invalid|localhost|png|jpe?g|gif|svg|webp|[cm]?js|tsx?|css|json|service)$|^(?:git|no-?reply)@/i;

const email: Shape = {
  pattern: /@(?<=(?<start>[\p{L}\d_][\p{L}\d_.%+-]{0,63})@)(?:[\p{L}\d-]{1,63}\.){1,8}\p{L}{2,24}(?![\p{L}\d_(-])/gu,
  accepts: (address, before) => !NOT_A_MAILBOX.test(address) && !/:\/\/(?:[^\s/]*:)?$/.test(before),
};

const ISSUERS =
  /^(?:4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|35\d{14,17}|6[0245]\d{14,17})$/;

const card: Shape = {
  pattern: /(?<![\w.-])[2-6]\d{3}(?:\d{9,15}|([ -])\d{4,6}(?:\1\d{3,5}){1,3})(?![\w-]|\.\d)/g,
  accepts: (candidate) => {
    const digits = candidate.replace(/\D/g, "");
    return ISSUERS.test(digits) && luhn(digits);
  },
};

/** Private, loopback, link-local, shared, documentation, multicast and reserved ranges name no person. */
const NOT_PUBLIC =
  /^(?:0|10|127|169\.254|172\.(?:1[6-9]|2\d|3[01])|192\.168|192\.0\.[02]|198\.51\.100|203\.0\.113|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7])|22[4-9]|2[3-5]\d)\.|^2001:0?db8:/i;

const ip: Shape = {
  pattern: /(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\w|\.\d)|(?<![\w:])[23][\da-f]{3}(?::[\da-f]{0,4}){2,7}(?![\w:])/gi,
  accepts: (address, before) => {
    if (NOT_PUBLIC.test(address) || /(?:version|section|§|==|@)\W{0,4}$/i.test(before)) return false;
    if (address.includes("."))
      return address.split(".").every((part) => /^(?:0|[1-9]\d*)$/.test(part) && Number(part) < 256);
    return URL.canParse(`http://[${address}]`);
  },
};

async function phone(): Promise<Shape> {
  const { isValidPhoneNumber } = await import("libphonenumber-js");
  const label = /(?:phone|tel|mobile|cell|fax|call|whatsapp)[\w ]{0,12}\W{0,5}$/i;
  return {
    pattern: /(?<![\w+.-])(?:\+[1-9]|\(?\d)[\d ().-]{6,20}\d(?![\w-])/g,
    accepts: (number, before) => {
      if (!/\d$/.test(number)) return false;
      if (number.startsWith("+")) return !/^\+\d+\.\d+$/.test(number) && isValidPhoneNumber(number);
      if (/^(?:1[ -])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}$/.test(number)) return isValidPhoneNumber(number, "US");
      // Without a country, only a label tells a number from any other.
      return label.test(before) && /^(?:\D*\d){9,12}$/.test(number);
    },
  };
}

async function iban(): Promise<Shape> {
  const { isValidIBAN } = await import("ibantools");
  return {
    pattern: /\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b/g,
    accepts: (candidate) => isValidIBAN(candidate.replaceAll(" ", "")),
  };
}

const SHAPES: Record<Kind, () => Shape | Promise<Shape>> = {
  email: () => email,
  card: () => card,
  ip: () => ip,
  phone,
  iban,
  "national-id": () => ({ pattern: NATIONAL_ID, accepts: isNationalId }),
};

/** `member` counts as a label before the text. */
export async function personalFinder(kind: Kind): Promise<(text: string, member?: string) => Finding[]> {
  const { pattern, accepts } = await SHAPES[kind]();
  return (text, member = "") => {
    const found: Finding[] = [];
    // A literal `\n` ends a word, as a real one does.
    const plain = text.replace(/\\[nrt]/g, "\n\n");
    for (const match of plain.matchAll(pattern)) {
      const start = match.index - (match.groups?.start?.length ?? 0);
      const before = start === 0 ? member : plain.slice(Math.max(0, start - LABEL_REACH), start);
      const candidate = plain.slice(start, match.index + match[0].length);
      // A greedy pattern may run on into the next word or number, so groups are dropped from the end.
      let length = candidate.length;
      while (length > 0 && !accepts(candidate.slice(0, length), before))
        length = candidate.lastIndexOf(" ", length - 1);
      if (length > 0) found.push({ start, end: start + length, rule: kind, category: "personal" });
    }
    return found;
  };
}
