// The link's token, or a key. It lives in this tab's session storage, and never in its history. A token is also given
// to this address's other tabs, so that a copied link opens where it points. A key stays in the tab that it was typed in.
const TOKEN = "coatcheck token";
const KEY = "coatcheck key";
const WANTED = "";
const tabs = new BroadcastChannel(TOKEN);

export const hasToken = (): boolean => sessionStorage.getItem(TOKEN) !== null;
export const hasKey = (): boolean => Boolean(sessionStorage.getItem(KEY));
export const credential = (): string => sessionStorage.getItem(KEY) ?? sessionStorage.getItem(TOKEN) ?? "";

function keep(kind: string, text: string): void {
  sessionStorage.clear();
  sessionStorage.setItem(kind, encodeURIComponent(text.trim()));
  dispatchEvent(new Event("credential"));
}

/** With "", it signs out. */
export const setKey = (key: string): void => keep(KEY, key);

export function setToken(token: string): void {
  keep(TOKEN, token);
  tabs.postMessage(token);
}

tabs.onmessage = ({ data }: MessageEvent<string>): void => {
  if (data !== WANTED && data !== credential()) keep(TOKEN, data);
  else if (data === WANTED && hasToken()) tabs.postMessage(credential());
};
if (!credential() && !location.hash.startsWith("#token=")) tabs.postMessage(WANTED);
