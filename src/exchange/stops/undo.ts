// Undoes stops in a request, before the way up reads it: our line is taken out, the call is the model's again, and its
// result is our explanation. The provider then sees its own turn as it wrote it, and the past only grows.
import type { CallFormat, PastCall, PastResult } from "../../dialects/dialect.js";
import { runPaced, type Steps, Work } from "../../steps.js";
import { appendTo, type Edit, joinInSteps, setString, spliceInPieces } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { JsonError, readInSteps, tryReadJson } from "../../wire/json/reader.js";
import { prepare, prepareUnless } from "../cache/prepare.js";
import type { Engine } from "../engine.js";
import { NOBODY } from "../memory.js";
import type { Report } from "../record/report.js";
import type { Request } from "../turn.js";
import { afterBom } from "../up/body.js";
import { byId, byName, readStops, type StopRecord } from "./records.js";
import { NAME_DIGITS, STOPPED_LINE, STOPPED_NAME, type TurnAfterStops } from "./stops.js";

const NAME = new RegExp(`${STOPPED_NAME}\\d{${NAME_DIGITS}}`);
/** The members that lead from an entry to its text, in every API. */
const TEXT_MEMBERS = ["content", "parts", "text"];
/** How many records one request may ask the store for. The newest calls come first. */
const MAX_LOOKUPS = 4096;

/** One turn of the model's, and the results that follow it. */
interface Round {
  entries: JsonNode[];
  calls: PastCall[];
  results: PastResult[];
  /** Whether the person has spoken since. */
  isInterrupted: boolean;
  /** For each note that has been looked for, whether the model's turn has it. */
  notesFound: Map<string, boolean>;
}

const newRound = (): Round => ({ entries: [], calls: [], results: [], isInterrupted: false, notesFound: new Map() });

const holds = (node: JsonNode | undefined, text: string): boolean =>
  node?.bytes.subarray(node.start, node.end).includes(text) ?? false;

const nameIn = ({ name, input }: PastCall): string | undefined =>
  (NAME.exec(name?.text ?? "") ?? (holds(input, STOPPED_NAME) ? NAME.exec(input?.source ?? "") : null))?.[0];

function* roundsOf(entries: readonly JsonNode[], { dialect }: Request, format: CallFormat): Steps<Round[]> {
  const rounds = [newRound()];
  const work = new Work();
  for (const [i, entry] of entries.entries()) {
    if (work.isDue()) yield;
    const speaker = dialect.request.speaker(entry, entries, i);
    const { results, isInterrupted } = rounds.at(-1) as Round;
    if (speaker === "model" && (results.length > 0 || isInterrupted)) rounds.push(newRound());
    const round = rounds.at(-1) as Round;
    const answers = speaker === "model" ? [] : format.resultsIn(entry);
    for (const result of answers) round.results.push(result);
    round.isInterrupted ||= speaker === "user" && answers.length === 0;
    if (speaker !== "model") continue;
    round.entries.push(entry);
    for (const call of format.callsIn(entry)) round.calls.push(call);
  }
  return rounds;
}

/** A call with its result. A request that continues a reply which the provider keeps has only the result. */
interface Suspect {
  round: Round;
  call?: PastCall;
  result?: PastResult;
  /** What its record would be stored under. */
  key: string;
}

function* suspectsIn(rounds: readonly Round[]): Steps<Suspect[]> {
  const work = new Work();
  const results = new Map<string | undefined, PastResult>();
  const ids = new Set<string | undefined>();
  for (const round of rounds) {
    for (const result of round.results) results.set(result.id, result);
    for (const { id } of round.calls) ids.add(id);
    if (work.isDue()) yield;
  }
  const suspects: Suspect[] = [];
  for (const round of rounds) {
    const own = new Map(round.results.map((result) => [result.id, result]));
    const hasLine = round.entries.some((entry) => holds(entry, STOPPED_LINE));
    for (const [i, call] of round.calls.entries()) {
      const name = nameIn(call);
      const key = name ? byName(name) : call.id && hasLine ? byId(call.id) : undefined;
      const result = (call.id ? (own.get(call.id) ?? results.get(call.id)) : undefined) ?? round.results[i];
      const isItsOwn = !result?.id || !call.id || result.id === call.id;
      if (key) suspects.push({ round, call, result: isItsOwn ? result : undefined, key });
      if (work.isDue()) yield;
    }
    for (const result of round.results)
      if (result.id && !ids.has(result.id)) suspects.push({ round, result, key: byId(result.id) });
    if (work.isDue()) yield;
  }
  return suspects.slice(-MAX_LOOKUPS);
}

function hasNote({ entries, notesFound }: Round, note: string): boolean {
  const isFound = notesFound.get(note) ?? entries.some((entry) => strip(entry, [note], []) !== "untouched");
  notesFound.set(note, isFound);
  return isFound;
}

/** A client may put a call of its own in a stopped one's place. A model may also just mention a stopped call's name. */
function isOf({ round, call }: Suspect, { name, id, note = name }: StopRecord): boolean {
  if (!call || call.name?.text === name) return true;
  return [call.id === id, nameIn(call) === name, hasNote(round, note)].filter(Boolean).length >= 2;
}

function removals({ children }: JsonNode, gone: ReadonlySet<JsonNode>): Edit[] {
  const firstKept = children.findIndex((child) => !gone.has(child));
  return children.flatMap((child, i) => {
    if (!gone.has(child)) return [];
    const followsKept = firstKept >= 0 && i > firstKept;
    const start = followsKept ? (children[i - 1] as JsonNode).end : child.start;
    return [{ start, end: followsKept ? child.end : (children[i + 1]?.start ?? child.end), text: "" }];
  });
}

