import { words } from "./common.js";

export const sourceKeys = { env: words, files: words };
