// The outline of an API request: its history entries and other members, their turns, and the tool names in them.
// An entry whose bytes equal those of the conversation's last request is neither read nor scanned again.

import { type Pins, PREAMBLE } from "../../core/pins.js";
import type { Dialect } from "../../dialects/dialect.js";
import { CoatcheckError } from "../../errors.js";
import type { Steps } from "../../steps.js";
import { type Edit, lengthOf } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import type { Skipper } from "../../wire/json/reader.js";
import { readPaced } from "./documents.js";
import type { Opening } from "./opening.js";
import { type NameSite, tag } from "./roles.js";

/** A rough cost of one section beside its bytes. */
const SECTION_BYTES = 400;
const SECTIONS_PER_STEP = 64;

type Speaker = ReturnType<Dialect["speaker"]>;

/** One history entry, or one other member of the body. Nothing here refers to the tree that was read. */
export interface Section {
  /** The request, until the section is remembered; then a copy that it shares with the others that were new. */
  bytes: Buffer;
  start: number;
  end: number;
  turn: number;
  speaker: Speaker;
  /** Of the pins that it was built from. None if it depends on the sections before it, and so is never reused. */
  revision: number | undefined;
  /** What hides its secrets, counted from `start`. */
  edits: Edit[];
  sites: NameSite[];
  texts: number;
}

/** A conversation's last request. */
export interface Memo {
  pins: Pins;
  hides: boolean;
  entries: Section[];
  members: Section[];
}

export interface Outline {
  entries: Section[];
  members: Section[];
  /** Every section, and where it starts in this request. */
  placed: { section: Section; at: number }[];
  /** The sections that the memo could not supply. */
  fresh: { section: Section; node: JsonNode; label: string }[];
  /** The turn that the reply will take. */
  replyTurn: number;
}

function relative(site: NameSite, to: number): NameSite {
  site.start -= to;
  site.end -= to;
  site.groupSpan &&= [site.groupSpan[0] - to, site.groupSpan[1] - to];
  return site;
}

export function entriesOf(dialect: Dialect, body: JsonNode): readonly JsonNode[] {
  const history = dialect.history ? body.get(dialect.history) : undefined;
  if (history?.kind === "string") history.tag = "prose";
  return history?.kind === "array" ? history.children : history ? [history] : [];
}

/** A member's name is part of its section: it is scanned too. */
const startOf = (node: JsonNode): number => (node.keyStart >= 0 ? node.keyStart : node.start);

/** The body's members, and those of the wrappers around it. */
function membersDownTo(node: JsonNode, body: JsonNode): readonly JsonNode[] {
  if (node === body) return body.children;
  return node.children.flatMap((child) =>
    child.start <= body.start && child.end >= body.end ? membersDownTo(child, body) : [child],
  );
}

function standsAt(bytes: Buffer, start: number, section: Section): boolean {
  const end = start + section.end - section.start;
  return end <= bytes.length && bytes.compare(section.bytes, section.start, section.end, start, end) === 0;
}

/** Gives the new sections bytes of their own, so that the request can go. Returns the memory that all sections hold. */
export function detach({ fresh, placed }: Outline): number {
  const copy = Buffer.allocUnsafeSlow(fresh.reduce((sum, { section }) => sum + section.end - section.start, 0));
  let at = 0;
  for (const { section } of fresh) {
    const length = section.bytes.copy(copy, at, section.start, section.end);
    section.bytes = copy;
    section.start = at;
    at += length;
    section.end = at;
  }
  const held = new Set<Buffer>();
  for (const { section } of placed) held.add(section.bytes);
  return lengthOf([...held]) + SECTION_BYTES * placed.length;
}

/** Reads a member that was stepped over after all. */
function* readMember(body: JsonNode, index: number): Steps<void> {
  const { bytes, start, end, key, keyStart, keyEnd } = body.children[index] as JsonNode;
  body.children[index] = Object.assign(yield* readPaced(bytes, start, end), { key, keyStart, keyEnd });
}

/** For whatever looks inside the system text or the tools. */
export function* readAllMembers(body: JsonNode): Steps<void> {
  for (const [i, { kind }] of body.children.entries()) if (kind === "skipped") yield* readMember(body, i);
}

/**
 * Once the opening has shown which conversation this is, steps over the history entries that the memo holds, and over
 * the lists that follow the history, such as the tools.
 */
