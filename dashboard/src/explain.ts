// What happened that the user should know of, in words, and the next step.
import { type AuditEvent, hostsOf } from "../../src/audit/record.js";
import type { Cause, Session, Setting } from "../../src/server/dashboard/api.js";
import { sentence } from "./format.js";
import type { Tone } from "./parts.js";

export interface Explanation {
  tone: Tone;
  label: string;
  title: string;
  step: string;
  setting?: Setting;
  /** Trusting the event's hosts would let it through. */
  offersTrust?: boolean;
}

const FAULTS = ["provider", "timeout", "store", "internal"];
const STOPS: Record<NonNullable<AuditEvent["reason"]>, string> = {
  wall: "it would have sent a secret elsewhere",
  landing: "a secret could not be written safely in it",
  loosening: "it would have loosened coatcheck",
  denied: "a rule in wall.deny matched it",
  miscopied: "the model miscopied a placeholder",
};
const listed = new Intl.ListFormat("en");

/** The next step for values that a mode lets through, as the configuration is now. */
function hidingStep(upstream: string, { mode, upstreams }: Session): Pick<Explanation, "step" | "setting"> {
  const own = upstreams.find(({ name }) => name === upstream)?.mode;
  if (own === "off") return { step: `The upstream ${upstream} has hide: false now, so nothing is hidden from it.` };
  if ((own ?? mode) !== "observe")
    return { step: "The mode was observe then, and is not in this configuration. Rotate it if it is a real secret." };
  const path = own ? ["upstreams", upstream, "mode"] : ["secrets", "mode"];
  const whose = own ? `The mode of the upstream ${upstream}` : "The mode";
  return {
    step: `${whose} is observe, so secrets are not hidden until you change it.`,
    setting: { path, value: "hide" },
  };
}

function withholdingStep({ wall }: Session): Pick<Explanation, "step" | "setting"> {
  const rotate = "If it should not have gone there, rotate it.";
  if (wall.mode !== "enforce")
    return { step: `The wall does not stop calls. ${rotate}`, setting: { path: ["wall", "mode"], value: "enforce" } };
  if (wall.unknown === "withhold") return { step: `The configuration stops such calls now. ${rotate}` };
  return {
    step: `Secrets with no known home may go anywhere, until you change that. ${rotate}`,
    setting: { path: ["wall", "unknown"], value: "withhold" },
  };
}

function explainError({ kind, message }: NonNullable<Cause["error"]>): Explanation {
  const [cause = "", ...next] = message.replace(/^coatcheck: /, "").split(/(?<=\.) /);
  const title = sentence(cause).replace(/\.$/, "");
  return { tone: "warn", label: FAULTS.includes(kind) ? "Failed" : "Refused", title, step: next.join(" ") };
}

/** Undefined for a routine event. */
export function explain({ event, error, upstream = "", homes = [] }: Cause, session: Session): Explanation | undefined {
  if (!event) return error && explainError(error);
  const { type, name, rule, reason = "wall", where = "", advice = "" } = event;
  const secret = name ?? rule;
  const hosts = listed.format(hostsOf(event));
  const carrier = `A ${where.replace(/^call/, "call to")}`;
  const check = "If you did not ask for this, check what the agent read.";
  switch (type) {
    case "exposed": {
      const title = `${secret}${homes[0] ? ` for ${homes[0]}` : ""} reached the provider`;
      const step = "It went up in the clear before it was recognised. Rotate it, and then dismiss this.";
      return { tone: "bad", label: "Exposed", title, step };
    }
    case "stopped": {
      const title = hosts
        ? `${carrier} would have sent ${secret} to ${hosts}`
        : `${carrier} was stopped: ${STOPS[reason]}`;
      const step = `It did not run. ${hosts ? check : advice}`;
      return { tone: "warn", label: "Stopped", title, step, offersTrust: hosts !== "" };
    }
    case "withheld": {
      const title = `${carrier} would have sent ${secret} to ${hosts}`;
      return {
        tone: "warn",
        label: "Withheld",
        title,
        step: `It got the placeholder instead. ${check}`,
        offersTrust: true,
      };
    }
    case "observed":
      return {
        tone: "warn",
        label: "Observed",
        title: `${secret} went up in the clear`,
        ...hidingStep(upstream, session),
      };
    case "sent":
      return {
        tone: "info",
        label: "Sent",
        title: `${carrier} sent ${secret} to ${hosts}`,
        ...withholdingStep(session),
      };
    case "prefix":
      return { tone: "info", label: "History", title: "A conversation's history changed", step: advice };
    case "shell":
      return { tone: "info", label: "Shell", title: `${secret} entered a command line`, step: advice };
    default:
      return undefined;
  }
}
