// Which hosts are this machine.
import { BlockList, isIP } from "node:net";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** `host` may be a name, or an address with or without the brackets of a URL. */
export function isListed(list: BlockList, host: string): boolean {
  const address = host.replace(/^\[(.*)\]$/, "$1");
  const version = isIP(address);
  return version !== 0 && list.check(address, version === 4 ? "ipv4" : "ipv6");
}

export const isLoopback = (host: string): boolean =>
  host === "127.0.0.1" || host.toLowerCase() === "localhost" || isListed(LOOPBACK, host);

/** A gateway with host names of its own is reached by others, even if only through a proxy on this machine. */
export const hasOwnNames = ({ server }: { server: { allowedHosts: readonly string[] } }): boolean =>
  server.allowedHosts.some((name) => !isLoopback(name.replace(/:\d+$/, "")));
