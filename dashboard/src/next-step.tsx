// What leads from an alert to its fix: where it happened, a setting to change, or a host to trust.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type AuditEvent, hostsOf } from "../../src/audit/record.js";
import type { Cause, Session } from "../../src/server/dashboard/api.js";
import { Confirmation } from "./confirmation.js";
import type { Explanation } from "./explain.js";
import { visible } from "./format.js";
import { Badge, PlaceholderLink } from "./parts.js";
import { SettingStep } from "./setting.js";

interface NextStepProps {
  cause: Cause;
  explanation: Explanation;
  session: Session;
  callerName: string;
  onTrust(): void;
}

function Whereabouts({ request, where }: { request?: string; where?: string }): VNode {
  return (
    <dd>
      {where && <code>{visible(where)}</code>}
      {where && " of "}
      {request ? <a href={`#/requests/${request}`}>request {request}</a> : "an earlier request"}
    </dd>
  );
}

function Trail({ event: { placeholder = "", wentUp }, found }: { event: AuditEvent; found: Cause["found"] }): VNode {
  return (
    <dl class="trail">
      <dt>Secret</dt>
      <dd>
        <PlaceholderLink placeholder={placeholder} />
      </dd>
      <dt>Went up in</dt>
      <Whereabouts {...wentUp} />
      <dt>Found in</dt>
      {found ? <Whereabouts {...found} /> : <dd>one of your sources, or a request that has left the record</dd>}
    </dl>
  );
}

function Trust({ cause, event, session, callerName, onTrust }: NextStepProps & { event: AuditEvent }): VNode {
  const [isAsking, setAsking] = useState(false);
  const hosts = hostsOf(event);
  const [named, secret] = [visible(hosts.join(", ")), visible(event.name ?? event.rule ?? "")];
  if (cause.isTrusted)
    return (
      <p class="step">
        <Badge tone="good">trusted</Badge> The agent can try again.
      </p>
    );
  if (!session.mayTrust) return <p class="step">Only whoever runs this gateway can trust a host.</p>;
  return (
    <div class="trust">
      <button type="button" onClick={() => setAsking(true)}>
        Trust {named}
      </button>
      {isAsking && (
        <Confirmation
          question={`Trust ${named} with ${secret}?`}
          label="Trust"
          path="trust/grant"
          body={{ hosts, placeholders: cause.placeholders }}
          onClose={(isDone) => {
            setAsking(false);
            if (isDone) onTrust();
          }}
        >
          <p class="mono">{event.placeholder}</p>
          <p class="step">
            From now on, calls {session.isShared && `by ${callerName} `}may send this one value there, and to any
            subdomain. You can take that back under Coverage.
          </p>
        </Confirmation>
      )}
    </div>
  );
}

export function NextStep(props: NextStepProps): VNode {
  const { cause, explanation, session } = props;
  const { event, found } = cause;
  return (
    <>
      <p class="step">{visible(explanation.step)}</p>
      {event?.type === "exposed" && <Trail event={event} found={found} />}
      {explanation.setting && <SettingStep setting={explanation.setting} session={session} />}
      {event && explanation.offersTrust && <Trust {...props} event={event} />}
    </>
  );
}
