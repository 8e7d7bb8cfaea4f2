// The way up, and the only place that orders its steps:
// read spans → recall pins → scan new text → name tools → save values and pins → splice.
import { setImmediate } from "node:timers/promises";
import { Plugins } from "../guard/plugins.js";
import { type Edit, shifted, spliceInPieces } from "../json/edits.js";
import { JsonError } from "../json/reader.js";
import { joined, NOTICE_KEY, PinLookup, type PinRecord, PREAMBLE } from "../replay/pins.js";
import { Hider } from "../secrets/hider.js";
import type { Issued } from "../secrets/ledger.js";
import { runPaced, STEP_BYTES, type Steps } from "../steps.js";
import { createMender, strictEdits } from "../tools/mend.js";
import { refusalOf } from "./documents.js";
import type { Engine } from "./engine.js";
import { hide } from "./hiding.js";
import { MAX_MEMO_BYTES } from "./memory.js";
import { mapModel } from "./models.js";
import { editsOf, nameTableOf, recallSpellings } from "./naming.js";
import { detach, type Section } from "./outline.js";
import type { Policy } from "./policy.js";
import { type Recalled, recall } from "./recall.js";
import type { Report } from "./report.js";
import { tag } from "./roles.js";
import { findExposed, save } from "./saving.js";
import { type Origin, type Slot, Texts } from "./texts.js";
import { pinWrites, type Thread } from "./thread.js";
import type { Request, Turn } from "./turn.js";

const HUGE_BYTES = 8 << 20;
const NOTICE =
  "Some values in this conversation have been replaced by stand-ins that start with CCK; copy them exactly, and the real values will be put back.";

/** A section or a document, and the strings in it that may need edits. */
interface Collected {
  slots: Slot[];
  section?: Section;
}

function* collect(texts: Texts, { api, documents }: Recalled, { body, dialect }: Request): Steps<Collected[]> {
  const collected: Collected[] = [];
  let work = 0;
  for (const { section, node, label } of api?.outline.fresh ?? []) {
    const [before, counted] = [texts.pinned, texts.lookup.counted];
    const origin = { label, root: node, turn: section.turn, fromModel: section.speaker === "model", isPinned: true };
    const slots = yield* texts.collect(node, origin);
    section.texts = Math.max(texts.pinned - before, slots.length);
    if (texts.lookup.counted > counted) section.revision = undefined;
    if (slots.length > 0) collected.push({ slots, section });
    work += node.end - node.start;
    if (work < STEP_BYTES) continue;
    work = 0;
    yield;
  }
  for (const document of api ? [] : documents) {
    const { root } = document;
    const origin: Origin = { label: "", root, turn: PREAMBLE, fromModel: false, isPinned: false };
    if (root) {
      tag(dialect.body, root);
      collected.push({ slots: yield* texts.collect(root, origin) });
    } else texts.addPlain(body, document, origin);
    yield;
  }
  return collected;
}

/** A section keeps its edits. Those of documents are returned. */
function* compose(texts: Texts, collected: readonly Collected[]): Steps<Edit[]> {
  const edits = texts.plainEdits();
  for (const { slots, section } of collected) {
    if (!texts.changes(slots)) continue;
    const own = yield* texts.compose(slots);
    if (section) section.edits = shifted(own, -section.start);
    else for (const edit of own) edits.push(edit);
    yield;
  }
  return edits;
}

export async function prepare(engine: Engine, request: Request, report: Report): Promise<Turn> {
  try {
    return await rewrite(engine, engine.policy, request, report);
  } catch (error) {
    throw error instanceof JsonError ? refusalOf(error) : error;
  }
}

