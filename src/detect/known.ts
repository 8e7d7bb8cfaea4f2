export { shouldRemember as canBeKnown } from "./known/remember.js";
export { createKnownValues } from "./known/values.js";
