// The way up, and the only place that orders its steps:
// read spans → recall pins → scan new text → name tools → splice → save values and pins.
import { setImmediate } from "node:timers/promises";
import { Budget } from "../../budget.js";
import { Hider } from "../../core/hider.js";
import type { Issued } from "../../core/ledger.js";
import { joined, PinLookup, type PinRecord } from "../../core/pins.js";
import { Plugins } from "../../plugins/plugins.js";
import { runPaced } from "../../steps.js";
import { JsonError } from "../../wire/json/reader.js";
import type { Engine } from "../engine.js";
import { MAX_MEMO_BYTES, NOBODY } from "../memory.js";
import { type Position, pinWrites } from "../position.js";
import type { Report } from "../record/report.js";
import type { Request, Turn } from "../turn.js";
import { assemble } from "./assembly.js";
import { type Collected, collect } from "./collection.js";
import { refusalOf } from "./documents.js";
import { hide } from "./hiding.js";
import { detach } from "./outline.js";
import { recall } from "./recall.js";
import { findExposed, save } from "./saving.js";
import { Texts } from "./texts.js";

/** Past this, saving the pins takes tens of milliseconds, so other work is let in on both sides of it. */
const HUGE_BYTES = 8 << 20;

export async function prepare(engine: Engine, request: Request, report: Report): Promise<Turn> {
  try {
    return await rewrite(engine, request, report);
  } catch (error) {
    throw error instanceof JsonError ? refusalOf(error) : error;
  }
}

async function rewrite(engine: Engine, request: Request, report: Report): Promise<Turn> {
  const { policy } = engine;
  const { account, dialect, mode } = request;
  const { ledger, digests } = account;
  const recalled = await recall(engine, request, report);
  const { api, pins, conversation, previous, logs } = recalled;
  const hider = new Hider(policy.rules, ledger, pins.short);
  report.mask = hider.mask.bind(hider);
  const plugins = new Plugins(policy.plugins, {
    valueOf: (placeholder) => ledger.get(placeholder)?.value,
    mask: report.mask,
  });

  const collected: Collected = { texts: new Texts(policy.rules.detector, digests, new PinLookup(pins)), groups: [] };
  let used: Iterable<Issued> = [];
  if (mode !== "off") {
    await runPaced(collect(collected, recalled, request));
    const hiding = await hide(collected.texts.fresh, hider, plugins, mode, report);
    used = hiding.used;
    if (hiding.refusal) {
      await save(engine, request, used, [], [], report);
      throw hiding.refusal;
    }
  }
  const { path, body, table, clientModel, mender, sent } = await runPaced(
    assemble(policy, request, recalled, collected, report),
  );

  const learned = ledger.learned;
  const isSearched = conversation?.searched?.ledger.deref() === ledger && conversation.searched.learned === learned;
  const exposed =
    pins.known && !isSearched && (mode === "hide" || mode === "block")
      ? await runPaced(findExposed([...(request.earlier ?? []), ...body], hider, report))
      : [];
  const record: PinRecord = { sent, short: hider.foundShort.size > 0 ? [...hider.foundShort] : undefined };
  const hasPins = api && logs.length > 0 && (record.sent !== undefined || record.short !== undefined);
  const isHuge = request.body.length > HUGE_BYTES;
  if (isHuge) await setImmediate();
  await save(engine, request, used, exposed, hasPins ? pinWrites(logs, record) : [], report);
  if (isHuge) await setImmediate();

  const hides = mode !== "off";
  if (conversation && !isSearched) conversation.searched = { ledger: new WeakRef(ledger), learned };
  if (conversation && api && !previous && request.body.length <= MAX_MEMO_BYTES) {
    const { entries, members } = api.outline;
    engine.memory.remember(conversation, { pins, hides, entries, members }, detach(api.outline));
  }
  const thread: Position = {
    isRemembered: account.caller !== NOBODY && dialect.history !== undefined,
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
  const budget = request.budget ?? new Budget(policy.config.limits);
  return {
    policy,
    budget,
    dialect,
    hides,
    path,
    body,
    thread,
    position: thread,
    wasRead: () => false,
    table,
    clientModel,
    mender,
    plugins,
    hider,
    report,
  };
}
