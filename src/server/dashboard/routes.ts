// The dashboard's routes. The page's files are open to all; everything under /api needs the token or a key,
// and sees only the rows and values that its viewer may see.
import { hash, timingSafeEqual } from "node:crypto";
import { readFile } from "node:fs/promises";
import { type Context, Hono } from "hono";
import { RecordIndex, type Summary } from "../../audit/reader-index.js";
import { plain } from "../../dialects/plain/index.js";
import { asCoatcheckError, CoatcheckError } from "../../errors.js";
import type { Engine } from "../../exchange/engine.js";
import { failureOf } from "../../exchange/failure.js";
import { allow, forget, ownersOf } from "../../exchange/ledger-admin.js";
import { remaskers } from "../../exchange/record/remask.js";
import type { Identity } from "../callers.js";
import { MAX_TRIAL_LENGTH, RANGE_HOURS, type RequestDetail, type Session, SHOWN } from "./api.js";
import type { Access } from "./mount.js";
import { overviewOf } from "./overview.js";
import { bodiesOf, listRequests, storedRow, termsOf } from "./requests.js";
import { listSecrets, trial } from "./secrets.js";

/** The same place from src/ and from dist/. */
const PAGE_FOLDER = new URL("../../../dist/dashboard/", import.meta.url);
const TYPES: Record<string, string> = {
  html: "text/html; charset=utf-8",
  js: "text/javascript; charset=utf-8",
  css: "text/css; charset=utf-8",
  svg: "image/svg+xml",
};
/** A small record is read within this time; of a large one, the newest part is shown first. */
const PATIENCE_MS = 200;
/** The index is let go when no page has asked for this long. */
const IDLE_MS = 10 * 60_000;

export type Env = { Bindings: { key: string | undefined }; Variables: { viewer: Identity } };

const OWNER: Identity = { id: "", name: "local", hasKey: false, isAdmin: true };
const digest = (text: string): Buffer => hash("sha256", text, "buffer");

async function viewerOf({ token, callers }: Access, { env, req }: Context<Env>): Promise<Identity> {
  const given = req.header("authorization") ?? "";
  if (token && timingSafeEqual(digest(given), digest(`Bearer ${token}`))) return OWNER;
  if (callers && env.key !== undefined) return callers.byKey(env.key);
  throw new CoatcheckError(
    "unauthorized",
    token ? 'this link is not valid. Get a new one with "coatcheck dashboard".' : "sign in with a coatcheck key.",
  );
}

async function file(context: Context, name: string): Promise<Response> {
  const bytes = await readFile(new URL(name, PAGE_FOLDER)).catch(() => undefined);
  if (!bytes && name === "index.html")
    throw new CoatcheckError("internal", 'the dashboard has not been built. Run "npm run build".');
  const type = TYPES[name.replace(/.*\./, "")];
  return bytes && type ? context.body(bytes, 200, { "content-type": type }) : context.notFound();
}

export function createRoutes(engine: Engine, access: Access): Hono<Env> {
  const index = new RecordIndex(engine.store);
  const idle = setTimeout(() => index.clear(), IDLE_MS).unref();
  const app = new Hono<Env>();

  async function visible({ var: { viewer } }: Context<Env>): Promise<{ rows: readonly Summary[]; isLoading: boolean }> {
    idle.refresh();
    await index.refresh(PATIENCE_MS);
    const { rows, isLoading } = index;
    return { rows: viewer.isAdmin ? rows : rows.filter(({ origin }) => origin.caller === viewer.id), isLoading };
  }
  const callersFor = async ({ var: { viewer } }: Context<Env>): Promise<string[]> =>
    viewer.isAdmin ? engine.store.callers() : [viewer.id];

  app.onError((cause, context) => {
    const { status, message } = failureOf(asCoatcheckError(cause), plain);
    return context.json({ message, takesKey: access.callers !== undefined }, status as 400);
  });
  app.notFound((context) => context.json({ message: "coatcheck: that is not on record, or no longer." }, 404));

  app.get("/", (context) => file(context, "index.html"));
  app.get("/assets/:name{[\\w-]+\\.[a-z]+}", (context) => file(context, `assets/${context.req.param("name")}`));

  app.use("/api/*", async (context, next) => {
    context.set("viewer", await viewerOf(access, context));
    await next();
  });

  app.get("/api/session", (context) => {
    const { name, isAdmin } = context.var.viewer;
    const { mode } = engine.policy.config.secrets;
    return context.json({ name, isAdmin, isShared: access.token === undefined, mode } satisfies Session);
  });

  app.get("/api/overview", async (context) => {
    const hours = RANGE_HOURS.find((range) => String(range) === context.req.query("hours")) ?? 24;
    const { rows, isLoading } = await visible(context);
    return context.json({ ...(await overviewOf(rows, hours, remaskers(engine))), isLoading });
  });

  app.get("/api/requests", async (context) => {
    const { q, show, before } = context.req.query();
    const query = { terms: termsOf(q), show: SHOWN.find((it) => it === show) ?? "all", before: before || undefined };
    const { rows, isLoading } = await visible(context);
    return context.json({ ...(await listRequests(rows, query, remaskers(engine))), isLoading });
  });

  app.get("/api/requests/:id", async (context) => {
    const row = await storedRow(engine.store, (await visible(context)).rows, context.req.param("id"));
    if (!row) return context.notFound();
    const remasker = await remaskers(engine)(row.caller);
    const detail = { row: await remasker.row(row, true), showsText: remasker.canShowText(row) };
    return context.json(detail satisfies RequestDetail);
  });

  app.get("/api/requests/:id/bodies", async (context) => {
    const row = await storedRow(engine.store, (await visible(context)).rows, context.req.param("id"));
    const bodies = row && (await bodiesOf(engine.store, row, remaskers(engine)));
    return bodies ? context.json(bodies) : context.notFound();
  });

  app.get("/api/secrets", async (context) => {
    const { rows, isLoading } = await visible(context);
    const list = await listSecrets(engine, await callersFor(context), rows, termsOf(context.req.query("q")));
    return context.json({ ...list, isLoading });
  });

  for (const [verb, change] of Object.entries({ allow, forget }))
    app.post(`/api/secrets/:placeholder/${verb}`, async (context) => {
      const placeholder = context.req.param("placeholder") as string;
      for (const [caller, held] of await ownersOf(engine, await callersFor(context), [placeholder]))
        await change(engine, caller, held);
      return context.json({});
    });

  app.post("/api/try", async (context) => {
    const text = await context.req.json<unknown>().catch(() => undefined);
    if (typeof text !== "string" || text.length > MAX_TRIAL_LENGTH)
      throw new CoatcheckError("unreadable", `send one JSON string of up to ${MAX_TRIAL_LENGTH} characters.`);
    return context.json(await trial(engine, text));
  });

  return app;
}
