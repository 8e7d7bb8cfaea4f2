// Hiding and restoring for text that is no part of an API request.

import type { Ledger } from "../core/ledger.js";
import { Restorer } from "../core/restorer.js";
import { plain } from "../dialects/plain/index.js";
import { requestTooLarge } from "../wire/decompress.js";
import { whole } from "../wire/json/edits.js";
import { prepare } from "./cache/prepare.js";
import { gateOf, jsonSyntax, RAW } from "./down/gate.js";
import { inPieces } from "./down/rewriter.js";
import type { Engine } from "./engine.js";
import type { Policy } from "./policy.js";
import { newReport } from "./record/recording.js";
import type { Caller, Route } from "./transport.js";

export type Format = "text" | "json";

export async function hideText(engine: Engine, caller: Caller, text: string, format: Format): Promise<string> {
  const { secrets, limits } = engine.policy.config;
  const upstream = { name: "", url: "", mode: secrets.mode };
  const route: Route = {
    caller,
    dialect: plain,
    upstream,
    transport: "library",
    method: "hide",
    path: "",
    query: "",
    headers: {},
  };
  const account = engine.memory.account(caller.id);
  // As a JSON string, text keeps even a lone surrogate, which UTF-8 cannot hold.
  const body = Buffer.from(format === "text" ? JSON.stringify([text]) : text);
  if (body.length > limits.requestBytes) throw requestTooLarge(limits.requestBytes);
  const request = {
    account,
    dialect: plain,
    upstream: "",
    mode: secrets.mode,
    path: "",
    contentType: "application/json",
    body,
  };
  const turn = await prepare(engine, request, newReport(engine, route, account));
  const hidden = whole(turn.body);
  if (hidden.equals(body)) return text;
  return format === "text" ? (JSON.parse(hidden.toString()) as [string])[0] : hidden.toString();
}

/** A function that takes each piece of a text, and returns what can be released. */
export async function textRestorer(
  engine: Engine,
  caller: Caller,
  format: Format,
): Promise<(piece: string, isLast: boolean) => string> {
  const account = engine.memory.account(caller.id);
  await engine.memory.open(account);
  return restorerFor(engine.policy, account.ledger, format);
}

/** The same, for the owner of a ledger that is open already. */
export function restorerFor(
  policy: Policy,
  ledger: Ledger,
  format: Format,
): (piece: string, isLast: boolean) => string {
  return inPieces(new Restorer(gateOf(policy, ledger, true), "owner", format === "json" ? jsonSyntax(true) : RAW));
}
