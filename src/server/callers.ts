// Who is calling: a coatcheck key, else the digest of the provider credential, else nobody.
// A coatcheck key is taken out of the request, wherever it was given.
import { hash } from "node:crypto";
import { isSigV4 } from "../dialects/aws.js";
import type { Dialect } from "../dialects/dialect.js";
import { CREDENTIAL_HEADERS, keyHeaderOf } from "../dialects/routing.js";
import { CoatcheckError } from "../errors.js";
import { NOBODY } from "../exchange/memory.js";
import type { Caller, Headers } from "../exchange/transport.js";
import { looksLikeKey } from "../store/keys.js";
import type { Store } from "../store/store.js";

const KEY_HEADER = "x-coatcheck-key";
const KEY_PARAMETER = /([?&])key=([^&]*)&?/;
/** A key, or so much of one that it must not travel. */
const KEY_TEXT = /cck_[\w-]{20,}/g;

/** A request's path, query and headers, without any coatcheck key. */
export interface Presented {
  key: string | undefined;
  /** The header in which the key was given as an API key. */
  keyHeader: string | undefined;
  /** The path or the query held a key where none is read, so the request cannot go up as it was meant. */
  hasStrayKey: boolean;
  path: string;
  query: string;
  headers: Headers;
}

export interface Identity extends Caller {
  hasKey: boolean;
  /** May see every caller's record. */
  isAdmin: boolean;
}

const withoutScheme = (value: unknown): string => String(value ?? "").replace(/^Bearer\s+/i, "");
const holdsKey = (value: unknown): boolean => String(value).search(KEY_TEXT) >= 0;

export function present(target: string, given: Headers): Presented {
  const ownHeader = given[KEY_HEADER];
  const headers: Headers = {};
  const mark = target.indexOf("?");
  let path = mark < 0 ? target : target.slice(0, mark);
  let query = target.slice(path.length);
  let key = ownHeader === undefined ? undefined : String(ownHeader);
  let keyHeader: string | undefined;
  const prefix = /^\/k\/([^/]*)/.exec(path);
  if (prefix) {
    key ??= prefix[1];
    path = path.slice(prefix[0].length) || "/";
  }
  for (const name in given) {
    if (name === KEY_HEADER) continue;
    if (name.startsWith(":") || !holdsKey(given[name])) headers[name] = given[name];
    else if (CREDENTIAL_HEADERS.includes(name)) {
      // A miscopied key counts too: it is then refused here, not by the provider.
      key ??= withoutScheme(given[name]);
      keyHeader = name;
    }
  }
  const parameter = KEY_PARAMETER.exec(query)?.[2];
  if (holdsKey(parameter)) {
    key ??= parameter;
    query = withoutKeyParameter(query);
  }
  const hasStrayKey = holdsKey(path + query);
  if (hasStrayKey) [path, query] = [path.replace(KEY_TEXT, "KEY"), ""];
  return { key, keyHeader, hasStrayKey, path, query, headers };
}

/** Whether the coatcheck key came in a header other than Authorization. */
export const hasKeyInOwnHeader = ({ keyHeader = "authorization" }: Presented, given: Headers): boolean =>
  keyHeader !== "authorization" || given[KEY_HEADER] !== undefined;

export const withoutKeyParameter = (query: string): string => query.replace(KEY_PARAMETER, "$1").replace(/[?&]$/, "");

/** Puts the upstream's own key where the client had put its API key, or where the dialect expects one. */
export function withProviderKey(given: Headers, keyHeader: string | undefined, dialect: Dialect, key: string): Headers {
  const name = keyHeader ?? CREDENTIAL_HEADERS.find((header) => given[header]) ?? keyHeaderOf(dialect, given);
  const headers = Object.fromEntries(Object.entries(given).filter(([header]) => !CREDENTIAL_HEADERS.includes(header)));
  headers[name] = name === "authorization" ? `Bearer ${key}` : key;
  return headers;
}

/** Every credential that a request holds, each once. */
function credentialOf(headers: Headers, query: string): string {
  // A signature differs each time; the access key's id does not.
  if (isSigV4(headers)) return /Credential=([^/]+)/.exec(String(headers.authorization))?.[1] ?? "";
  const given: string[] = [];
  for (const name of CREDENTIAL_HEADERS) if (headers[name] !== undefined) given.push(withoutScheme(headers[name]));
  if (query !== "") given.push(KEY_PARAMETER.exec(query)?.[2] ?? "");
  const all = given.length === 1 ? (given[0] as string) : [...new Set(given)].join("");
  return /^Bearer$/i.test(all) ? "" : all;
}

export const keyNeeded = (why: string): CoatcheckError =>
  new CoatcheckError(
    "unauthorized",
    `${why} Give a key from "coatcheck keys create" as the API key, in the ${KEY_HEADER} header, or as the path prefix /k/KEY.`,
  );

/** The store's own error names its address, which is not for strangers. */
export const storeIsDown = (): CoatcheckError =>
  new CoatcheckError("store", "the store does not answer, or cannot be written to. Check that it is up and has room.");

export class Callers {
  readonly #store: Store;
  readonly #salt: string;
  readonly #localId: string | undefined;

  /** `localKey`: the key in the home folder, where it counts. */
  constructor(store: Store, localKey: string | undefined) {
    this.#store = store;
    this.#salt = store.derive("callers").toString("base64url");
    this.#localId = localKey && this.#digest(localKey);
  }

  /** A caller that a program names for itself. */
  named(name: string): Caller {
    return { id: this.#digest(`named\n${name}`), name };
  }

  async byKey(key: string): Promise<Identity> {
    const id = this.#digest(key);
    if (id === this.#localId) return { id, name: "local", hasKey: true, isAdmin: true };
    const found = looksLikeKey(key) ? await this.#find(key) : undefined;
    if (!found) throw keyNeeded("that coatcheck key is not known here, or was revoked.");
    return { id: found.id, name: found.name, hasKey: true, isAdmin: found.admin };
  }

  async identify({ key, headers, query }: Presented): Promise<Identity> {
    if (key !== undefined) return this.byKey(key);
    const credential = credentialOf(headers, query);
    const id = credential ? this.#digest(`credential\n${credential}`) : NOBODY;
    return { id, name: id ? `credential ${id.slice(0, 6)}` : "nobody", hasKey: false, isAdmin: false };
  }

  /** Until its key is found, the caller of a shared gateway is a stranger. */
  async #find(key: string): ReturnType<Store["keys"]["find"]> {
    try {
      return await this.#store.keys.find(key);
    } catch (error) {
      throw this.#localId === undefined ? storeIsDown() : error;
    }
  }

  #digest(text: string): string {
    return hash("sha256", this.#salt + text, "hex").slice(0, 32);
  }
}
