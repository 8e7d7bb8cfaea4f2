// `coatcheck trust`: lets calls send a secret to a host, lists such grants, and takes them back.

import { printable } from "../../config/file.js";
import { CoatcheckError } from "../../errors.js";
import { readHost, readTrustedHost } from "../../wall/homes.js";
import { confirm } from "../confirm.js";
import { print, type RecordOptions, withEngine } from "../record-engine.js";
import type { Subject, TrustBook } from "./book.js";
import { localBook } from "./local.js";

export interface TrustOptions extends RecordOptions {
  secret?: string[];
  yes?: boolean;
  list?: boolean;
  revoke?: string;
  caller?: string;
  url?: string;
}

const titleOf = ({ placeholder, name }: Subject): string =>
  printable(placeholder === undefined ? "every secret" : name ? `${name} (${placeholder})` : placeholder);

function titlesOf(subjects: readonly Subject[]): string {
  const titles = [...new Set(subjects.map(titleOf))];
  return titles.length > 4 ? `${titles[0]} and ${titles.length - 1} more` : titles.join(", ");
}

async function grant(book: TrustBook, host: string, { secret, yes }: TrustOptions): Promise<void> {
  const subjects: Subject[] = [];
  for (const one of secret ?? [undefined]) subjects.push(...(await book.subjectsOf(one, host)));
  const what = `${titlesOf(subjects)} to ${host} and its subdomains`;
  // An agent's shell has no terminal, so it cannot answer for the user.
  if (!yes && !process.stdin.isTTY)
    throw new CoatcheckError("config", "there is no terminal to ask on. Run this in a terminal, or add --yes.");
  if (!yes && !(await confirm(`Let calls send ${what}?`))) {
    process.exitCode = 1;
    return print("Nothing was changed.");
  }
  await book.change(
    subjects.map((subject) => ({ ...subject, host })),
    true,
  );
  await print(`Calls may send ${what}. Ask the agent to try again.\nTo take it back: coatcheck trust --revoke ${host}`);
}

async function revoke(book: TrustBook, host: string, { secret }: TrustOptions): Promise<void> {
  const isMeant = ({ placeholder, name }: Subject): boolean =>
    secret?.some((it) => it === placeholder || it === name) ?? true;
  const entries = (await book.entries()).filter((entry) => entry.host === host && isMeant(entry));
  if (entries.length === 0)
    throw new CoatcheckError(
      "config",
      'there is no such grant. "coatcheck trust --list" shows them; wall.trusted and wall.homes are in the configuration.',
    );
  await book.change(entries, false);
  await print(`${host} is no longer trusted with ${titlesOf(entries)}.`);
}

async function list(book: TrustBook): Promise<void> {
  const entries = await book.entries();
  if (entries.length === 0) return console.error("No host is trusted, beyond those in the configuration.");
  for (const entry of entries)
    await print(`${printable(entry.host)}\t${titleOf(entry)}\t${printable(entry.callerName)}`);
}

function workOf(host: string | undefined, options: TrustOptions): (book: TrustBook) => Promise<void> {
  if ([host, options.list, options.revoke].filter((it) => it !== undefined).length !== 1)
    throw new CoatcheckError(
      "config",
      "give one of HOST, --list and --revoke HOST, as in: coatcheck trust api.acme.io",
    );
  if (options.list) return list;
  const name = host === undefined ? readHost(options.revoke ?? "", "that") : readTrustedHost(host);
  return (book) => (host === undefined ? revoke : grant)(book, name, options);
}

export async function trust(host: string | undefined, options: TrustOptions): Promise<void> {
  const work = workOf(host, options);
  if (options.url === undefined)
    return withEngine(options, async (engine) => work(await localBook(engine, options.caller)));
  const { remoteBook } = await import("./remote.js");
  return work(remoteBook(options.url, process.env.COATCHECK_KEY));
}
