// What happened that the user should know of, in words, and the next step.
import type { VNode } from "preact";
import type { Alert } from "../../src/server/dashboard/api.js";
import { visible } from "./format.js";
import { Snippet, type Tone } from "./parts.js";

type Cause = Pick<Alert, "event" | "error">;

export interface Explanation {
  tone: Tone;
  label: string;
  title: string;
  step: string;
  snippet?: string;
}

const FAULTS = ["provider", "timeout", "store", "internal"];

function explainError({ kind, message }: NonNullable<Cause["error"]>): Explanation {
  const [cause = "", ...next] = message.replace(/^coatcheck: /, "").split(/(?<=\.) /);
  const title = cause.charAt(0).toUpperCase() + cause.slice(1).replace(/\.$/, "");
  return { tone: "warn", label: FAULTS.includes(kind) ? "Failed" : "Refused", title, step: next.join(" ") };
}

/** Undefined for a routine event. */
export function explain({ event, error }: Cause): Explanation | undefined {
  if (!event) return error && explainError(error);
  const { type, name, rule, host, where = "", advice = "" } = event;
  const secret = name ?? rule;
  const carrier = where === "link" ? "A link" : `A ${where.replace(/^call/, "call to")}`;
  switch (type) {
    case "exposed":
      return { tone: "bad", label: "Exposed", title: `${secret} reached the provider`, step: advice };
    case "withheld":
      return {
        tone: "warn",
        label: "Withheld",
        title: `${carrier} would have sent ${secret} to ${host}`,
        step: "It got the placeholder instead. If you did not ask for this, check what the agent read. To allow it:",
        snippet: advice,
      };
    case "observed":
      return {
        tone: "warn",
        label: "Observed",
        title: `${secret} went up in the clear`,
        step: "The mode is observe, so nothing is hidden. To hide secrets:",
        snippet: "secrets: { mode: hide }",
      };
    case "sent":
      return {
        tone: "info",
        label: "Sent",
        title: `${carrier} sent ${secret} to ${host}`,
        step: "It has no known home, so it was restored. If that host should not have it, rotate it and configure:",
        snippet: "wall: { unknown: withhold }",
      };
    case "prefix":
      return { tone: "info", label: "History", title: "A conversation's history changed", step: advice };
    case "shell":
      return { tone: "info", label: "Shell", title: `${secret} entered a command line`, step: advice };
    default:
      return undefined;
  }
}

export function NextStep({ step, snippet }: Explanation): VNode {
  return (
    <>
      <p class="step">{visible(step)}</p>
      {snippet && <Snippet text={snippet} />}
    </>
  );
}
