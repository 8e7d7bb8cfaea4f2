// How much one request, one caller and the whole process may take.
import { z } from "zod";
import { count } from "./common.js";

const MIB = 1024 * 1024;

export const limits = z.strictObject({
  requestBytes: count(128 * MIB),
  eventBytes: count(64 * MIB),
  silenceSeconds: count(30 * 60),
  memoryBytes: count(1024 * MIB),
  requestsPerCaller: count(2048),
  valuesPerCaller: count(1_000_000),
});
