// Pairs each result in a history with the call that it answers, so that the detector can read the two together.
import type { AnsweredCall } from "../../core/conversation.js";
import { type Call, MAX_CALL } from "../../detect/types.js";
import { callIdOf, toolNameOf } from "../../dialects/request.js";
import { headOf } from "../../wire/json/string.js";
import type { Placed } from "./places.js";

export function callAt({ node, owner, outer }: Placed): AnsweredCall {
  const { bytes, start, end } = node;
  const input =
    node.kind === "string" ? headOf(node, MAX_CALL) : bytes.toString("utf8", start, Math.min(end, start + MAX_CALL));
  return { id: callIdOf(owner, outer), name: toolNameOf(owner) ?? owner.textOf("type") ?? "", arguments: input };
}

interface Queue {
  calls: Call[];
  answered: number;
}

function queuesOf(calls: Call[]): Map<string | undefined, Queue> {
  const queues = new Map<string | undefined, Queue>([[undefined, { calls, answered: 0 }]]);
  for (const call of calls) {
    const queue = queues.get(call.name) ?? { calls: [], answered: 0 };
    queues.set(call.name, queue);
    queue.calls.push(call);
  }
  return queues;
}

/** The calls of one of the model's turns. */
export class Calls {
  readonly #byId = new Map<string, Call>();
  readonly #inOrder: Call[] = [];
  /** Where an API has no ids, results come in the order of their calls: of all of them, or of those of one name. */
  #byName: Map<string | undefined, Queue> | undefined;

  constructor(calls: readonly AnsweredCall[] = []) {
    for (const call of calls) this.add(call);
  }

  /** All calls come before the first result. */
  add(call: AnsweredCall): void {
    if (call.id) this.#byId.set(call.id, call);
    this.#inOrder.push(call);
  }

  answeredAt({ owner, outer }: Placed): Call | undefined {
    const byId = this.#byId.get(callIdOf(owner, outer) ?? "");
    if (byId) return byId;
    this.#byName ??= queuesOf(this.#inOrder);
    const queue = this.#byName.get(toolNameOf(owner));
    return queue?.calls[queue.answered++];
  }
}
