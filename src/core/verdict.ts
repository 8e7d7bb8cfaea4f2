// Whether a request goes up, given what was found in it.
import { type Hit, LITERAL } from "./hider.js";
import type { Issued } from "./ledger.js";
import type { Media } from "./texts.js";

export interface Settings {
  mode: "hide" | "observe" | "block";
  media: "pass" | "block";
}

export type Verdict =
  /** With every hit replaced by its placeholder. */
  | { kind: "hidden" }
  /** As it is. What was found is only recorded. */
  | { kind: "observed" }
  /** `index` is that of the text which holds the secret. */
  | { kind: "blocked"; issued: Issued; index: number }
  | { kind: "media-blocked"; media: Media };

/** Text that only has a placeholder's shape is replaced too, but is no secret. */
export const isSecret = ({ issued }: Hit): boolean => issued.traits.rule !== LITERAL.rule;

/** `media` is all that the client sent, new or not, since media have no pins to tell by. */
export function verdictOn(hits: readonly (readonly Hit[])[], media: readonly Media[], settings: Settings): Verdict {
  if (settings.media === "block" && media[0]) return { kind: "media-blocked", media: media[0] };
  if (settings.mode === "observe") return { kind: "observed" };
  if (settings.mode === "block")
    for (const [index, inText] of hits.entries()) {
      const hit = inText.find(isSecret);
      if (hit) return { kind: "blocked", issued: hit.issued, index };
    }
  return { kind: "hidden" };
}
