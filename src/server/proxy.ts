// Which proxy, if any, the environment names for an upstream.
import { BlockList, isIP } from "node:net";
import { CoatcheckError } from "../errors.js";
import type { Route } from "../exchange/transport.js";
import { isListed, isLoopback } from "./loopback.js";

/** Beside loopback, a connection to these ends on this machine too. */
const THIS_MACHINE = /^(?:0\.0\.0\.0|\[::\]|(?:.+\.)?localhost\.?)$/;

/** An entry of NO_PROXY is `*`, a range of addresses, or a host that covers its subdomains and may have a port. */
function isExempt(entry: string, { hostname, port, protocol }: URL): boolean {
  const [, address = "", bits] = /^(.+)\/(\d{1,3})$/.exec(entry) ?? [];
  const version = isIP(address);
  if (version !== 0 && Number(bits) <= (version === 4 ? 32 : 128)) {
    const range = new BlockList();
    range.addSubnet(address, Number(bits), version === 4 ? "ipv4" : "ipv6");
    return isListed(range, hostname);
  }
  const [, host, ownPort] = /^(?:\*?\.)?(.*?)(?::(\d+))?$/.exec(isIP(entry) === 6 ? `[${entry}]` : entry) ?? [];
  if (ownPort && ownPort !== (port || (protocol === "https:" ? "443" : "80"))) return false;
  return host === "*" || hostname === host || hostname.endsWith(`.${host}`);
}

function proxyUrl(written: string, variable: string): string {
  // As in curl, a proxy without a scheme is an HTTP proxy. undici's SOCKS5 always lets the proxy look up the name.
  const text = (written.includes("://") ? written : `http://${written}`).replace(/^socks5h:/i, "socks5:");
  if (URL.canParse(text) && /^(?:https?|socks5?):$/.test(new URL(text).protocol)) return text;
  throw new CoatcheckError(
    "config",
    `${variable} does not name a proxy that coatcheck can use. Write it as http://host:port, https://host:port or socks5://host:port.`,
  );
}

/** The proxy's URL, or undefined to connect directly. */
export function proxyFor({ url, mode }: Route["upstream"], env: NodeJS.ProcessEnv): string | undefined {
  const read = (name: string): string => (env[name.toLowerCase()] ?? env[name] ?? "").trim();
  const target = new URL(url);
  const isPlain = target.protocol === "http:";
  const variable = !isPlain && read("HTTPS_PROXY") ? "HTTPS_PROXY" : "HTTP_PROXY";
  if (!read(variable) || isLoopback(target.hostname) || THIS_MACHINE.test(target.hostname)) return undefined;
  // The upstream may see secrets, but a proxy could read them too, and was not given that right.
  if (isPlain && mode === "off") return undefined;
  const exempt = read("NO_PROXY").toLowerCase().split(/[,\s]/);
  return exempt.some((entry) => entry && isExempt(entry, target)) ? undefined : proxyUrl(read(variable), variable);
}
