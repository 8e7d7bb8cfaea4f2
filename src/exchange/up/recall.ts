// Reads a request, finds its conversation, and catches up with the store. Nothing is read from the store after this.

import { logNames, type ReplyRecord, replyLogName } from "../../core/conversation.js";
import { Pins } from "../../core/pins.js";
import { runPaced } from "../../steps.js";
import type { JsonNode } from "../../wire/json/node.js";
import type { Engine } from "../engine.js";
import type { Conversation } from "../memory.js";
import type { Report } from "../record/report.js";
import type { Request } from "../turn.js";
import { type Document, documentsOf } from "./documents.js";
import { Opening } from "./opening.js";
import { entriesOf, type Outline, outline, Shortcut } from "./outline.js";

/** A request as it was read, and what the store knows of its conversation. */
export interface Recalled {
  documents: Document[];
  /** For a request in a dialect. */
  api?: { root: JsonNode; body: JsonNode; outline: Outline };
  conversation: Conversation | undefined;
  previous: ReplyRecord | undefined;
  pins: Pins;
  logs: readonly string[];
  opening: string | undefined;
}

export async function recall({ memory }: Engine, request: Request, report: Report): Promise<Recalled> {
  const { account, dialect, upstream } = request;
  const { digests } = account;
  let opening = new Opening(dialect);
  let digest: string | undefined;
  const openingDigest = (): string | undefined => {
    digest ??= opening.userText === undefined ? undefined : digests.of(opening.userText);
    return digest;
  };
  const ownLogs = (): string[] => logNames(digests, upstream, openingDigest() ?? "", opening.gist);
  let shortcutLogs: string[] | undefined;
  const shortcut = new Shortcut(dialect, opening, () => {
    shortcutLogs = ownLogs();
    return memory.memo(shortcutLogs);
  });
  const isApi = dialect.history !== undefined;
  const documents = await runPaced(documentsOf(request.body, request.contentType, isApi, shortcut.skip));

  const root = isApi && documents.length === 1 && documents[0]?.root?.kind === "object" ? documents[0].root : undefined;
  const wrapped = root && dialect.unwrap?.(root);
  const body = wrapped?.kind === "object" && !root?.get(dialect.history as string) ? wrapped : root;
  if (body !== root) opening = new Opening(dialect);
  if (body) opening.read(entriesOf(dialect, body));

  const previousId = body ? dialect.continues?.(body) : dialect.replyInPath?.exec(request.path)?.[1];
  const named = previousId
    ? await report.timeStore(() => memory.reply(account, replyLogName(digests, upstream, previousId)))
    : undefined;
  const previous = named ?? request.follows;
  const candidates = previous?.logs.length
    ? previous.logs
    : previous?.opening !== undefined
      ? logNames(digests, upstream, previous.opening, opening.gist)
      : (shortcutLogs ?? ownLogs());
  const conversation = await report.timeStore(() => memory.open(account, candidates));
  const logs = previous?.logs.length || !conversation ? candidates : [conversation.log.name];
  const pins = conversation?.pins ?? new Pins();
  if (!conversation && previous?.waiting) pins.apply(previous.waiting, 0);

  const recalled: Recalled = {
    documents,
    api: undefined,
    conversation,
    previous,
    pins,
    logs,
    opening: previous?.opening ?? openingDigest(),
  };
  if (!root || !body) return recalled;
  const memo = shortcut.memo ?? memory.memo(logs);
  const turn = previous ? previous.turn - (previous.empty ? 1 : 0) : 0;
  const hides = request.mode !== "off";
  recalled.api = { root, body, outline: await runPaced(outline({ dialect, root, body, pins, hides, memo, turn })) };
  return recalled;
}
