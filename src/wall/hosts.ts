// Host names: finding them in URLs and in loose text, and telling public ones from local ones. Every host that leaves
// this file is in lower case, without port, brackets or trailing dot, and an IP address is in its usual form.
import { BlockList, isIP } from "node:net";
import { placeholdersIn } from "../core/placeholder.js";

const MAX_HOST_LENGTH = 512;
/** Stands for a host that was too long to read, or lay too far off. */
export const TOO_LONG = "too-long.invalid";

const LOCAL_SUFFIX = /\.(?:localhost|localdomain|local|internal|intranet|lan|home|corp|test|svc|home\.arpa)$/;
const LOCAL_RANGES =
  "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 ::/127 fc00::/7 fe80::/10";
const familyOf = (address: string): "ipv4" | "ipv6" => (address.includes(":") ? "ipv6" : "ipv4");
const LOCAL_ADDRESSES = new BlockList();
for (const [address = "", bits] of LOCAL_RANGES.split(" ").map((range) => range.split("/")))
  LOCAL_ADDRESSES.addSubnet(address, Number(bits), familyOf(address));
const MAPPED_V4 = /^::ffff:([0-9a-f]{1,4}):([0-9a-f]{1,4})$/;
const V4 = /^\d{1,3}(?:\.\d{1,3}){3}$/;

/** Endings of file names that are not top-level domains. `.sh`, `.py` and `.zip` are both, so they are not here. */
const FILE_ENDING =
  /\.(?:[a-z]|jsonl?|ya?ml|toml|ini|cfg|conf|env|txt|log|csv|xml|html?|css|[cm]?[jt]sx?|pem|key|crt|p12|tar|t?gz|xz|bin|dat|out|tmp|bak|lock|sql|db|pdf|png|jpe?g|gif|svg|sock|exe)$/;
/** Where nothing says that a word is a host, its ending must: `user.name`, `row.id` and `log.info` are not. */
const LIKELY_DOMAIN =
  /\.(?:com|net|org|edu|gov|io|dev|app|ai|co|me|xyz|biz|site|online|cloud|tech|fun|pro|live|example|invalid|ru|su|cn|tk|uk|de|fr|nl|eu|us|ca|au|jp|kr|br|ch|se|ir|ua|tv|ly|gg|ws|pw|club|shop|store|space|website|icu|vip|win|bid|buzz|lol|ninja|rocks|world|today|mobi|asia|cf|ga|gq|es|it|nz|za|mx|dk|fi|cz|hu|ro|tr|tw|hk|sg|vn|ar|be|il|kz)$|\.[^.]+\.(?:info|top|cc|to|in)$/;

const SCHEME = /^(?:[a-z][a-z0-9+.:-]{0,40}:(?=\/\/)|(?:https?|wss?|ftp):(?=[/\\]|[^\d@]*(?:$|[/?#])))?[/\\]*/i;
const URL_START = /(?<=[a-z0-9]):(?:\\?\/){2}/gi;
const URL_END = /[\s"'`<>]/;

function canonical(host: string): string | undefined {
  const url = `http://${host}/`;
  if (!URL.canParse(url)) return undefined;
  const name = new URL(url).hostname.replace(/^\[|\]$|\.$/g, "");
  const mapped = MAPPED_V4.exec(name)?.slice(1);
  if (mapped)
    return mapped
      .map((hex) => Number.parseInt(hex, 16))
      .flatMap((n) => [n >> 8, n & 255])
      .join(".");
  return /^[a-z0-9_:][a-z0-9_.:-]*$/.test(name) ? name : undefined;
}

function hostsOfAuthority(authority: string): string[] {
  const place = authority.slice(authority.lastIndexOf("@") + 1);
  if (place.length > MAX_HOST_LENGTH) return [TOO_LONG];
  const address = /^\[([0-9a-f:.]+)(?:%[^\]]*)?\]/i.exec(place)?.[1] ?? place;
  const host = canonical(`[${address}]`) ?? canonical(place.replace(/:[^:,]*$/, ""));
  if (host) return [host];
  // Lists, globs and unknown parts: `{a.example,b.example}`, `$(date).example.net`.
  return place
    .replace(/:\d+/g, "")
    .split(/[^\p{L}\p{N}_.%-]+/u)
    .flatMap((piece) => canonical(piece.replace(/^\.+/, "")) ?? []);
}

/** The part of a URL, with or without a scheme, that says where it leads. */
export function authorityOf(url: string): string {
  const rest = url.trim().replace(SCHEME, "");
  return rest.split(/[/?#]/, 1)[0] as string;
}

/** The hosts that a URL, a `user@host:port` or a bare name may lead to. Clients disagree about `\`, so both count. */
export function hostsOf(url: string): string[] {
  if (/^(?:(?:file|data|unix|blob|about):|\.{0,2}\/(?![/\\])|~|[a-z]:\\)/i.test(url)) return [];
  const authority = authorityOf(url.replace(/[\t\r\n]/g, ""));
  const readings = new Set([authority, authority.split("\\", 1)[0] as string]);
  const hosts = [...readings].flatMap(hostsOfAuthority);
  return url.includes("://") ? hosts : hosts.filter((host) => !FILE_ENDING.test(host));
}

/** After these schemes stands a bucket, a vault or a package, however much it looks like a host. */
const NAMES_NO_HOST =
  /\b(?:s3[an]?|gs|gcs|az|oss|cos|r2|b2|hf|op|vault|secret|fileb?|unix|npm|pkg|spiffe|api|android-app)$/i;

/** Each URL with a scheme, from its `//` to its end or to the next one. */
export function urlsIn(text: string): string[] {
  if (!text.includes(":/") && !text.includes(":\\/")) return [];
  const parts = text.split(URL_START);
  return parts
    .slice(1)
    .filter((rest, i) => !rest.startsWith("/") && !NAMES_NO_HOST.test((parts[i] as string).slice(-12)))
    .map((rest) => `x://${rest.split(URL_END, 1)[0]}`);
}

/** The hosts of a word that may be anything, if it is surely a URL or very likely a host. */
export function likelyHostsOf(word: string): string[] {
  if (/\s/.test(word) || !/[.:]/.test(word)) return [];
  const scheme = /^([a-z][a-z0-9+.:-]{0,40}):\/\//i.exec(word)?.[1];
  if (scheme) return NAMES_NO_HOST.test(scheme) ? [] : hostsOf(word);
  const authority = authorityOf(word);
  // An e-mail address is data far more often than it is a login.
  if (authority === word && word.includes("@") && !word.includes(":")) return [];
  const hasPortOrQuery = /:\d{2,5}$/.test(authority) || word.includes("?", authority.length);
  return hostsOf(word).filter((host) =>
    V4.test(host) ? authority.includes(host) : hasPortOrQuery || LIKELY_DOMAIN.test(host),
  );
}

export function isPublic(host: string): boolean {
  if (isIP(host)) return !LOCAL_ADDRESSES.check(host, familyOf(host));
  // A hidden host or address could be any.
  return host.includes(".") ? !LOCAL_SUFFIX.test(host) : placeholdersIn(host.toUpperCase()).length > 0;
}
