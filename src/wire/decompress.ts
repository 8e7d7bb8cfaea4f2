// Unpacks a request body, within a limit. Whatever cannot be unpacked whole is refused.
import type { Transform } from "node:stream";
import zlib from "node:zlib";
import { Budget } from "../budget.js";
import { CoatcheckError } from "../errors.js";
import { runPaced, type Steps } from "../steps.js";
import { joinInSteps } from "./json/edits.js";

/** Gives each piece of what it unpacks to `collect`, which throws past a limit. */
type Unpack = (bytes: Buffer, collect: (piece: Buffer) => void, limit: number) => Promise<void>;

const CHUNK_BYTES = 1 << 18;
const MAX_LAYERS = 2;
const ZSTD_MAGIC = 0xfd2fb528;
const ZSTD_MAX_BLOCK = 1 << 17;
const MAX_ZSTD_FRAMES = 16;
/** What the format asks every decoder to support. */
const ZSTD_USUAL_WINDOW = 8 << 20;

export function requestTooLarge(limit: number): CoatcheckError {
  return new CoatcheckError(
    "too-large",
    `the request is larger than ${limit} bytes. Send less at once, or raise limits.requestBytes.`,
  );
}

/**
 * The frames of a zstd body, each cut after every block. Node's decoder takes cut-off input silently and stops
 * after one frame, and fzstd allocates whatever window a header claims, so the headers are checked here first.
 */
function zstdFrames(bytes: Buffer, limit: number): Buffer[][] {
  const frames: Buffer[][] = [];
  for (let at = 0; at < bytes.length; ) {
    const magic = bytes.readUInt32LE(at);
    if (magic >>> 4 === 0x184d2a5) {
      at += 8 + bytes.readUInt32LE(at + 4);
      if (at > bytes.length) throw new RangeError();
      continue;
    }
    const flags = bytes.readUInt8(at + 4);
    const isOneSegment = (flags & 0x20) !== 0;
    const sizeAt = at + (isOneSegment ? 5 : 6) + ([0, 1, 2, 4][flags & 3] as number);
    const sizeBytes = [isOneSegment ? 1 : 0, 2, 4, 8][flags >> 6] as number;
    const size =
      sizeBytes === 8 ? Number(bytes.readBigUInt64LE(sizeAt)) : sizeBytes && bytes.readUIntLE(sizeAt, sizeBytes);
    const descriptor = bytes.readUInt8(at + 5);
    const window = isOneSegment ? size : 2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8);
    if (magic !== ZSTD_MAGIC || frames.length === MAX_ZSTD_FRAMES) throw new RangeError();
    if (size > limit || window > Math.max(limit, ZSTD_USUAL_WINDOW)) throw requestTooLarge(limit);

    const pieces: Buffer[] = [];
    let blocks = 0;
    for (let end = sizeAt + sizeBytes, isLast = false; !isLast; ) {
      const header = bytes.readUIntLE(end, 3);
      isLast = (header & 1) === 1;
      end += 3 + (((header >> 1) & 3) === 1 ? 1 : header >> 3) + (isLast && flags & 4 ? 4 : 0);
      if (end > bytes.length || header >> 3 > ZSTD_MAX_BLOCK) throw new RangeError();
      // fzstd moves its whole window for each block, so a flood of tiny blocks would cost without limit.
      if (++blocks * window > 2 ** 35 || blocks > 2 ** 16) throw requestTooLarge(limit);
      pieces.push(bytes.subarray(at, end));
      at = end;
    }
    frames.push(pieces);
  }
  return frames;
}

const withZlib =
  (create: (options: { chunkSize: number }) => Transform): Unpack =>
  async (bytes, collect) => {
    for await (const piece of create({ chunkSize: CHUNK_BYTES }).end(bytes)) collect(piece as Buffer);
  };

function* feed(decoder: { push(piece: Buffer, isLast: boolean): void }, pieces: readonly Buffer[]): Steps<void> {
  for (const piece of pieces) {
    decoder.push(piece, piece === pieces.at(-1));
    yield;
  }
}

const unzstd: Unpack = async (bytes, collect, limit) => {
  const native = (zlib as { createZstdDecompress?: typeof zlib.createGunzip }).createZstdDecompress;
  for (const pieces of zstdFrames(bytes, limit)) {
    if (native) await withZlib(native)(Buffer.concat(pieces), collect, limit);
    else {
      const { Decompress } = await import("fzstd");
      const decoder = new Decompress(({ buffer, byteOffset, length }) =>
        collect(Buffer.from(buffer, byteOffset, length)),
      );
      await runPaced(feed(decoder, pieces));
    }
  }
};

/** Some clients leave out the zlib header. */
const inflate: Unpack = (bytes, collect, limit) => {
  const hasHeader = bytes.readUInt16BE(0) % 31 === 0 && bytes.readUInt8(0) % 16 === 8;
  return withZlib(hasHeader ? zlib.createInflate : zlib.createInflateRaw)(bytes, collect, limit);
};

const UNPACKERS = new Map<string, Unpack>([
  ["gzip", withZlib(zlib.createGunzip)],
  ["x-gzip", withZlib(zlib.createGunzip)],
  ["deflate", inflate],
  ["br", withZlib(zlib.createBrotliDecompress)],
  ["zstd", unzstd],
]);

/** The pieces are drawn on `budget` as they come, and given back once they are joined. */
export async function decompress(
  body: Buffer,
  contentEncoding: string,
  limit: number,
  budget = new Budget(),
): Promise<Buffer> {
  const layers = contentEncoding
    .toLowerCase()
    .split(",")
    .map((layer) => layer.trim())
    .filter((layer) => layer !== "" && layer !== "identity");
  let bytes = body;
  for (const layer of layers.reverse()) {
    const unpack = UNPACKERS.get(layer);
    if (!unpack || layers.length > MAX_LAYERS)
      throw new CoatcheckError(
        "unsupported",
        "the request's content-encoding cannot be read. Use gzip, deflate, br, zstd or none.",
      );
    const pieces: Buffer[] = [];
    let size = 0;
    const collect = (piece: Buffer): void => {
      if (size + piece.length > limit) throw requestTooLarge(limit);
      budget.draw(piece.length, "the unpacked body");
      size += piece.length;
      pieces.push(piece);
    };
    try {
      await unpack(bytes, collect, limit);
      bytes = await runPaced(joinInSteps(pieces));
    } catch (error) {
      if (error instanceof CoatcheckError) throw error;
      throw new CoatcheckError(
        "unreadable",
        `the request is not whole ${layer} data. Check its content-encoding, and send it again.`,
      );
    } finally {
      budget.giveBack(size);
    }
  }
  return bytes;
}
