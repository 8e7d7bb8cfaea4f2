/** The name of a secret's variable. It is safe to show, and needs no quotes in a shell. */
export const VARIABLE_NAME = /^[A-Za-z_][\w.-]{0,127}$/;
