// A Chat provider and a Chat client, as small as the tests need them.

import { createNameTable } from "../../src/tools/names/names.js";
import type { Frame, FrameFilter } from "../../src/wire/framing/frame.js";

export const tableOf = (names: string[]) =>
  createNameTable(
    names.map((name) => ({ name })),
    { first: /[\w-]/, rest: /[\w-]/, maxLength: 64 },
  );

export function frame(data: unknown): Frame {
  const bytes = Buffer.from(typeof data === "string" ? data : JSON.stringify(data));
  return { name: undefined, data: bytes, raw: bytes, edited: false };
}

export const chunk = (delta: unknown, finish_reason: string | null = null, index = 0): Frame =>
  frame({ id: "c1", model: "m", choices: [{ index, delta, finish_reason }] });

export const through = (filter: FrameFilter, frames: Frame[]): Frame[] => [
  ...frames.flatMap((one) => filter.push(one)),
  ...filter.end(false),
];

export const choicesIn = (frames: Frame[]) =>
  frames.filter(({ data }) => data[0] === 0x7b).flatMap(({ data }) => JSON.parse(data.toString()).choices ?? []);

export function assemble(frames: Frame[]) {
  const reply = { content: "", calls: [] as string[][], finish: null };
  for (const { delta, finish_reason } of choicesIn(frames)) {
    if (reply.finish && (delta.content || delta.tool_calls)) throw new Error("a delta came after finish_reason");
    reply.content += delta.content ?? "";
    for (const { index, function: part } of delta.tool_calls ?? []) {
      const [name, input] = reply.calls[index] ?? ["", ""];
      reply.calls[index] = [name + (part.name ?? ""), input + (part.arguments ?? "")];
    }
    reply.finish = finish_reason ?? reply.finish;
  }
  return reply;
}
