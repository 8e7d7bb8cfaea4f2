// A change to the configuration, as a snippet that fits the file as it is now.
import type { VNode } from "preact";
import type { Placement, Session, Setting } from "../../src/server/dashboard/api.js";
import { useAnswer } from "./client.js";
import { visible } from "./format.js";
import { Snippet, Trouble } from "./parts.js";

/** The file may be edited while the page is open. */
const REFRESH_MS = 2000;

function instructionOf({ how, line, key }: Placement): string {
  if (how === "end") return "add this at the end";
  if (how === "below") return `add this below "${key}:" on line ${line}, indented as it is here`;
  if (how === "replace") return `change the value of "${key}" on line ${line} to this`;
  return `add this just inside the opening bracket ${key && `of "${key}" `}on line ${line}`;
}

export function SettingStep({ setting, session }: { setting: Setting; session: Session }): VNode {
  const { data, error } = useAnswer<Placement>("setting", REFRESH_MS, setting);
  if (!data || error) return <Trouble error={error} />;
  return (
    <div class="setting">
      <p class="step">
        {session.isAdmin ? (
          <>
            In <code>{visible(data.file)}</code>, {instructionOf(data)}:
          </>
        ) : (
          "Ask whoever runs this gateway to merge this into its configuration:"
        )}
      </p>
      <Snippet text={data.text} />
    </div>
  );
}
