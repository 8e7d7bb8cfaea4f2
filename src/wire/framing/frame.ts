/** One event of a stream, whatever carries it. A frame that nobody changed goes out as the bytes that came in. */
export interface Frame {
  /** The event's name, where the framing has names. */
  readonly name: string | undefined;
  /** The payload, usually JSON. Empty for comments and the like. */
  readonly data: Buffer;
  /** The whole frame as it arrived; undefined for one that the gateway made. */
  readonly raw: Buffer | undefined;
  /** Whether `data` differs from what `raw` holds. */
  readonly edited: boolean;
}

export function withData(frame: Frame, data: Buffer): Frame {
  return data === frame.data ? frame : { name: frame.name, data, raw: frame.raw, edited: true };
}

export function newFrame(name: string | undefined, data: string): Frame {
  return { name, data: Buffer.from(data), raw: undefined, edited: true };
}

/** A step that may change, delay, drop or add frames. */
export interface FrameFilter {
  push(frame: Frame): Frame[];
  /** Releases what is still held. `broken`: the provider went away before the reply was complete. */
  end(broken: boolean): Frame[];
}
