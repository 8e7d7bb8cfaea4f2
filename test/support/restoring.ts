// Takes text through the gate as prose, with no gateway around it.
import { Restorer } from "../../src/core/restorer.js";
import { jsonSyntax } from "../../src/exchange/down/gate.js";
import { inPieces } from "../../src/exchange/down/rewriter.js";

/** Of `wall`, only `judgeUrl` is used. */
export function restoreProse(ledger, wall, pieces: string[], syntax = jsonSyntax(false)): string {
  const push = inPieces(
    new Restorer({ ledger, wall, isOpen: true, withheld: "stop", land: undefined }, "prose", syntax),
  );
  return pieces.map((piece) => push(piece, false)).join("") + push("", true);
}
