// Where the user is: `#/requests/ID?agent=…`. It is in the fragment, so links and the back button work.
// Only a typed filter is not, since someone may paste a secret to look for it. That is kept with the history's entry.
import { useEffect, useState } from "preact/hooks";
import type { Session } from "../../src/server/dashboard/api.js";
import { setToken } from "./credential.js";

export interface Place {
  view: string;
  id: string;
  parameters: Record<string, string | undefined>;
  filter: string;
}

export interface ViewProps {
  place: Place;
  session: Session;
}

export function queryOf(parameters: Place["parameters"]): string {
  const given = Object.entries(parameters).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

export const linkTo = ({ view, id, parameters }: Omit<Place, "filter">): string =>
  `#/${view}${id && `/${id}`}${queryOf(parameters)}`;

/** A link with a token leads to wherever this tab was trying to be. A link within a view keeps its filter. */
function currentPlace(last?: Place): Place {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (token) {
    history.replaceState(null, "", last ? linkTo(last) : "#/");
    setToken(token);
  }
  const [path = "", query] = location.hash.split("?");
  const [, view = "", id = ""] = path.split("/");
  const parameters: Place["parameters"] = Object.fromEntries(new URLSearchParams(query));
  const filter: string = history.state?.filter ?? parameters.q ?? (last?.view === view ? last.filter : "");
  if (!history.state) history.replaceState({ filter }, "");
  return { view, id: /^\w+$/.test(id) ? id : "", parameters, filter };
}

/** Changes what a list shows, from its first page and without a new entry in the history. */
export function refine(place: Place, changes: Place["parameters"], filter = place.filter): void {
  const parameters = { ...place.parameters, before: undefined, page: undefined, ...changes };
  history.replaceState({ filter }, "", linkTo({ ...place, parameters }));
  dispatchEvent(new Event("popstate"));
}

export const setFilter = (place: Place, filter: string): void => refine(place, { q: undefined }, filter);

export const turnPage = (place: Place, changes: Place["parameters"]): void =>
  location.assign(linkTo({ ...place, parameters: { ...place.parameters, ...changes } }));

export function usePlace(): Place {
  const [place, setPlace] = useState(() => currentPlace());
  useEffect(() => {
    let last = place;
    function follow(): void {
      last = currentPlace(last);
      setPlace(last);
    }
    addEventListener("popstate", follow);
    follow();
    return () => removeEventListener("popstate", follow);
  }, []);
  return place;
}
