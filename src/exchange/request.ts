// The way up, and the only place that orders its steps:
// read spans → recall pins → scan new text → name tools → save values and pins → splice.
import type { Mode } from "../config/schema.js";
import type { Dialect } from "../dialects/dialect.js";
import { CoatcheckError } from "../errors.js";
import { Plugins } from "../guard/plugins.js";
import { type Edit, setString, shifted, splice } from "../json/edits.js";
import type { JsonNode } from "../json/node.js";
import { JsonError } from "../json/reader.js";
import { logNames, type ReplyRecord, replyLogName } from "../replay/conversation.js";
import { joined, NOTICE_KEY, PinLookup, type PinRecord, Pins, PREAMBLE } from "../replay/pins.js";
import { Hider } from "../secrets/hider.js";
import { type Issued, type LedgerRecord, recordsOf } from "../secrets/ledger.js";
import { runPaced, SLICE, type Steps } from "../steps.js";
import { createMender, type Mender, strictEdits } from "../tools/mend.js";
import { createNameTable, type NameTable } from "../tools/names.js";
import { type Document, documentsOf, refusalOf } from "./documents.js";
import type { Engine } from "./engine.js";
import { hide } from "./hiding.js";
import { type Account, type Conversation, NOBODY, VALUES_LOG } from "./memory.js";
import { editsOf, offeredIn, recallSpellings } from "./naming.js";
import { entriesOf, Opening, type Outline, outline, Shortcut, tag } from "./outline.js";
import type { Policy } from "./policy.js";
import type { Report } from "./report.js";
import { type Origin, Texts } from "./texts.js";
import { pinWrites, type Thread, type Write } from "./thread.js";

const NOTICE =
  "Some values in this conversation have been replaced by stand-ins that start with CCK; copy them exactly, and the real values will be put back.";

export interface Request {
  account: Account;
  dialect: Dialect;
  /** The upstream's base URL. A conversation belongs to one. */
  upstream: string;
  /** `off`: this upstream may see secrets. */
  mode: Mode | "off";
  /** Without its query. */
  path: string;
  contentType: string;
  /** Decompressed. */
  body: Buffer;
  /** The body is plain text, whatever it looks like. */
  isText?: boolean;
}

/** A request that is ready to go up, and everything that its reply needs. */
export interface Turn {
  policy: Policy;
  dialect: Dialect;
  hides: boolean;
  path: string;
  body: Buffer;
  thread: Thread;
  table: NameTable;
  /** The client's name for the model, if the provider got another. */
  clientModel: string | undefined;
  mender: Mender | undefined;
  plugins: Plugins;
  hider: Hider;
  report: Report;
}

/** A request as it was read, and what the store knows of its conversation. */
interface Recalled {
  documents: Document[];
  /** For a request in a dialect. */
  api?: { root: JsonNode; body: JsonNode; outline: Outline };
  conversation: Conversation | undefined;
  previous: ReplyRecord | undefined;
  pins: Pins;
  logs: readonly string[];
  opening: string | undefined;
}

async function recall({ memory }: Engine, request: Request, report: Report): Promise<Recalled> {
  const { account, dialect, upstream } = request;
  const { digests } = account;
  let opening = new Opening(dialect);
  const openingDigest = (): string | undefined =>
    opening.userText === undefined ? undefined : digests.of(opening.userText);
  const ownLogs = (): string[] => logNames(digests, upstream, openingDigest() ?? "", opening.gist);
  const shortcut = new Shortcut(dialect, opening, () => memory.memo(ownLogs()));
  const isApi = dialect.history !== undefined;
  const documents: Document[] = request.isText
    ? [{ start: 0, end: request.body.length }]
    : await runPaced(documentsOf(request.body, request.contentType, isApi, shortcut.skip));

  const root = isApi && documents.length === 1 && documents[0]?.root?.kind === "object" ? documents[0].root : undefined;
  const wrapped = root && dialect.unwrap?.(root);
  const body = wrapped?.kind === "object" && !root?.get(dialect.history as string) ? wrapped : root;
  if (body !== root) opening = new Opening(dialect);
  if (body) opening.read(entriesOf(dialect, body));

  const previousId = body ? dialect.continues?.(body) : dialect.replyInPath?.exec(request.path)?.[1];
  const previous = previousId
    ? await report.timeStore(() => memory.reply(account, replyLogName(digests, upstream, previousId)))
    : undefined;
  const candidates = previous?.logs.length
    ? previous.logs
    : logNames(digests, upstream, previous?.opening ?? openingDigest() ?? "", opening.gist);
  const conversation = await report.timeStore(() => memory.open(account, candidates));
  const logs = previous?.logs.length || !conversation ? candidates : [conversation.log.name];
  const pins = conversation?.pins ?? new Pins();
  if (!conversation && previous?.waiting) pins.apply(previous.waiting, 0);

  const recalled = { documents, conversation, previous, pins, logs, opening: previous?.opening ?? openingDigest() };
  if (!root || !body) return recalled;
  const memo = shortcut.memo ?? memory.memo(logs);
  const turn = previous ? previous.turn - (previous.empty ? 1 : 0) : 0;
  return {
    ...recalled,
    api: {
      root,
      body,
      outline: await runPaced(outline({ dialect, root, body, pins, hides: request.mode !== "off", memo, turn })),
    },
  };
}