export class Shortcut {
  memo: Memo | undefined;
  readonly #history: string | undefined;
  readonly #opening: Opening;
  readonly #findMemo: () => Memo | undefined;

  constructor(dialect: Dialect, opening: Opening, findMemo: () => Memo | undefined) {
    this.#history = dialect.history;
    this.#opening = opening;
    this.#findMemo = findMemo;
  }

  readonly skip: Skipper = (parent, offset) => {
    const { bytes, children } = parent;
    const section = parent.kind === "object" ? this.memo?.members[children.length - 1] : this.#entry(parent, offset);
    return section && standsAt(bytes, offset, section) ? offset + section.end - section.start : undefined;
  };

  #entry(array: JsonNode, offset: number): Section | undefined {
    if (array.key !== this.#history) return undefined;
    if (!this.#opening.done) {
      this.#opening.read(array.children);
      if (this.#opening.done) this.memo = this.#findMemo();
    }
    return array.bytes[offset] === 0x7b ? this.memo?.entries[array.children.length] : undefined;
  }
}

export interface OutlineSource {
  dialect: Dialect;
  root: JsonNode;
  body: JsonNode;
  pins: Pins;
  hides: boolean;
  memo: Memo | undefined;
  /** The turn before the first entry. The model's turns are odd. */
  turn: number;
}

export function* outline({ dialect, root, body, pins, hides, memo, turn: firstTurn }: OutlineSource): Steps<Outline> {
  const isUsable = memo?.pins === pins && memo.hides === hides;
  const result: Outline = { entries: [], members: [], placed: [], fresh: [], replyTurn: 0 };
  const fresh = (node: JsonNode, label: string, turn: number, speaker: Speaker, sites: NameSite[]): Section => {
    const start = startOf(node);
    const section = {
      bytes: node.bytes,
      start,
      end: node.end,
      turn,
      speaker,
      revision: pins.revision(turn) + pins.revision(turn - 1),
      edits: [],
      sites: sites.map((site) => relative(site, start)),
      texts: 0,
    };
    result.fresh.push({ section, node, label });
    result.placed.push({ section, at: start });
    return section;
  };
  const isCurrent = (old: Section | undefined, turn: number): old is Section =>
    isUsable && old?.turn === turn && old.revision === pins.revision(turn) + pins.revision(turn - 1);
  const reused = (node: JsonNode, old: Section | undefined, turn: number): Section | undefined => {
    if (!isCurrent(old, turn)) return undefined;
    const at = startOf(node);
    if (node.kind !== "skipped" && (node.end - at !== old.end - old.start || !standsAt(node.bytes, at, old)))
      return undefined;
    result.placed.push({ section: old, at });
    return old;
  };

  if (body.children.filter(({ key }) => key === dialect.history).length > 1)
    throw new CoatcheckError("unreadable", `the request has two members named ${dialect.history}. Send one.`);
  let turn = firstTurn;
  const entries = entriesOf(dialect, body);
  for (let i = 0; i < entries.length; i++) {
    let node = entries[i] as JsonNode;
    const old = memo?.entries[i];
    const speaker = node.kind === "skipped" ? (old as Section).speaker : dialect.speaker(node, entries, i);
    if ((speaker === "model") !== (turn % 2 === 1)) turn++;
    let section = reused(node, old, turn);
    if (!section) {
      if (node.kind === "skipped") node = yield* readPaced(node.bytes, node.start, node.end);
      section = fresh(node, `${dialect.history}[${i}]`, turn, speaker, tag(dialect.entry, node));
      if (result.fresh.length % SECTIONS_PER_STEP === 0) yield;
    }
    result.entries.push(section);
  }
  result.replyTurn = turn | 1;

  const history = dialect.history ? body.get(dialect.history) : undefined;
  for (let i = 1; i < body.children.length; i++)
    if (body.children[i]?.kind === "skipped" && !isCurrent(memo?.members[i - 1], PREAMBLE)) yield* readMember(body, i);
  const sites = tag(dialect.body, body);
  if (root !== body) for (const member of root.children) if (member.key === "model") member.tag = "model";
  for (const node of membersDownTo(root, body)) {
    if (node === history) continue;
    const own = (): NameSite[] => sites.filter(({ start }) => start >= node.start && start < node.end);
    const old = memo?.members[result.members.length];
    result.members.push(reused(node, old, PREAMBLE) ?? fresh(node, "", PREAMBLE, "other", own()));
  }
  return result;
}
