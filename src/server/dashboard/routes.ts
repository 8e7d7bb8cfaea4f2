// The dashboard's routes. The page's files are open to all; everything under /api needs the token or a key,
// and sees only the rows and values that its viewer may see.
import { readFile } from "node:fs/promises";
import { type Context, Hono } from "hono";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { isAlert } from "../../audit/reader.js";
import type { Summary } from "../../audit/reader-index.js";
import { plain } from "../../dialects/plain/index.js";
import { asCoatcheckError, CoatcheckError } from "../../errors.js";
import type { Engine } from "../../exchange/engine.js";
import { failureOf } from "../../exchange/failure.js";
import { allow, forget, ownersOf } from "../../exchange/ledger-admin.js";
import { remaskers } from "../../exchange/record/remask.js";
import { runPaced } from "../../steps.js";
import type { Identity } from "../callers.js";
import { modeOf } from "../upstreams.js";
import { exposuresBefore, listAlerts, type Owned } from "./alerts.js";
import {
  type Cause,
  type Coverage,
  MAX_TRIAL_LENGTH,
  type Overview,
  RANGE_HOURS,
  type RequestDetail,
  type Session,
  SHOWN,
} from "./api.js";
import { causesOf, whereFound, withStanding } from "./causes.js";
import { dismissalsOf, saveDismissal } from "./dismissals.js";
import type { Access } from "./mount.js";
import { startOf, tally } from "./overview.js";
import { placeSetting } from "./placement.js";
import { bodiesOf, listRequests, storedRow, termsOf } from "./requests.js";
import { listSecrets } from "./secrets.js";
import { trial } from "./trial.js";
import { mayTrust, trustRoutes } from "./trust.js";
import { type Env, inputOf, mayBeAnAgent, OWNER, Scope, viewerOf } from "./viewer.js";

/** The same place from src/ and from dist/. */
const PAGE_FOLDER = new URL("../../../dist/dashboard/", import.meta.url);
const TYPES: Record<string, string> = {
  html: "text/html; charset=utf-8",
  js: "text/javascript; charset=utf-8",
  css: "text/css; charset=utf-8",
  svg: "image/svg+xml",
};
/** Looking for exposures that have left the record reads every ledger, and they change only when it is trimmed. */
const OFF_RECORD = { max: 100, ttl: 60_000 };

const word = z.string().optional();
const INPUTS = {
  requests: z.object({ q: word, show: z.enum(SHOWN).catch("all"), agent: word, before: word }),
  secrets: z.object({ q: word, page: z.coerce.number().int().positive().catch(1) }),
  dismissal: z.object({ key: z.string().regex(/^[\w-]{1,32}$/), id: z.string().max(64).optional() }),
  setting: z.object({ path: z.array(z.string()).min(1).max(4), value: z.json(), appends: z.boolean().optional() }),
};

async function file(context: Context, name: string): Promise<Response> {
  const bytes = await readFile(new URL(name, PAGE_FOLDER)).catch(() => undefined);
  if (!bytes && name === "index.html")
    throw new CoatcheckError("internal", 'the dashboard has not been built. Run "npm run build".');
  const type = TYPES[name.replace(/.*\./, "")];
  return bytes && type ? context.body(bytes, 200, { "content-type": type }) : context.notFound();
}

function sessionOf(engine: Engine, access: Access, viewer: Identity): Session {
  const { config } = engine.policy;
  const upstreams = Object.entries(access.hasOneUpstream ? {} : config.upstreams)
    .filter(([, { hide, mode }]) => !hide || mode !== undefined)
    .map(([name, entry]) => ({ name, mode: modeOf(config, entry) }));
  return {
    name: viewer.name,
    isAdmin: viewer.isAdmin,
    isShared: access.token === undefined,
    mode: config.secrets.mode,
    upstreams,
    wall: { mode: config.wall.mode, unknown: config.wall.unknown },
    mayTrust: mayTrust(engine, viewer),
  };
}

async function coverageOf({ policy, recorder }: Engine, access: Access): Promise<Coverage> {
  const { report, problems } = policy.sources;
  const hasRun = (name: string): boolean => report.some((it) => it.kind === "command" && it.name === name);
  const notRun = Object.keys(policy.config.secrets.commands).filter((name) => !hasRun(name));
  return {
    agents: access.token === undefined ? undefined : await access.agents?.(),
    sources: [...report, ...notRun.map((name) => ({ kind: "command", name }))],
    problems: problems.concat(recorder.exporter?.problem ?? []),
  };
}

async function detailOf(engine: Engine, rows: readonly Summary[], id: string): Promise<RequestDetail | undefined> {
  const stored = await storedRow(engine.store, rows, id);
  if (!stored) return undefined;
  const remasker = await remaskers(engine)(stored.caller);
  const row = await remasker.row(stored, true);
  const foundLater = rows
    .filter(({ origin, outcome }) => outcome.counts.exposed && origin.caller === row.caller)
    .flatMap((later) => (later.id === id ? [] : later.outcome.alerts.filter(({ wentUp }) => wentUp?.request === id)));
  const causes: Cause[] = row.error ? [{ error: row.error }] : [];
  for (const cause of causesOf([...foundLater.map((event) => remasker.event(event)), ...row.events.filter(isAlert)])) {
    const found = await whereFound(engine.store, rows, cause, remasker);
    causes.push({ ...withStanding(cause, remasker, engine.policy.wall), upstream: row.upstream, found });
  }
  return { row, causes, showsText: remasker.canShowText(row) };
}

