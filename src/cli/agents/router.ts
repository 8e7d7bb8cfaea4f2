// Turns the place where an agent would have sent its requests into a base URL at the gateway that leads to the same place.
import { printable } from "../../config/file.js";
import type { Config } from "../../config/schema.js";
import { parseUpstreamUrl } from "../../config/upstream-url.js";
import { CoatcheckError } from "../../errors.js";

const VERSION_AT_END = /\/v\d[a-z\d]*$/;
const KEY_IN_PATH = /^\/k\/([^/]+)/;
/** Starts the name of an upstream that was a base URL of the user's. */
const ADOPTED = "at-";

export interface RouterOptions {
  /** The gateway, without a key. */
  url: string;
  key: string | undefined;
  upstreams: Config["upstreams"];
  /** `open`: the gateway reads `upstreams`, so they may be added to. `fixed`: it runs elsewhere. */
  kind: "open" | "fixed";
  /** The gateway sends everything to one URL. */
  hasOneUpstream: boolean;
  /** Gateways that know the same upstreams by the same names. Of a base URL that points at one, the path is kept. */
  sameAs?: readonly string[];
}

export interface Wanted {
  /** The setting that the URL goes into, for messages. */
  setting: string;
  /** The base URL that the user had set. */
  own?: string | undefined;
  /** Without one: a built-in upstream's name, then what the agent expects of a base URL, as in `openai/v1`. */
  usual?: string;
}

/** A base URL of the user's own that became an upstream. */
export interface Adopted {
  setting: string;
  origin: string;
  /** It is a coatcheck gateway too. */
  isGateway: boolean;
}

const trimmed = (url: string): string => url.trim().replace(/\/+$/, "");

export function upstreamUrl(url: string, setting: string): URL {
  const parsed = parseUpstreamUrl(url);
  if (parsed) return parsed;
  throw new CoatcheckError(
    "config",
    `${printable(setting)} cannot be an upstream. Make it an http or https URL with no user, password or query.`,
  );
}

export class Router {
  readonly options: RouterOptions;
  readonly adopted: Adopted[] = [];
  /** The upstreams that base URLs at a gateway in `sameAs` named. */
  readonly kept = new Set<string>();

  constructor(options: RouterOptions) {
    this.options = options;
  }

  /** With the key in its path. */
  urlFor(wanted: Wanted): string {
    const { url, key } = this.options;
    return `${url}${key ? `/k/${key}` : ""}${this.#pathFor(wanted)}`;
  }

  keylessUrlFor(wanted: Wanted): string {
    return this.options.url + this.#pathFor(wanted);
  }

  /** What follows the key in a URL at the gateway. */
  pathOf(url = this.options.url): string {
    return trimmed(new URL(url).pathname).replace(KEY_IN_PATH, "");
  }

  isAtGateway(url: string | undefined): boolean {
    const origin = parseUpstreamUrl(url?.trim() ?? "")?.origin.replace("//localhost:", "//127.0.0.1:");
    return [this.options.url, ...(this.options.sameAs ?? [])].some(
      (gateway) => gateway.replace("//localhost:", "//127.0.0.1:") === origin,
    );
  }

  #pathFor({ setting, own, usual }: Wanted): string {
    const { upstreams, kind, hasOneUpstream } = this.options;
    const refuse = (problem: string): CoatcheckError =>
      new CoatcheckError("config", `${printable(setting)} ${problem}`);
    if (!own?.trim()) {
      if (usual !== undefined) return `/${usual}`;
      throw refuse("is not set, so it is not known where these requests go. Set it to the provider's base URL.");
    }
    const url = trimmed(own);
    const version = VERSION_AT_END.exec(url)?.[0] ?? "";
    if (hasOneUpstream) return usual !== undefined && this.isAtGateway(url) ? `/${usual}` : version;

    const parsed = upstreamUrl(url, setting);
    if (this.isAtGateway(url)) {
      const path = this.pathOf(url);
      const [, name = ""] = path.split("/");
      if (kind === "open" && name.startsWith(ADOPTED) && !Object.hasOwn(upstreams, name))
        throw refuse(`leads to the upstream ${printable(name)}, which is not in the configuration. Put it back there.`);
      if (name !== "" && !VERSION_AT_END.test(`/${name}`)) this.kept.add(name);
      return path;
    }

    // The gateway adds no second version, so an upstream without one serves a base URL with one.
    const fits = (other: string): boolean => trimmed(other) === url || trimmed(other) + version === url;
    let name = Object.entries(upstreams).find(([, upstream]) => fits(upstream.url))?.[0];
    if (name === undefined) {
      if (kind === "fixed")
        throw refuse(
          `names ${parsed.origin}, which the gateway does not know. Add it to upstreams in the configuration, under the name that it has at the gateway.`,
        );
      name = ADOPTED + parsed.hostname.replace(/\W+/g, "-").slice(0, 48);
      while (Object.hasOwn(upstreams, name)) name += "_";
      upstreams[name] = { url, hide: true };
    }
    this.adopted.push({ setting, origin: parsed.origin, isGateway: parsed.pathname.startsWith("/k/cck_") });
    return `/${name}${version}`;
  }
}