/** Takes our notes out of the text under `node`. If they were all of it, the caller must remove the node. */
function strip(node: JsonNode, notes: readonly string[], edits: Edit[]): "untouched" | "edited" | "emptied" {
  if (!holds(node, STOPPED_LINE)) return "untouched";
  if (node.kind === "string") {
    const rest = notes.reduce((text, note) => text.replace(`\n\n${note}`, "").replace(note, ""), node.text as string);
    if (rest === node.text || rest === "") return rest === "" ? "emptied" : "untouched";
    edits.push(setString(node, rest));
    return "edited";
  }
  const children =
    node.kind === "array" ? node.children : node.children.filter(({ key }) => TEXT_MEMBERS.includes(key));
  const outcomes = children.map((child) => strip(child, notes, edits));
  const gone = new Set(children.filter((_, i) => outcomes[i] === "emptied"));
  if (gone.size > 0 && gone.size === children.length) return "emptied";
  if (node.kind === "array") edits.push(...removals(node, gone));
  return outcomes.some((outcome) => outcome !== "untouched") ? "edited" : "untouched";
}

function undo({ call, result }: Suspect, record: StopRecord, format: CallFormat, edits: Edit[]): void {
  for (const name of [call?.name, result?.name]) if (name?.kind === "string") edits.push(setString(name, record.tool));
  const { input } = call ?? {};
  if (input?.kind === "string") edits.push(setString(input, record.input ?? (input.text as string)));
  else if (input && record.input && tryReadJson(Buffer.from(record.input)))
    edits.push({ start: input.start, end: input.end, text: record.input });
  if (!result) return;
  const [member, value] = format.failure(record.explanation, result.holder);
  const output = result.holder.get(member);
  const text = JSON.stringify(value);
  edits.push(output ? { start: output.start, end: output.end, text } : appendTo(result.holder, `"${member}":${text}`));
}

function withoutNotes(history: JsonNode, notes: ReadonlyMap<Round, string[]>, format: CallFormat, edits: Edit[]): void {
  // A client may send back our message as a bare reference, which the provider would not know.
  const gone = new Set(history.children.filter((entry) => entry.textOf("id")?.includes(STOPPED_NAME)));
  for (const [{ entries }, ours] of notes)
    for (const entry of entries) {
      if (gone.has(entry) || strip(entry, ours, edits) !== "emptied") continue;
      const content = format.callsIn(entry).length > 0 ? entry.get("content") : undefined;
      if (content)
        edits.push({ start: content.start, end: content.end, text: JSON.stringify(format.noContent ?? null) });
      else gone.add(entry);
    }
  edits.push(...removals(history, gone));
}

/** The request's history. What cannot be read is for the way up to refuse. */
function* historyOf({ body, dialect, budget }: Request): Steps<JsonNode | undefined> {
  try {
    const root = yield* readInSteps(body, afterBom(body, 0), body.length, budget);
    const history = (dialect.request.unwrap?.(root) ?? root).get(dialect.request.history as string);
    return history?.kind === "array" ? history : undefined;
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

interface Undone {
  body: Buffer;
  stopsInARow: number;
}

async function withoutStops(engine: Engine, request: Request, report: Report, format: CallFormat): Promise<Undone> {
  const history = await runPaced(historyOf(request));
  if (!history) return { body: request.body, stopsInARow: 0 };
  const rounds = await runPaced(roundsOf(history.children, request, format));
  const suspects = await runPaced(suspectsIn(rounds));
  const keys = suspects.map(({ key }) => key);
  const stored = await report.timeStore(() => readStops(engine.store, request.account, keys));

  const edits: Edit[] = [];
  const notes = new Map<Round, string[]>();
  const undone = new Set<PastResult | undefined>();
  let stopsInARow = 0;
  for (const suspect of suspects) {
    const { round, result } = suspect;
    const record = stored.get(suspect.key)?.find((one) => isOf(suspect, one));
    if (!record) continue;
    // A short request may name one long call many times.
    request.budget?.draw(2 * (record.input?.length ?? 0), "stopped calls");
    undo(undone.has(result) ? { ...suspect, result: undefined } : suspect, record, format, edits);
    undone.add(result);
    if (record.note) notes.set(round, [...new Set([...(notes.get(round) ?? []), record.note])]);
    if (round === rounds.at(-1) && !round.isInterrupted) stopsInARow = record.stopsInARow;
  }
  withoutNotes(history, notes, format, edits);
  if (edits.length === 0) return { body: request.body, stopsInARow };
  return { body: await runPaced(joinInSteps(await runPaced(spliceInPieces(request.body, edits)))), stopsInARow };
}

/** The way up, for a request that may answer stopped calls. Most cannot, and finding that out takes a search or two. */
export async function prepareTurn(engine: Engine, request: Request, report: Report): Promise<TurnAfterStops> {
  const { dialect, account, budget } = request;
  const format = account.caller === NOBODY ? undefined : dialect.calls;
  if (!format) return prepare(engine, request, report);
  const turn = await prepareUnless([STOPPED_NAME, STOPPED_LINE, ...(format.keptPast ?? [])], engine, request, report);
  if (turn) return turn;
  const drawn = budget?.drawn ?? 0;
  const { body, stopsInARow } = await withoutStops(engine, request, report, format);
  budget?.giveBack(budget.drawn - drawn);
  if (body !== request.body) budget?.draw(body.length, "a history with stopped calls");
  return Object.assign(await prepare(engine, { ...request, body }, report), { stopsInARow });
}