export function createRoutes(engine: Engine, access: Access): Hono<Env> {
  const scope = new Scope(engine);
  const offRecordByViewer = new LRUCache<string, Owned[]>(OFF_RECORD);
  const app = new Hono<Env>();

  async function offRecordOf(viewer: Identity, rows: readonly Summary[]): Promise<Owned[]> {
    const oldest = rows.at(-1);
    const key = `${viewer.id} ${oldest?.id}`;
    const known = offRecordByViewer.get(key);
    const alerts = known ?? (await exposuresBefore(engine, await scope.callers(viewer), oldest?.time ?? Infinity));
    if (!known) offRecordByViewer.set(key, alerts);
    return alerts;
  }

  app.onError((cause, context) => {
    const { status, message } = failureOf(asCoatcheckError(cause), plain);
    return context.json({ message, takesKey: access.token === undefined }, status as 400);
  });
  app.notFound((context) => context.json({ message: "coatcheck: that is not on record, or no longer." }, 404));

  app.get("/", (context) => file(context, "index.html"));
  app.get("/assets/:name{[\\w-]+\\.[a-z]+}", (context) => file(context, `assets/${context.req.param("name")}`));

  app.use("/api/*", async (context, next) => {
    context.set("viewer", await viewerOf(access, context));
    await engine.refresh();
    await next();
  });

  app.on("POST", ["/api/trust/grant", "/api/dismissals"], async (context, next) => {
    if (mayBeAnAgent(access, context.var.viewer))
      throw new CoatcheckError(
        "forbidden",
        'a key cannot do that here. Use "coatcheck trust" or "coatcheck dashboard".',
      );
    await next();
  });

  app.get("/api/session", (context) => context.json(sessionOf(engine, access, context.var.viewer)));

  app.get("/api/overview", async (context) => {
    const { viewer } = context.var;
    const hours = RANGE_HOURS.find((range) => String(range) === context.req.query("hours")) ?? 24;
    const { rows, ...growing } = await scope.rows(viewer);
    const alerts = await listAlerts(engine, rows, {
      since: startOf(hours),
      dismissals: await dismissalsOf(engine.store, viewer),
      listsDismissed: context.req.query("dismissed") !== undefined,
      offRecord: growing.isLoading ? [] : await offRecordOf(viewer, rows),
    });
    const hasRecord = rows.length + alerts.alerts.length + alerts.dismissed > 0;
    return context.json({
      ...(await runPaced(tally(rows, hours))),
      ...alerts,
      ...growing,
      hasRecord,
    } satisfies Overview);
  });

  app.post("/api/dismissals", async (context) => {
    await saveDismissal(engine.store, context.var.viewer, await inputOf(context, INPUTS.dismissal));
    return context.json({});
  });

  app.on(["GET", "POST"], ["/api/requests", "/api/requests/search"], async (context) => {
    const { q, show, agent, before } = await inputOf(context, INPUTS.requests);
    const { rows, ...growing } = await scope.rows(context.var.viewer);
    const list = await listRequests(rows, { terms: termsOf(q), show, agent, before }, remaskers(engine));
    return context.json({ ...list, ...growing });
  });

  app.get("/api/requests/:id", async (context) => {
    const detail = await detailOf(engine, (await scope.rows(context.var.viewer)).rows, context.req.param("id"));
    return detail ? context.json(detail) : context.notFound();
  });

  app.get("/api/requests/:id/bodies", async (context) => {
    const row = await storedRow(engine.store, (await scope.rows(context.var.viewer)).rows, context.req.param("id"));
    const bodies = row && (await bodiesOf(engine.store, row, remaskers(engine)));
    return bodies ? context.json(bodies) : context.notFound();
  });

  app.on(["GET", "POST"], ["/api/secrets", "/api/secrets/search"], async (context) => {
    const { viewer } = context.var;
    const { q, page } = await inputOf(context, INPUTS.secrets);
    const { rows, ...growing } = await scope.rows(viewer);
    const list = await listSecrets(engine, await scope.callers(viewer), rows, { terms: termsOf(q), page });
    return context.json({ ...growing, ...list });
  });

  for (const [verb, change] of Object.entries({ allow, forget }))
    app.post(`/api/secrets/:placeholder/${verb}`, async (context) => {
      const callers = [...(await scope.callers(context.var.viewer)).keys()];
      for (const [caller, held] of await ownersOf(engine, callers, [context.req.param("placeholder") as string]))
        await change(engine, caller, held);
      return context.json({});
    });

  app.route("/api/trust", trustRoutes(engine, scope));

  app.post("/api/try", async (context) => {
    const { viewer } = context.var;
    const text = await context.req.json<unknown>().catch(() => undefined);
    if (typeof text !== "string" || text.length > MAX_TRIAL_LENGTH)
      throw new CoatcheckError("unreadable", `send one JSON string of up to ${MAX_TRIAL_LENGTH} characters.`);
    const callers = viewer === OWNER ? [...(await scope.callers(viewer)).keys()] : [viewer.id];
    return context.json(await trial(engine, callers, text));
  });

  app.post("/api/setting", async (context) => {
    // Only an admin learns where the file is, and what shape it has.
    const configFile = context.var.viewer.isAdmin ? access.configFile : undefined;
    return context.json(placeSetting(configFile, await inputOf(context, INPUTS.setting)));
  });

  app.get("/api/coverage", async (context) =>
    context.json(context.var.viewer.isAdmin ? await coverageOf(engine, access) : { problems: [] }),
  );

  return app;
}
