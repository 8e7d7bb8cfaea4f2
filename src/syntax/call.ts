// A tool call, as landing and the wall are given it.

export interface Call {
  /** The tool's name as the client knows it, or "" for an object that nobody has classified. */
  name: string;
  input: string;
  /** JSON arguments, perhaps cut off; free text, such as a command or a patch; or JavaScript that calls `tools.*`. */
  form: "json" | "text" | "script";
}
