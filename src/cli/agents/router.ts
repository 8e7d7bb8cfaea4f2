// Turns the place where an agent would have sent its requests into a base URL at the gateway that leads to the same place.
import { printable } from "../../config/file.js";
import type { Config } from "../../config/schema.js";
import { parseUpstreamUrl } from "../../config/upstream-url.js";
import { CoatcheckError } from "../../errors.js";

const VERSION_AT_END = /\/v\d[a-z\d]*$/;
const KEY_IN_PATH = /^\/k\/([^/]+)/;

export interface RouterOptions {
  /** The gateway, without a key. */
  url: string;
  key: string | undefined;
  upstreams: Config["upstreams"];
  /** `open`: the gateway reads `upstreams`, so they may be added to. `fixed`: it runs elsewhere. */
  kind: "open" | "fixed";
  /** The gateway sends everything to one URL. */
  hasOneUpstream: boolean;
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

  #pathFor({ setting, own, usual }: Wanted): string {
    const { url: gateway, upstreams, kind, hasOneUpstream } = this.options;
    const refuse = (problem: string): CoatcheckError =>
      new CoatcheckError("config", `${printable(setting)} ${problem}`);
    if (!own?.trim()) {
      if (usual !== undefined) return `/${usual}`;
      throw refuse("is not set, so it is not known where these requests go. Set it to the provider's base URL.");
    }
    const url = trimmed(own);
    const version = VERSION_AT_END.exec(url)?.[0] ?? "";
    if (hasOneUpstream) return version;

    const parsed = upstreamUrl(url, setting);
    if (kind === "fixed" && parsed.origin === new URL(gateway).origin)
      return trimmed(parsed.pathname).replace(KEY_IN_PATH, "");

    // The gateway adds no second version, so an upstream without one serves a base URL with one.
    const fits = (other: string): boolean => trimmed(other) === url || trimmed(other) + version === url;
    let name = Object.entries(upstreams).find(([, upstream]) => fits(upstream.url))?.[0];
    if (name === undefined) {
      if (kind === "fixed")
        throw refuse(
          `names ${parsed.origin}, which the gateway does not know. Add it to upstreams in the configuration, or use "coatcheck run".`,
        );
      name = `at-${parsed.hostname.replace(/\W+/g, "-")}`;
      while (Object.hasOwn(upstreams, name)) name += "_";
      upstreams[name] = { url, hide: true };
    }
    this.adopted.push({ setting, origin: parsed.origin, isGateway: parsed.pathname.startsWith("/k/cck_") });
    return `/${name}${version}`;
  }
}