/** Collects the texts of every section or document. Returns the step that turns their edits into edits of the body. */
function* collect(texts: Texts, { api, documents }: Recalled, { body, dialect }: Request): Steps<() => Steps<Edit[]>> {
  const composers: (() => Steps<Edit[]>)[] = [];
  for (const { section, node, label } of api?.outline.fresh ?? []) {
    const before = texts.pinned + texts.fresh.length;
    const slots = yield* texts.collect(node, {
      label,
      root: node,
      turn: section.turn,
      fromModel: section.speaker === "model",
      isPinned: true,
    });
    section.texts = texts.pinned + texts.fresh.length - before;
    if (slots.length > 0)
      composers.push(function* () {
        section.edits = shifted(yield* texts.compose(slots), -section.start);
        return [];
      });
    yield;
  }
  for (const document of api ? [] : documents) {
    const { root } = document;
    const origin: Origin = { label: "", root, turn: PREAMBLE, fromModel: false, isPinned: false };
    if (root) tag(dialect.body, root);
    const slots = root ? yield* texts.collect(root, origin) : [];
    const plain = root ? undefined : texts.plain(body, document, origin);
    composers.push(function* () {
      return plain?.() ?? (yield* texts.compose(slots));
    });
    yield;
  }
  return function* () {
    const edits: Edit[] = [];
    for (const compose of composers) for (const edit of yield* compose()) edits.push(edit);
    return edits;
  };
}

/** Maps the model's name, in the body or in the path. */
function mapModel(
  models: Record<string, string>,
  { dialect, path }: Request,
  root: JsonNode | undefined,
  edits: Edit[],
): { path: string; model?: string; isMapped: boolean } {
  const node = root?.get("model");
  const [start = 0, end = 0] = dialect.modelInPath?.exec(path)?.indices?.[1] ?? [];
  const inPath = path
    .slice(start, end)
    .replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  const wireOf = (name: string | undefined): string | undefined =>
    name && Object.hasOwn(models, name) ? models[name] : undefined;
  const [forBody, forPath] = [wireOf(node?.text), wireOf(inPath)];
  if (node && forBody && !edits.some((edit) => edit.start < node.end && edit.end > node.start))
    edits.push(setString(node, forBody));
  const mapped = forPath ? path.slice(0, start) + encodeURIComponent(forPath) + path.slice(end) : path;
  return {
    path: mapped,
    model: forPath ? inPath : (node?.text ?? (inPath || undefined)),
    isMapped: Boolean(forBody ?? forPath),
  };
}

/** Law 3 keeps what was sent as it was, so a value that is recognised late may stand in it. */
function* findExposed(wire: Buffer, hider: Hider, report: Report): Steps<Issued[]> {
  const exposed = new Set<Issued>();
  for (let at = 0; at < wire.length; at += SLICE) {
    for (const issued of yield* hider.exposedIn(wire.toString("utf8", at, at + SLICE + SLICE / 32)))
      if (!issued.exposed) exposed.add(issued);
    yield;
  }
  const advice =
    "It went to the provider in the clear before it was recognised, and stays in that conversation's past. Rotate it.";
  for (const issued of exposed) report.noteValue("exposed", issued, "", () => ({ advice }));
  return [...exposed];
}

async function save(
  engine: Engine,
  { account }: Request,
  values: Iterable<Issued>,
  exposed: readonly Issued[],
  pins: Write[],
  report: Report,
): Promise<void> {
  if (account.caller === NOBODY) return;
  const unsaved = [...new Set([...values, ...exposed, ...account.ledger.lost])].filter(({ saved }) => !saved);
  const limit = engine.policy.config.limits.valuesPerCaller;
  if (unsaved.length > 0 && account.ledger.size > limit) {
    account.ledger.apply({ forgotten: unsaved.map(({ placeholder }) => placeholder) });
    throw new CoatcheckError(
      "busy",
      `this caller would have more than ${limit} stored values. Forget some with coatcheck secrets forget, or raise limits.valuesPerCaller.`,
    );
  }
  const records = [...recordsOf(unsaved)];
  if (exposed.length > 0)
    records.push(JSON.stringify({ exposed: exposed.map(({ placeholder }) => placeholder) } satisfies LedgerRecord));
  const writes = [...records.map((record) => ({ ...VALUES_LOG, record })), ...pins];
  if (writes.length > 0) await report.timeStore(() => engine.store.append(account.caller, writes));
  for (const issued of unsaved) issued.saved = true;
  for (const issued of exposed) issued.exposed = true;
  account.ledger.lost.clear();
}

