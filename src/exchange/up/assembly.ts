// Puts a request's wire form together, once it is decided what to hide: those edits, tool names, the model's name,
// strict schemas and the notice.

import { NOTICE_KEY, type PinList } from "../../core/pins.js";
import type { Steps } from "../../steps.js";
import { createMender, isMending, strictEdits } from "../../tools/mend/mend.js";
import { type Edit, shifted, spliceInPieces } from "../../wire/json/edits.js";
import type { Policy } from "../policy.js";
import type { Report } from "../record/report.js";
import type { Request, Turn } from "../turn.js";
import type { Collected } from "./collection.js";
import { mapModel } from "./models.js";
import { editsOf, nameTableOf, recallSpellings } from "./naming.js";
import { readAllMembers } from "./outline.js";
import type { Recalled } from "./recall.js";

const NOTICE =
  "Some values in this conversation have been replaced by stand-ins that start with CCK; copy them exactly, and the real values will be put back.";

export interface Assembled extends Pick<Turn, "path" | "body" | "table" | "clientModel" | "mender"> {
  /** The pins of what is new in it. */
  sent: PinList | undefined;
}

/** A section keeps its edits. Those of documents are returned. */
function* compose({ texts, groups }: Collected): Steps<Edit[]> {
  const edits = texts.plainEdits();
  for (const { slots, section } of groups) {
    if (!texts.changes(slots)) continue;
    const own = yield* texts.compose(slots);
    if (section) section.edits = shifted(own, -section.start);
    else for (const edit of own) edits.push(edit);
    yield;
  }
  return edits;
}

export function* assemble(
  { config }: Policy,
  request: Request,
  { api, pins, previous, documents }: Recalled,
  collected: Collected,
  report: Report,
): Steps<Assembled> {
  const { account, dialect, mode } = request;
  const edits = yield* compose(collected);
  let sent = collected.texts.pins();
  yield;

  const placed = api?.outline.placed ?? [];
  if (api && pins.known) recallSpellings(api.outline, account.digests, pins);
  const table = nameTableOf(placed, previous?.tools ?? [], dialect.nameRule, config.tools.namespace);
  yield;
  let texts = 0;
  for (const { section, at } of placed) {
    editsOf(section, at, table, edits);
    texts += section.texts;
  }
  for (const { name, group } of table.offered) {
    const wire = table.wireName(name, group);
    if (wire !== name) report.note("renamed", name, () => ({ from: report.safe(name), to: report.safe(wire) }));
  }
  const { path, model, isMapped } = mapModel(config.models, request, api?.root ?? documents[0]?.root, edits);
  const scanned = collected.texts.fresh.length;
  report.row.model = model;
  report.row.texts = { scanned, pinned: Math.max(0, texts - scanned) };

  const mends = dialect.name === "chat" && isMending(config.tools);
  // A conversation keeps the system text that it began with, whatever the setting is now.
  const wantsNotice =
    mode !== "off" && (pins.known ? pins.sent.has(NOTICE_KEY) : config.secrets.notice && mode === "hide");
  if (api && (mends || wantsNotice)) yield* readAllMembers(api.body);
  if (api && mends && config.tools.strict) for (const edit of strictEdits(api.root, edits)) edits.push(edit);
  const notice = api && wantsNotice ? dialect.notice?.(api.body, NOTICE) : undefined;
  if (notice) edits.push(notice);
  if (notice && !pins.known) sent = [...(sent ?? []), NOTICE_KEY];
  return {
    path,
    body: yield* spliceInPieces(request.body, edits),
    table,
    clientModel: isMapped ? model : undefined,
    mender: api && mends ? createMender(config.tools, api.root, table) : undefined,
    sent,
  };
}
