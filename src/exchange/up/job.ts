// What every step of the way up is given.
import type { Memory } from "../memory.js";
import type { Policy } from "../policy.js";
import type { Report } from "../record/report.js";
import type { Request } from "../turn.js";
import type { Source } from "./body.js";

export interface Job extends Source {
  request: Request;
  /** As it was when the request arrived. */
  policy: Policy;
  memory: Memory;
  report: Report;
}