export async function prepare(engine: Engine, request: Request, report: Report): Promise<Turn> {
  try {
    return await rewrite(engine, engine.policy, request, report);
  } catch (error) {
    throw error instanceof JsonError ? refusalOf(error) : error;
  }
}

async function rewrite(engine: Engine, policy: Policy, request: Request, report: Report): Promise<Turn> {
  const { config, rules } = policy;
  const { account, dialect, mode } = request;
  const { ledger, digests } = account;
  const recalled = await recall(engine, request, report);
  const { api, pins, conversation, previous, logs } = recalled;
  const hider = new Hider(rules, ledger, pins.short);
  report.mask = (text) => hider.mask(text);
  const plugins = new Plugins(policy.plugins, {
    valueOf: (placeholder) => ledger.get(placeholder)?.value,
    mask: report.mask,
  });

  const texts = new Texts(rules.detector, digests, new PinLookup(pins));
  let edits: Edit[] = [];
  let used = new Set<Issued>();
  if (mode !== "off") {
    const compose = await runPaced(collect(texts, recalled, request));
    const hiding = await hide(texts.fresh, hider, plugins, mode, report);
    used = hiding.used;
    if (hiding.refusal) {
      await save(engine, request, used, [], [], report);
      throw hiding.refusal;
    }
    edits = await runPaced(compose());
  }
  const record: PinRecord = {
    sent: texts.pins(),
    short: hider.foundShort.size > 0 ? [...hider.foundShort] : undefined,
  };

  const sections = api ? [...api.outline.members, ...api.outline.entries] : [];
  const lookups = { call: new PinLookup(pins), result: new PinLookup(pins) };
  if (pins.known) for (const { section } of api?.outline.fresh ?? []) recallSpellings(section, digests, lookups);
  const table = createNameTable(offeredIn(sections, previous?.tools ?? []), dialect.nameRule, config.tools.namespace);
  for (const section of sections) editsOf(section, table, edits);
  for (const { name, group } of table.offered) {
    const wire = table.wireName(name, group);
    if (wire !== name) report.note("renamed", name, () => ({ from: report.safe(name), to: report.safe(wire) }));
  }

  const { path, model, isMapped } = mapModel(config.models, request, api?.root ?? recalled.documents[0]?.root, edits);
  const isChat = api !== undefined && dialect.name === "chat";
  if (isChat && config.tools.strict) for (const edit of strictEdits(api.root, edits)) edits.push(edit);
  // A conversation keeps the system text that it began with, whatever the setting is now.
  const wantsNotice =
    mode !== "off" && (pins.known ? pins.sent.has(NOTICE_KEY) : config.secrets.notice && mode === "hide");
  const notice = api && wantsNotice ? dialect.notice?.(api.body, NOTICE) : undefined;
  if (notice) edits.push(notice);
  if (notice && !pins.known) record.sent = { ...record.sent, [NOTICE_KEY]: [[]] };
  const body = splice(request.body, edits);

  const scanned = texts.fresh.length;
  report.row.model = model;
  report.row.texts = {
    scanned,
    pinned: Math.max(0, sections.reduce((sum, section) => sum + section.texts, 0) - scanned),
  };
  const learned = ledger.learned;
  const isSearched = conversation?.searched?.ledger.deref() === ledger && conversation.searched.learned === learned;
  const exposed =
    pins.known && !isSearched && (mode === "hide" || mode === "block")
      ? await runPaced(findExposed(body, hider, report))
      : [];
  const hasPins = record.sent !== undefined || record.short !== undefined;
  await save(engine, request, used, exposed, api && hasPins ? pinWrites(logs, record) : [], report);

  if (conversation && api && !previous) {
    engine.memory.remember(conversation, {
      bytes: request.body,
      pins,
      hides: mode !== "off",
      entries: api.outline.entries,
      members: api.outline.members,
    });
    if (!isSearched) conversation.searched = { ledger: new WeakRef(ledger), learned };
  }
  const thread: Thread = {
    account,
    upstream: request.upstream,
    logs,
    isKnown: pins.known,
    opening: recalled.opening,
    waiting: logs.length > 0 ? undefined : joined(previous?.waiting, record),
    replyTurn: api?.outline.replyTurn ?? previous?.turn ?? 1,
    isStateful: api ? (dialect.isStateful?.(api.body) ?? false) : previous !== undefined,
    tools: table.offered,
  };
  const mender = isChat ? createMender(config.tools, api.root, table) : undefined;
  return {
    policy,
    dialect,
    hides: mode !== "off",
    path,
    body,
    thread,
    table,
    clientModel: isMapped ? model : undefined,
    mender,
    plugins,
    hider,
    report,
  };
}
