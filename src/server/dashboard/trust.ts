// The routes that list, grant and revoke trust. The page uses them, and so does `coatcheck trust --url`.
import { Hono } from "hono";
import { z } from "zod";
import { CoatcheckError } from "../../errors.js";
import type { Engine } from "../../exchange/engine.js";
import { ownersOf } from "../../exchange/ledger-admin.js";
import { remaskers } from "../../exchange/record/remask.js";
import { changeTrust } from "../../exchange/trust.js";
import { readHost, readTrustedHost } from "../../wall/homes.js";
import type { Identity } from "../callers.js";
import type { ListedGrant } from "./api.js";
import { type Env, inputOf, OWNER, type Scope } from "./viewer.js";

const MAX_HOSTS = 32;
const MAX_PLACEHOLDERS = 400;

/** Without placeholders it is for every value of one caller: the key's own, or for an admin the one named. */
const change = z.object({
  hosts: z.array(z.string().max(300)).min(1).max(MAX_HOSTS),
  placeholders: z.array(z.string()).max(MAX_PLACEHOLDERS).default([]),
  caller: z.string().optional(),
});

export const mayTrust = ({ policy }: Engine, { isAdmin }: Identity): boolean =>
  isAdmin || policy.config.wall.callersMayTrust;

export function trustRoutes(engine: Engine, scope: Scope): Hono<Env> {
  const app = new Hono<Env>();

  app.get("/", async (context) => {
    const grants: ListedGrant[] = [];
    for (const [caller, callerName] of await scope.callers(context.var.viewer)) {
      const { ledger, text } = await remaskers(engine)(caller);
      for (const { host, placeholder, time } of ledger.trust.grants()) {
        const name = ledger.get(placeholder ?? "")?.traits.name;
        grants.push({ host: text(host), placeholder, name: name && text(name), time, caller, callerName });
      }
    }
    return context.json({ grants: grants.sort((a, b) => b.time - a.time) });
  });

  app.post("/:verb{grant|revoke}", async (context) => {
    const { viewer } = context.var;
    const isGranted = context.req.param("verb") === "grant";
    if (isGranted && !mayTrust(engine, viewer))
      throw new CoatcheckError("forbidden", "callers may not trust hosts on this gateway. Ask whoever runs it.");
    const { placeholders, caller = viewer.id, ...input } = await inputOf(context, change);
    const hosts = input.hosts.map((host) => (isGranted ? readTrustedHost : readHost)(host, "that"));
    const callers = [...(await scope.callers(viewer)).keys()];
    if (placeholders.length === 0 && !callers.includes(caller) && (viewer === OWNER || caller !== viewer.id))
      throw new CoatcheckError("config", "that names no secret and no caller. Give a placeholder.");
    const owners =
      placeholders.length > 0 ? await ownersOf(engine, callers, placeholders) : ([[caller, [undefined]]] as const);
    for (const [owner, held] of owners) {
      const grants = held.flatMap((placeholder) => hosts.map((host) => ({ host, placeholder })));
      await changeTrust(engine, owner, grants, isGranted);
    }
    return context.json({ hosts });
  });

  return app;
}
