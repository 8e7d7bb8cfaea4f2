// Talks to the dashboard's routes.
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { credential } from "./credential.js";

/** A gateway that is frozen keeps its connections open, so only time tells. */
const PATIENCE_MS = 8000;

export class ApiError extends Error {
  readonly status: number;
  /** Whether this server accepts a coatcheck key in place of its token. */
  readonly takesKey: boolean;

  constructor(status: number, message: string, takesKey = false) {
    super(message.replace(/^coatcheck: (.)/, (_, first: string) => first.toUpperCase()));
    this.status = status;
    this.takesKey = takesKey;
  }
}

/** With a body, it posts. */
export async function ask<T>(path: string, body?: unknown): Promise<T> {
  const response = await fetch(`api/${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: { authorization: `Bearer ${credential()}` },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (!response || !answer) throw new ApiError(0, "coatcheck does not answer. Check that it is still running.");
  if (response.ok) return answer as T;
  // A key may be revoked while the page is open.
  if (response.status === 401 && path !== "session") dispatchEvent(new Event("refused"));
  throw new ApiError(response.status, answer.message, answer.takesKey);
}

export interface Answer<T> {
  /** The last answer stays while the next one is awaited, and when it fails. */
  data?: T;
  error?: ApiError;
  reload(): void;
}

/** Asks now, and again every `everyMs` while the tab can be seen. */
export function useAnswer<T>(path: string, everyMs?: number, body?: unknown): Answer<T> {
  const question = JSON.stringify([path, body]);
  const [state, setState] = useState<Omit<Answer<T>, "reload">>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    async function load(isFirst: boolean): Promise<void> {
      let isLoading = false;
      try {
        if (isFirst || !document.hidden) {
          const data = await ask<T & { isLoading?: boolean }>(path, body);
          isLoading = data.isLoading === true;
          if (isCurrent) setState({ data });
        }
      } catch (error) {
        if (isCurrent) setState(({ data }) => ({ data, error: error as ApiError }));
      }
      if (isCurrent && everyMs) timer = window.setTimeout(() => load(false), isLoading ? 300 : everyMs);
    }
    void load(true);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [question, everyMs, round]);
  return { ...state, reload: () => setRound((last) => last + 1) };
}

export function useEvent(name: string, listener: () => void): void {
  // A plain effect waits for the next frame, and an event before that would be missed.
  useLayoutEffect(() => {
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, []);
}

/** `value`, once it has stopped changing. */
export function useSettled<T>(value: T, ms = 150): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}
