// How much one request, one caller and the whole process may take.
import { z } from "zod";
import { count } from "./common.js";

const MIB = 1024 * 1024;

export const limits = z.strictObject({
  requestBytes: count(128 * MIB).describe("The largest request body, in bytes, after it is decompressed."),
  eventBytes: count(64 * MIB).describe("The largest event or whole answer from a provider, in bytes."),
  silenceSeconds: count(30 * 60).describe("How long a provider may send nothing before the exchange ends."),
  exchangeBytes: count(384 * MIB).describe(
    "The memory that one exchange may take for its body, JSON values, secrets, edits and held text, in bytes.",
  ),
  memoryBytes: count(1024 * MIB).describe("The memory that all exchanges under way may take together, in bytes."),
  requestsPerCaller: count(2048).describe("How many requests and connections one caller may have under way."),
  valuesPerCaller: count(1_000_000).describe("How many values are stored for one caller."),
});
