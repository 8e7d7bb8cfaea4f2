// What a command gets in place of the home folder's key. Both kinds die with this process, so they are harmless
// wherever else the command may write or send them.
import { randomBytes } from "node:crypto";
import type { Presented } from "../../server/callers.js";
import { newKey } from "../../store/keys.js";

const TICKET_PREFIX = "coatcheck-run-";

export class Passes {
  readonly key = newKey();
  readonly #tickets: { ticket: string; header: string; own: string | undefined }[] = [];

  /** A ticket stands for the key in the request header `header`; the provider gets `own` there. */
  ticketFor(header: string, own: string | undefined): string {
    const ticket = TICKET_PREFIX + randomBytes(24).toString("base64url");
    this.#tickets.push({ ticket, header, own });
    return ticket;
  }

  /** Swaps a pass in the request for `realKey`. */
  redeem(presented: Presented, realKey: string | undefined): void {
    if (presented.key === this.key) {
      presented.key = realKey;
      // Where the agent put this key says nothing of where a provider expects its own.
      presented.keyHeader = undefined;
    }
    for (const { ticket, header, own } of this.#tickets) {
      if (presented.headers[header] !== ticket) continue;
      presented.key = realKey;
      // Inside another run, `own` is that run's ticket.
      if (own && !own.startsWith(TICKET_PREFIX)) presented.headers[header] = own;
      else delete presented.headers[header];
    }
  }
}