async function rewrite(engine: Engine, policy: Policy, request: Request, report: Report): Promise<Turn> {
  const { config, rules } = policy;
  const { account, dialect, mode } = request;
  const { ledger, digests } = account;
  const recalled = await recall(engine, request, report);
  const { api, pins, conversation, previous, logs } = recalled;
  const hider = new Hider(rules, ledger, pins.short);
  report.mask = hider.mask.bind(hider);
  const plugins = new Plugins(policy.plugins, {
    valueOf: (placeholder) => ledger.get(placeholder)?.value,
    mask: report.mask,
  });

  const texts = new Texts(rules.detector, digests, new PinLookup(pins));
  let edits: Edit[] = [];
  let used = new Set<Issued>();
  if (mode !== "off") {
    const collected = await runPaced(collect(texts, recalled, request));
    const hiding = await hide(texts.fresh, hider, plugins, mode, report);
    used = hiding.used;
    if (hiding.refusal) {
      await save(engine, request, used, [], [], report);
      throw hiding.refusal;
    }
    edits = await runPaced(compose(texts, collected));
  }
  // For a very long history, each of the steps that have no pauses of their own takes tens of milliseconds.
  const isHuge = request.body.length > HUGE_BYTES;
  if (isHuge) await setImmediate();
  const record: PinRecord = {
    sent: texts.pins(),
    short: hider.foundShort.size > 0 ? [...hider.foundShort] : undefined,
  };

  const placed = api?.outline.placed ?? [];
  const lookups = { call: new PinLookup(pins), result: new PinLookup(pins) };
  if (pins.known) for (const { section } of api?.outline.fresh ?? []) recallSpellings(section, digests, lookups);
  const table = nameTableOf(placed, previous?.tools ?? [], dialect.nameRule, config.tools.namespace);
  if (isHuge) await setImmediate();
  for (const { section, at } of placed) editsOf(section, at, table, edits);
  for (const { name, group } of table.offered) {
    const wire = table.wireName(name, group);
    if (wire !== name) report.note("renamed", name, () => ({ from: report.safe(name), to: report.safe(wire) }));
  }

  const { path, model, isMapped } = mapModel(config.models, request, api?.root ?? recalled.documents[0]?.root, edits);
  const isChat = api !== undefined && dialect.name === "chat";
  if (isChat && config.tools.strict) for (const edit of strictEdits(api.root, edits)) edits.push(edit);
  // A conversation keeps the system text that it began with, whatever the setting is now.
  const wantsNotice =
    mode !== "off" && (pins.known ? pins.sent.has(NOTICE_KEY) : config.secrets.notice && mode === "hide");
  const notice = api && wantsNotice ? dialect.notice?.(api.body, NOTICE) : undefined;
  if (notice) edits.push(notice);
  if (notice && !pins.known) record.sent = [...(record.sent ?? []), NOTICE_KEY];
  const body = await runPaced(spliceInPieces(request.body, edits));

  const scanned = texts.fresh.length;
  report.row.model = model;
  report.row.texts = {
    scanned,
    pinned: Math.max(0, placed.reduce((sum, { section }) => sum + section.texts, 0) - scanned),
  };
  const learned = ledger.learned;
  const isSearched = conversation?.searched?.ledger.deref() === ledger && conversation.searched.learned === learned;
  const exposed =
    pins.known && !isSearched && (mode === "hide" || mode === "block")
      ? await runPaced(findExposed([...(request.earlier ?? []), ...body], hider, report))
      : [];
  const hasPins = record.sent !== undefined || record.short !== undefined;
  if (isHuge) await setImmediate();
  await save(engine, request, used, exposed, api && hasPins && logs.length > 0 ? pinWrites(logs, record) : [], report);
  if (isHuge) await setImmediate();

  if (conversation && !isSearched) conversation.searched = { ledger: new WeakRef(ledger), learned };
  if (conversation && api && !previous && request.body.length <= MAX_MEMO_BYTES) {
    const { entries, members } = api.outline;
    engine.memory.remember(conversation, { pins, hides: mode !== "off", entries, members }, detach(api.outline));
  }
  const thread: Thread = {
    account,
    upstream: request.upstream,
    logs,
    isKnown: pins.known,
    opening: recalled.opening,
    waiting: logs.length > 0 ? undefined : joined(previous?.waiting, record),
    replyTurn: api?.outline.replyTurn ?? previous?.turn ?? 1,
    isStateful: api ? (dialect.isStateful?.(api.body) ?? false) : previous !== undefined,
    tools: table.offered,
  };
  const mender = isChat ? createMender(config.tools, api.root, table) : undefined;
  return {
    policy,
    dialect,
    hides: mode !== "off",
    path,
    body,
    thread,
    table,
    clientModel: isMapped ? model : undefined,
    mender,
    plugins,
    hider,
    report,
  };
}
