// Puts the dashboard on a port. Its routes, and hono with them, are loaded by the first request for the page.
import { randomBytes } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Hono } from "hono";
import { plain } from "../../dialects/plain/index.js";
import { asCoatcheckError, CoatcheckError } from "../../errors.js";
import type { Engine } from "../../exchange/engine.js";
import { failureOf } from "../../exchange/failure.js";
import type { Callers, Presented } from "../callers.js";
import { checkOrigin } from "../origin.js";
import type { AgentStatus } from "./api.js";
import type { Env } from "./viewer.js";

const PATH = "/_coatcheck";
const MAX_BODY_BYTES = 512 << 10;

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

/** What only the command that starts a gateway knows. */
export interface Extras {
  /** The configuration file, whether or not it exists. */
  configFile?: string;
  agents?: () => Promise<AgentStatus[]>;
  /** Everything goes to one URL, so the configured upstreams and their modes do not apply. */
  hasOneUpstream?: boolean;
}

/** Who may look. */
export interface Access extends Extras {
  /** Shows everything. It lasts as long as the process and opens nothing else. A shared gateway has none. */
  token: string | undefined;
  /** Where keys are looked up, if they are accepted. */
  callers?: Callers;
}

export const newToken = (): string => randomBytes(24).toString("base64url");

/** A browser sends a fragment to no server. */
export const dashboardLink = (url: string, token: string | undefined): string =>
  `${url}${PATH}/${token ? `#token=${token}` : ""}`;

async function readBody(request: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES) throw new CoatcheckError("too-large", "that is too much text. Try a part of it.");
  return Buffer.concat(chunks);
}

export class Dashboard {
  readonly #engine: Engine;
  readonly #access: Access;
  #routes: Promise<Hono<Env>> | undefined;

  constructor(engine: Engine, access: Access) {
    this.#engine = engine;
    this.#access = access;
  }

  handles(path: string): boolean {
    return path === PATH || path.startsWith(`${PATH}/`);
  }

  async answer(presented: Presented, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const answer = await this.#route(presented, request).catch((cause) => {
      const { status, message } = failureOf(asCoatcheckError(cause), plain);
      return Response.json({ message }, { status });
    });
    const body = Buffer.from(await answer.arrayBuffer());
    response.writeHead(answer.status, { ...Object.fromEntries(answer.headers), ...HEADERS }).end(body);
  }

  async #route({ key, path, query, headers }: Presented, request: IncomingMessage): Promise<Response> {
    checkOrigin(headers, this.#engine.policy.config.server.allowedHosts);
    if (!path.startsWith(`${PATH}/`)) return new Response(null, { status: 302, headers: { location: `.${PATH}/` } });
    const { method } = request;
    if (method !== "GET" && method !== "HEAD" && method !== "POST")
      throw new CoatcheckError("unreadable", "the dashboard takes only GET and POST. Open it in a browser.");
    this.#routes ??= import("./routes.js").then(({ createRoutes }) => createRoutes(this.#engine, this.#access));
    const adapted = new Request(`http://dashboard.invalid${path.slice(PATH.length)}${query}`, {
      method,
      headers: { authorization: String(headers.authorization ?? "") },
      body: method === "POST" ? await readBody(request) : undefined,
    });
    return (await this.#routes).fetch(adapted, { key });
  }
}
