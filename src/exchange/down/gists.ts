// What a reply will be recognised by, when it comes back as the first of a history: its first call and its first prose.
import type { Gist } from "../../core/conversation.js";
import type { Call } from "./call.js";
import type { Lane } from "./lanes.js";

interface Firsts {
  call: Call | undefined;
  prose: Lane[];
}

export class Gists {
  readonly #byChoice = new Map<string, Firsts>();
  itemId: string | undefined;

  addCall(part: string, call: Call): void {
    this.#choiceOf(part).call ??= call;
  }

  addProse(part: string, lane: Lane): void {
    this.#choiceOf(part).prose.push(lane);
  }

  /** One for each way in which a client may hold the reply. `hasSpoken`: it counts as a reply even if it is blank. */
  all(hasSpoken: boolean): Gist[] {
    const gists: Gist[] = [];
    for (const { call, prose } of this.#byChoice.values()) {
      const lane = prose.find(({ settled }) => settled?.given.trim());
      const gist = { callId: call?.id, callName: call?.produced && call.name, text: lane?.settled?.given };
      gists.push(gist);
      if (lane?.withoutTail) gists.push({ text: lane.withoutTail });
    }
    if (this.itemId) gists.push({ itemId: this.itemId });
    if (hasSpoken && this.#byChoice.size === 0) gists.push({});
    return gists;
  }

  #choiceOf(part: string): Firsts {
    const choice = part.slice(0, part.indexOf("/") + 1);
    const firsts = this.#byChoice.get(choice) ?? { call: undefined, prose: [] };
    this.#byChoice.set(choice, firsts);
    return firsts;
  }
}
