// What `printf` prints: its format, with each argument in the place of a conversion.
import { type Allowance, TOKEN_COST } from "./allowance.js";
import { type Content, decoded, filler, pieceOf, type Reading, type Run, runOf, UNKNOWN } from "./piece.js";
import { VERBATIM } from "./places/common.js";
import { PRINTF_FORMAT, UNESCAPED } from "./places/shell.js";

/** Separates the format and the arguments in the text that is read. No argument can hold it. */
export const ARGUMENT_END = "\0";

const CONVERSION = /%%|%[-+ #\d.]{0,12}[a-zA-Z]/g;

export function printfReading(text: string, output: Content, allowance: Allowance): Reading {
  const [format = "", ...args] = text.split(ARGUMENT_END);
  const conversions = [...format.matchAll(CONVERSION)].filter(([conversion]) => conversion !== "%%");
  const runs: Run[] = [];
  let start = format.length + 1;
  let used = 0;
  // The format is used again while arguments are left.
  do {
    allowance.spend(format.length + TOKEN_COST * conversions.length);
    let from = 0;
    for (const { 0: conversion, index } of conversions) {
      runs.push(runOf(text, from, index, PRINTF_FORMAT));
      from = index + conversion.length;
      const argument = args[used++];
      if (argument === undefined) continue;
      const place = conversion.endsWith("b") ? UNESCAPED : VERBATIM;
      // `%q` quotes its argument by itself.
      runs.push(conversion.endsWith("q") ? filler(UNKNOWN) : runOf(text, start, start + argument.length, place));
      start += argument.length + 1;
    }
    runs.push(runOf(text, from, format.length, PRINTF_FORMAT));
  } while (conversions.length > 0 && used < args.length);
  return { pieces: [pieceOf(decoded(runs), output)], rest: "bare" };
}
