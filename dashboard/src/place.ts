// Where the user is: `#/requests/ID?q=…`. It is all in the fragment, so links and the back button work.
import { useEffect, useState } from "preact/hooks";
import type { Session } from "../../src/server/dashboard/api.js";
import { takeTokenFromLink } from "./client.js";

export interface Place {
  view: string;
  id: string;
  parameters: Record<string, string | undefined>;
}

export interface ViewProps {
  place: Place;
  session: Session;
}

function currentPlace(): Place {
  takeTokenFromLink();
  const [path = "", query] = location.hash.split("?");
  const [, view = "", id = ""] = path.split("/");
  return { view, id: /^\w+$/.test(id) ? id : "", parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export function queryOf(parameters: Place["parameters"]): string {
  const given = Object.entries(parameters).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

export const linkTo = ({ view, id, parameters }: Place): string => `#/${view}${id && `/${id}`}${queryOf(parameters)}`;

/** Changes parameters without a new entry in the history. */
export function refine(place: Place, changes: Place["parameters"]): void {
  location.replace(linkTo({ ...place, parameters: { ...place.parameters, ...changes } }));
}

/** What is typed stays out of the address, since someone may paste a secret to look for it. */
export function useFilter({ parameters: { q } }: Place): [string, (text: string) => void] {
  const [text, setText] = useState(q ?? "");
  useEffect(() => setText(q ?? ""), [q]);
  return [text, setText];
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useEffect(() => {
    const follow = (): void => setPlace(currentPlace());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return place;
}
