// The one place that decides whether a candidate is a secret. Its score is the sum of named evidence: what the name
// promises, how firmly the syntax ties the value to it, what the value looks like, and any circumstance against it.
import { lookOf } from "./looks.js";
import type { Sense } from "./names.js";
import { isCounting } from "./stand-ins.js";

export interface Evidence {
  says: string;
  weight: number;
}

/** A candidate is a secret if its evidence adds up to this. */
export const THRESHOLD = 4;

/** A value is judged by this much of its start. */
export const JUDGED_LENGTH = 200;

const SENSES: Record<Sense, Evidence> = {
  password: { says: "a password is expected", weight: 0 },
  token: { says: "a generated token is expected", weight: -2 },
  key: { says: "it may be a service's key", weight: -5 },
  hint: { says: "its name is also used for ids", weight: -5 },
  none: { says: "its name says nothing", weight: -7 },
};

/** A vendor's format or a key's armour needs no other evidence. */
export const SHAPE: Evidence = { says: "it has a secret's format", weight: 10 };

const MARKS = {
  shape: SHAPE,
  reserved: { says: "its place holds nothing else", weight: 4 },
  explicit: { says: "it is set or asked for by name", weight: 3 },
  quoted: { says: "it is a literal", weight: 2 },
  setting: { says: "it is a setting", weight: 2 },
  unquoted: { says: "it is unquoted, as code is", weight: 1 },
  beside: { says: "it stands beside the name", weight: 0 },
  near: { says: "it only stands near the name", weight: -1 },
} satisfies Record<string, Evidence>;

/** How the text ties a value to what is said about it. */
export type Mark = keyof typeof MARKS;

export interface Candidate {
  value: string;
  name: string;
  sense: Sense;
  mark: Mark;
  inTranslation: boolean;
}

/** A digest, a UUID, a ULID, or a record's id with its kind before it. */
const ID =
  /(?:^|[-:_/])(?:[\da-f]{7,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$|^[\dA-F]{16,}$|^[\dA-F-]{36}$|^[0-7][\dA-HJKMNP-TV-Z]{25}$|^[a-z]{2,}[_:/][^+=]*$/;
const PUBLISHED = /^(?:pk_(?:live|test)_|pk\.eyJ|pub_|phc_|sb_publishable_)/;
const isMixed = (value: string): boolean => /[a-z][A-Z]/.test(value);
const isVague = (sense: Sense): boolean => sense !== "password" && sense !== "token";

const CIRCUMSTANCES: (Evidence & { applies(candidate: Candidate): boolean })[] = [
  {
    says: "it is shaped like an id or a digest",
    weight: -6,
    applies: ({ value, sense, mark }) =>
      sense === "none"
        ? value.length < 32 || !isMixed(value) || ID.test(value)
        : (sense === "hint" || mark === "near") && ID.test(value),
  },
  {
    says: "it has characters that keys seldom have",
    weight: -6,
    applies: ({ value, sense, mark }) =>
      isVague(sense) && !/^[\w+/=.~|:%-]+$/.test(value) && (/[\s\\]/.test(value) || !mayHoldAnything(value, mark)),
  },
  {
    says: "it is a public key or its id",
    weight: -12,
    applies: ({ value, name, sense }) =>
      sense !== "password" &&
      (PUBLISHED.test(value) || (/^[\dA-F]{16,40}$/.test(value) && /signingkey$|gpg|pgp|recv/i.test(name))),
  },
  { says: "it counts, as examples do", weight: -6, applies: ({ value, sense }) => isVague(sense) && isCounting(value) },
  { says: "it is in a file of translations", weight: -3, applies: ({ inTranslation }) => inTranslation },
];

/** Salts and frameworks' keys are long, and are drawn from every symbol. */
const mayHoldAnything = (value: string, mark: Mark): boolean => value.length >= 32 && MARKS[mark].weight >= 2;

export const scoreOf = (evidence: readonly Evidence[]): number => evidence.reduce((sum, { weight }) => sum + weight, 0);

/** A log repeats one line many times, so the last answer is kept. */
let last: { key: string; evidence: Evidence[] } | undefined;

/** The evidence for and against a candidate. */
export function judge(candidate: Candidate): Evidence[] {
  const { value, name, sense, mark, inTranslation } = candidate;
  if (mark === "shape") return [SHAPE];
  const key = [sense, mark, inTranslation, name, value].join("\n");
  if (last?.key === key) return last.evidence;
  const against = CIRCUMSTANCES.filter((it) => it.applies(candidate));
  last = { key, evidence: [SENSES[sense], MARKS[mark], ...lookOf(candidate), ...against] };
  return last.evidence;
}
