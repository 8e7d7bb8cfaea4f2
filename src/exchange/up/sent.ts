// Questions about what has gone up, which are answered by reading the wire form again. They are rarely asked.
import { Budget } from "../../budget.js";
import type { Hider } from "../../core/hider.js";
import type { Issued } from "../../core/ledger.js";
import { PinLookup, Pins } from "../../core/pins.js";
import { PREFIX } from "../../core/placeholder.js";
import { type NewText, Texts } from "../../core/texts.js";
import { runNow, SLICE, type Steps } from "../../steps.js";
import { joinInSteps, lengthOf } from "../../wire/json/edits.js";
import { JsonError } from "../../wire/json/reader.js";
import { escapeString } from "../../wire/json/string.js";
import { type Body, readBody } from "./body.js";
import type { Job } from "./job.js";
import { outline } from "./outline.js";
import { pathTo } from "./places.js";
import { type Past, startOf } from "./recall.js";

/** `wasRead` cannot pause, so it reads no larger request than this. */
const MAX_REREAD_BYTES = 8 << 20;

interface Sent {
  body: Body;
  texts: { text: NewText; turn: number | undefined }[];
}

/** The texts of one message that went up. What is meant for the provider, or signed, is not among them. */
function* textsOf(job: Job, pieces: readonly Buffer[], turn: number): Steps<Sent> {
  // What was read once fits again, so this draws on no budget.
  const source = { ...job, bytes: yield* joinInSteps(pieces), budget: new Budget() };
  let body: Body;
  try {
    body = yield* readBody(source);
  } catch (error) {
    // An earlier message on a socket may have been plain text.
    if (!(error instanceof JsonError)) throw error;
    body = { kind: "files", documents: [{ start: 0, end: source.bytes.length }], media: [] };
  }
  const { entries, others } = yield* outline(source, body, { turn });
  const texts = new Texts(
    job.policy.rules.detector,
    job.request.account.digests,
    new PinLookup(new Pins()),
    source.budget,
  );
  const sent: Sent = { body, texts: [] };
  for (const part of entries.concat(others)) {
    const before = texts.fresh.length;
    yield* texts.collect({ ...part, turn: undefined });
    for (const text of texts.fresh.slice(before))
      if (text.search !== "nothing") sent.texts.push({ text, turn: part.turn });
  }
  return sent;
}

const messagesOf = ({ request }: Job, wire: readonly Buffer[]): (readonly Buffer[])[] => [
  ...(request.earlier ?? []).map((message) => [message]),
  wire,
];

function* mayExpose(pieces: readonly Buffer[], hider: Hider, isNews: (issued: Issued) => boolean): Steps<boolean> {
  // Pieces are cut only next to edits, so no value that stands in the clear is split.
  for (const piece of pieces)
    for (let at = 0; at < piece.length; at += SLICE)
      if ([...(yield* hider.exposedIn(piece.toString("utf8", at, at + SLICE + SLICE / 8)))].some(isNews)) return true;
  return false;
}

/**
 * The past never changes, so a value that is recognised late may stand in it in the clear. This records each such value
 * that the conversation has not been told of, and returns them.
 */
export function* findExposed(job: Job, wire: readonly Buffer[], past: Past, hider: Hider): Steps<Issued[]> {
  const { pins, logs } = past;
  const exposed = new Set<Issued>();
  const isNews = (issued: Issued): boolean => !exposed.has(issued) && !pins.exposed.has(issued.placeholder);
  for (const message of messagesOf(job, wire)) {
    if (!(yield* mayExpose(message, hider, isNews))) continue;
    const { body, texts } = yield* textsOf(job, message, startOf(past).turn);
    for (const { text, turn = 0 } of texts)
      for (const issued of yield* hider.exposedIn(text.text)) {
        if (!isNews(issued)) continue;
        exposed.add(issued);
        const request = message === wire ? pins.requests.find((one) => one.turn > turn)?.id : undefined;
        job.report.exposed(issued, { conversation: logs[0] ?? "", request, where: pathTo(body, text.offset) });
      }
  }
  return [...exposed];
}

/** Makes the test of whether a line with a placeholder went up in a text that the model did not write. */
export function lineFinder(job: Job, wire: readonly Buffer[]): (line: string) => boolean {
  let read: string[] | undefined;
  const readIn = (message: readonly Buffer[]): string[] =>
    lengthOf(message) > MAX_REREAD_BYTES || !message.some((piece) => piece.includes(PREFIX))
      ? []
      : runNow(textsOf(job, message, 0))
          .texts.flatMap(({ text }) => (text.fromModel ? [] : [text.text.slice(0)]))
          .filter((text) => text.includes(PREFIX));
  return (line) => {
    read ??= messagesOf(job, wire).flatMap(readIn);
    // Some clients wrap a tool's output in JSON of their own.
    const escaped = escapeString(line);
    return read.some((text) => text.includes(line) || text.includes(escaped));
  };
}
