import { jsonFrame } from "../common.js";
import type { Dialect } from "../dialect.js";
import { googleError } from "./errors.js";
import { reader } from "./events.js";
import { geminiRequest } from "./places.js";

export const gemini: Dialect = {
  ...geminiRequest,
  request: geminiRequest,
  name: "gemini",
  provider: "gemini",
  path: /:(?:generateContent|streamGenerateContent|countTokens|computeTokens)$|\/cachedContents$/,
  reader,
  // `thought` comes after `text`, so no text is known to be prose until its part is complete.
  isProse: () => false,
  errorBody: googleError,
  errorEvents: (failure) => [jsonFrame(undefined, googleError(failure))],
  endsWithBareError: true,
};
