// Talks to the dashboard's routes. The token or key lives in this tab's session storage, and never in its history.
import { useEffect, useState } from "preact/hooks";

const CREDENTIAL = "coatcheck credential";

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

export const hasCredential = (): boolean => Boolean(sessionStorage.getItem(CREDENTIAL));

export function setCredential(credential: string): void {
  sessionStorage.setItem(CREDENTIAL, encodeURIComponent(credential.trim()));
  dispatchEvent(new Event("credential"));
}

export function takeTokenFromLink(): void {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!token) return;
  history.replaceState(null, "", "#/");
  setCredential(token);
}

/** With a body, it posts. */
export async function ask<T>(path: string, body?: unknown): Promise<T> {
  const response = await fetch(`api/${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: { authorization: `Bearer ${sessionStorage.getItem(CREDENTIAL) ?? ""}` },
    body: JSON.stringify(body),
  }).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (!response || !answer) throw new ApiError(0, "coatcheck does not answer. Check that it is still running.");
  if (response.ok) return answer as T;
  // A key may be revoked while the page is open.
  if (response.status === 401 && path !== "session") dispatchEvent(new Event("credential"));
  throw new ApiError(response.status, answer.message, answer.takesKey);
}

export interface Answer<T> {
  /** The last answer stays while the next one is awaited, and when it fails. */
  data?: T;
  error?: ApiError;
  reload(): void;
}

/** Asks now, and again every `everyMs` while the tab can be seen. */
export function useAnswer<T>(path: string, everyMs?: number): Answer<T> {
  const [state, setState] = useState<Omit<Answer<T>, "reload">>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    async function load(isFirst: boolean): Promise<void> {
      let isLoading = false;
      try {
        if (isFirst || !document.hidden) {
          const data = await ask<T & { isLoading?: boolean }>(path);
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
  }, [path, everyMs, round]);
  return { ...state, reload: () => setRound((last) => last + 1) };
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
