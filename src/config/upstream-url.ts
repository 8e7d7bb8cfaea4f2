// What may be an upstream's address, wherever it is given.

/** Undefined unless it is an http or https URL with no user, password, query or fragment. */
export function parseUpstreamUrl(text: string): URL | undefined {
  if (!URL.canParse(text) || /[?#]/.test(text)) return undefined;
  const url = new URL(text);
  return /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}
