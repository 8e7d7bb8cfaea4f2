// A store's header: the version of its format, and its root key wrapped under the master key.
// Every other key comes from the root key, so a new master key changes the header and nothing else.
import { createSecretKey } from "node:crypto";
import { damaged, tooNew } from "./problems.js";
import { keyedDigest, seal, unseal } from "./seal.js";

const VERSION = 1;

export interface Header {
  version: number;
  /** Counts rotations, so that a replica can tell a later header from an earlier one that came back. */
  generation: number;
  masterId: string;
  wrapped: string;
  /** Lets a process that holds the root key recognise the header without the master key. */
  proof: string;
}

/** Names a master key without revealing it. */
export function masterIdOf(master: Buffer): string {
  return keyedDigest(master, "master key id").toString("hex", 0, 8);
}

export function writeHeader(root: Buffer, master: Buffer, generation: number): string {
  const wrapped = seal(createSecretKey(master), "root key", root.toString("base64")).toString("base64");
  const fields = { version: VERSION, generation, masterId: masterIdOf(master), wrapped };
  return JSON.stringify({ ...fields, proof: proofOf(root, fields) });
}

export function readHeader(text: string): Header {
  let header: Partial<Header> | null;
  try {
    header = JSON.parse(text);
  } catch {
    header = null;
  }
  const { version, generation, masterId, wrapped, proof } = header ?? {};
  if (typeof version === "number" && version > VERSION) throw tooNew();
  const hasTexts = typeof masterId === "string" && typeof wrapped === "string" && typeof proof === "string";
  if (version !== VERSION || typeof generation !== "number" || !hasTexts || !/^[0-9a-f]{16}$/.test(masterId)) {
    throw damaged("its header cannot be read");
  }
  return { version, generation, masterId, wrapped, proof };
}

export function unwrap(header: Header, master: Buffer): Buffer {
  try {
    const text = unseal(createSecretKey(master), "root key", Buffer.from(header.wrapped, "base64"));
    const root = Buffer.from(text, "base64");
    if (belongsTo(header, root)) return root;
  } catch {
    // A header cannot be set aside like a record, so it gets an error of its own.
  }
  throw damaged("its header fails its integrity check");
}

export function belongsTo(header: Header, root: Buffer): boolean {
  return header.proof === proofOf(root, header);
}

function proofOf(root: Buffer, { version, generation, masterId, wrapped }: Omit<Header, "proof">): string {
  return keyedDigest(root, `header ${version} ${generation} ${masterId} ${wrapped}`).toString("base64");
}
