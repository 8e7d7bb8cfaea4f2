// Asks before a change, and makes it. What has been sent cannot be called back, so the gateway must first show that it
// is awake: until then Cancel really cancels, and from then on it is not offered.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, ask } from "./client.js";
import { Trouble } from "./parts.js";

const UNCERTAIN =
  "coatcheck stopped answering. The change may have been made, or may still be: look again when it is back.";

interface ConfirmationProps {
  question: string;
  label: string;
  path: string;
  body?: object;
  children: ComponentChildren;
  onClose(isDone: boolean): void;
}

export function Confirmation({ question, label, path, body = {}, children, onClose }: ConfirmationProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [stage, setStage] = useState<"asking" | "waiting" | "sent">("asking");
  const [error, setError] = useState<{ message: string }>();
  const isDone = useRef(false);
  useEffect(() => dialog.current?.showModal(), []);

  async function confirm(): Promise<void> {
    if (stage !== "asking") return;
    let isSent = false;
    setError(undefined);
    setStage("waiting");
    try {
      await ask("session");
      if (!dialog.current?.open) return;
      isSent = true;
      setStage("sent");
      await ask(path, body);
      isDone.current = true;
      dialog.current?.close();
    } catch (cause) {
      setError(isSent && (cause as ApiError).status === 0 ? { message: UNCERTAIN } : (cause as ApiError));
      setStage("asking");
    }
  }

  return (
    <dialog
      ref={dialog}
      class="card"
      aria-labelledby="question"
      aria-busy={stage !== "asking"}
      onCancel={(event) => stage === "sent" && event.preventDefault()}
      onClose={() => onClose(isDone.current)}
    >
      <h2 id="question">{question}</h2>
      {children}
      <Trouble error={error} />
      <div class="buttons">
        <button type="button" disabled={stage === "sent"} onClick={() => dialog.current?.close()}>
          Cancel
        </button>
        <button type="button" class="danger" aria-disabled={stage !== "asking"} onClick={confirm}>
          {stage === "asking" ? label : "Working…"}
        </button>
      </div>
    </dialog>
  );
}
