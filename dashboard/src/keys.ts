// Keys that work anywhere on the page, except while the user types or answers a dialog.
import { useEffect, useRef } from "preact/hooks";

export function useKeys(actions: Record<string, () => unknown>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useEffect(() => {
    function act(event: KeyboardEvent): void {
      const action = latest.current[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      if (document.activeElement?.closest("input, textarea") || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", act);
    return () => removeEventListener("keydown", act);
  }, []);
}
