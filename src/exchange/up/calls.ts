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

/** The calls of one of the model's turns. */
export class Calls {
  readonly #byId = new Map<string, Call>();
  /** Where an API has no ids, results come in the order of their calls: of all of them, or of those of one name. */
  readonly #byName = new Map<string | undefined, { calls: Call[]; answered: number }>();

  constructor(calls: readonly AnsweredCall[] = []) {
    for (const call of calls) this.add(call);
  }

  add(call: AnsweredCall): void {
    if (call.id) this.#byId.set(call.id, call);
    for (const name of [call.name, undefined]) {
      const queue = this.#byName.get(name);
      if (queue) queue.calls.push(call);
      else this.#byName.set(name, { calls: [call], answered: 0 });
    }
  }

  answeredAt({ owner, outer }: Placed): Call | undefined {
    const byId = this.#byId.get(callIdOf(owner, outer) ?? "");
    const queue = byId ? undefined : this.#byName.get(toolNameOf(owner));
    return byId ?? queue?.calls[queue.answered++];
  }
}
