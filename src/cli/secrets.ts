// `coatcheck secrets`: the stored values, by placeholder. No value is printed.
import { rowsBefore } from "../audit/reader.js";
import { printable } from "../config/file.js";
import type { Engine } from "../exchange/engine.js";
import { allow, describe, forget, isListed, ownersOf, type Secret, type Sighted } from "../exchange/ledger-admin.js";
import { remaskers } from "../exchange/record/remask.js";
import { dayOf, print, type RecordOptions, warnOfDamage, withEngine } from "./record-engine.js";

export interface ListOptions extends RecordOptions {
  json?: boolean;
  caller?: string;
}

type Listed = Secret & { callerName: string };

async function gather(engine: Engine, only: string | undefined): Promise<Listed[]> {
  const sighted = new Map<string | undefined, Sighted>();
  const names = new Map((await engine.store.keys.list()).map(({ id, name }) => [id, name]));
  for await (const { time, events, caller, callerName } of rowsBefore(engine.store)) {
    if (!names.has(caller)) names.set(caller, callerName);
    for (const { type, placeholder } of events) {
      const { lastSeen = 0, wasObserved = false } = sighted.get(placeholder) ?? {};
      sighted.set(placeholder, { lastSeen: Math.max(time, lastSeen), wasObserved: wasObserved || type === "observed" });
    }
  }
  const secrets: Listed[] = [];
  for (const caller of await engine.store.callers()) {
    const callerName = names.get(caller) ?? caller;
    if (only !== undefined && only !== caller && only !== callerName) continue;
    const remasker = await remaskers(engine, warnOfDamage)(caller);
    for (const issued of remasker.ledger.entries())
      if (isListed(issued))
        secrets.push({ ...describe(engine, remasker, issued, sighted.get(issued.placeholder)), callerName });
  }
  return secrets.sort((a, b) => b.lastSeen - a.lastSeen);
}

function cellsOf(secret: Listed): string[] {
  const { placeholder, rule, name = "-", callerName, firstSeen, lastSeen, homes, trusted, allowed, exposed } = secret;
  const state = allowed ? "allowed" : exposed ? "exposed" : "hidden";
  const mayGo = homes === undefined || allowed ? "any host" : [...homes, ...trusted].join(", ") || "no public host";
  return [placeholder, rule, name, callerName, dayOf(firstSeen), dayOf(lastSeen), state, mayGo].map(printable);
}

export function listSecrets(options: ListOptions): Promise<void> {
  return withEngine(options, async (engine) => {
    const secrets = await gather(engine, options.caller);
    if (options.json) return print(JSON.stringify(secrets, null, 2).split("\n").map(printable).join("\n"));
    if (secrets.length === 0)
      return console.error(
        options.caller === undefined ? "No secrets are stored." : "No caller of that name or id has a stored secret.",
      );
    const titles = ["PLACEHOLDER", "KIND", "NAME", "CALLER", "FIRST SEEN", "LAST SEEN", "STATE", "MAY GO TO"];
    const table = [titles, ...secrets.map(cellsOf)];
    const widths = titles.map((_, i) => table.reduce((widest, cells) => Math.max(widest, cells[i]?.length ?? 0), 0));
    for (const cells of table) {
      const padded = cells.map((cell, i) => cell.padEnd(widths[i] ?? 0));
      await print(padded.join("  ").trimEnd());
    }
  });
}

const OUTCOMES = {
  allow: "is allowed: in new text, its value now goes to the provider as it is.",
  forget:
    "is forgotten: it is no longer restored, and its value now goes to the provider in the clear wherever no rule finds it.",
};

export function changeSecrets(
  verb: keyof typeof OUTCOMES,
  placeholders: readonly string[],
  options: RecordOptions,
): Promise<void> {
  return withEngine(options, async (engine) => {
    for (const [caller, held] of await ownersOf(engine, await engine.store.callers(), placeholders)) {
      const changed = verb === "forget" ? await forget(engine, caller, held) : await allow(engine, caller, held);
      for (const placeholder of held) await print(`${placeholder} ${OUTCOMES[verb]}`);
      for (const placeholder of changed.filter((it) => !held.includes(it)))
        await print(`${placeholder} was another spelling, and is forgotten too.`);
    }
  });
}
