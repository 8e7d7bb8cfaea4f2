// The system's keychain, through an optional package that is loaded only when a key is kept there.
import { createRequire } from "node:module";
import type { Entry } from "@napi-rs/keyring";
import { CoatcheckError, codeOf } from "../errors.js";

const SERVICE = "coatcheck";

export interface Keychain {
  get(name: string): string | undefined;
  set(name: string, secret: string): void;
}

function withEntry<T>(name: string, use: (entry: Entry) => T): T {
  let keyring: { Entry: typeof Entry };
  try {
    keyring = createRequire(import.meta.url)("@napi-rs/keyring");
  } catch (error) {
    throw new CoatcheckError(
      "store",
      `the keychain needs the optional package @napi-rs/keyring, which did not load (${codeOf(error)}). Install coatcheck again with its optional dependencies.`,
    );
  }
  try {
    // Left to itself on Linux, the package falls back to the kernel's keyring, which a reboot empties.
    return use(new keyring.Entry(SERVICE, name, { linux: { store: "secret-service" } }));
  } catch (error) {
    throw new CoatcheckError(
      "store",
      `the keychain cannot be used (${codeOf(error)}). Log in and unlock it. On Linux it needs a Secret Service, such as GNOME Keyring or KWallet.`,
    );
  }
}

export const systemKeychain: Keychain = {
  get: (name) => withEntry(name, (entry) => entry.getPassword() ?? undefined),
  set: (name, secret) => withEntry(name, (entry) => entry.setPassword(secret)),
};
