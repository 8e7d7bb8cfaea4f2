// `coatcheck scan`: tries the rules on files, as if they were the texts of one request. It needs no store, and prints
// no secret that it found. The exit status is 0 for none, 1 for some, and 2 if a file could not be read.
import { randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { causeOf, printable } from "../config/file.js";
import { homeFolder } from "../config/home.js";
import { loadConfig } from "../config/load.js";
import { decodeText, garbledLine } from "../config/text.js";
import { Hider, type Hit, LITERAL, type Passage } from "../core/hider.js";
import { createDetector } from "../detect/detector.js";
import type { Judged } from "../detect/find/offer.js";
import { scoreOf, THRESHOLD } from "../detect/judge/judge.js";
import type { Finding, Span } from "../detect/types.js";
import { createLedger } from "../exchange/memory.js";
import { createPolicy } from "../exchange/policy.js";
import { runNow } from "../steps.js";
import { spliceText } from "../wire/json/edits.js";

const STANDARD_INPUT = "-";

interface Sample extends Passage {
  text: string;
  file: string;
}

interface Row {
  file: string;
  /** Both count from 1; columns and lengths count characters. */
  line: number;
  column: number;
  length: number;
  rule: string;
  category: string;
  name: string | undefined;
}

export async function scan(
  files: string[],
  options: { config?: string; json?: boolean; findings?: boolean; explain?: boolean },
): Promise<number> {
  const home = homeFolder();
  const config = await loadConfig({ file: options.config, home });
  const { rules } = await createPolicy({ ...config, plugins: [] }, { home, env: process.env });
  const hider = new Hider(rules, createLedger(randomBytes(32)));

  const names = files.length > 0 ? files : [STANDARD_INPUT];
  const samples: Sample[] = [];
  for (const file of names) {
    const text = await read(file, config.limits.requestBytes);
    if (text !== undefined) samples.push({ file, text, fromModel: false });
  }
  const results = runNow(hider.scan(samples)).map((hits, i) => ({ sample: samples[i] as Sample, hits }));
  const rows = results.flatMap(({ sample, hits }) => rowsOf(sample, findingsOf(hits)));

  if (options.explain) {
    const detector = await createDetector(config.secrets);
    for (const { sample, hits } of results)
      await print(explanationOf(sample, hits, detector.explain(sample.text, { file: sample.file })));
  } else if (options.json) await print(`${printable(JSON.stringify(rows))}\n`);
  else if (options.findings) await print(rows.map(lineOf).join(""));
  else for (const { sample, hits } of results) await print(textOf(sample, hits, names.length > 1));
  const garbled = samples.filter(warnIfGarbled);
  return samples.length < names.length || garbled.length > 0 ? 2 : Number(rows.length > 0);
}

/** The file's text. If there is none, it says why. */
async function read(file: string, limit: number): Promise<string | undefined> {
  if (file === STANDARD_INPUT && process.stdin.isTTY)
    process.stderr.write("Type or paste a sample, then press Ctrl-D.\n");
  const chunks: Buffer[] = [];
  let size = 0;
  let cause = "it is larger than limits.requestBytes. Scan it in parts";
  try {
    for await (const chunk of file === STANDARD_INPUT ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      if (size > limit) break;
      chunks.push(chunk);
    }
    if (size <= limit) return decodeText(Buffer.concat(chunks));
  } catch (error) {
    cause = `${causeOf(error)}. Name files that can be read, or - for standard input`;
  }
  process.stderr.write(`coatcheck: cannot scan ${printable(file)}: ${cause}.\n`);
  return undefined;
}

/** What is in another encoding than the rest of its file may be read as other characters, so "no secret" would be a guess. */
function warnIfGarbled({ file, text }: Sample): boolean {
  const line = garbledLine(text);
  if (line === undefined) return false;
  const cause = "is not text in one encoding, so a secret there may be missed. Save the file as UTF-8";
  process.stderr.write(`coatcheck: ${printable(file)}:${line} ${cause}.\n`);
  return true;
}

const findingsOf = (hits: Hit[]): Finding[] =>
  hits.map(({ start, end, issued }) => ({ ...issued.traits, start, end })).filter(({ rule }) => rule !== LITERAL.rule);

/** `findings` are in order. */
function rowsOf({ file, text }: Sample, findings: Finding[]): Row[] {
  let [line, column, at] = [1, 1, 0];
  return findings.map(({ start, end, rule, category, name }) => {
    for (; at < start; at += (text.codePointAt(at) as number) > 0xffff ? 2 : 1) {
      const endsLine = text[at] === "\n" || (text[at] === "\r" && text[at + 1] !== "\n");
      line += Number(endsLine);
      column = endsLine ? 1 : column + 1;
    }
    return { file, line, column, length: [...text.slice(start, end)].length, rule, category, name };
  });
}

/** The evidence for each hidden value, and for each candidate that stays. Neither is printed, and nor is a name of the latter. */
function explanationOf(sample: Sample, hits: Hit[], candidates: Judged[]): string {
  const isHidden = new Uint8Array(sample.text.length);
  for (const { start, end } of hits) isHidden.fill(1, start, end);
  // Of several readings of one place, the one with the highest score counts.
  const best = new Map<number, Judged>();
  for (const it of candidates.sort((a, b) => scoreOf(a.evidence) - scoreOf(b.evidence))) best.set(it.start, it);
  const left = [...best.values()].filter(({ start, end }) => !isHidden.subarray(start, end).includes(1));
  const places = [...findingsOf(hits), ...left.map((it) => ({ ...it, name: undefined }))].sort(byStart);
  return rowsOf(sample, places)
    .map((row, index) => {
      const { start } = places[index] as Finding;
      return lineOf(row) + reasonsOf(isHidden[start] === 1, best.get(start));
    })
    .join("");
}

const byStart = (a: Span, b: Span): number => a.start - b.start;

function reasonsOf(isHidden: boolean, candidate: Judged | undefined): string {
  const evidence = candidate?.evidence ?? [];
  const score = scoreOf(evidence);
  if (isHidden && score < THRESHOLD) return "  hidden: it is a known value, or one of your settings finds it\n";
  if (!isHidden && score >= THRESHOLD) return "  left: secrets.allow or secrets.disable lets it through\n";
  const reasons = evidence.map(({ says, weight }) => `  ${`${weight > 0 ? "+" : ""}${weight}`.padStart(5)}  ${says}\n`);
  return `  ${isHidden ? "hidden" : "left"}: it scores ${score}, and a secret needs ${THRESHOLD}\n${reasons.join("")}`;
}

const lineOf = ({ file, line, column, rule, name }: Row): string =>
  `${printable(`${file}:${line}:${column}: ${rule}${name ? ` (${name})` : ""}`)}\n`;

function textOf({ file, text }: Sample, hits: Hit[], hasHeading: boolean): string {
  const hidden = spliceText(text, hits);
  // A pipe gets the text exactly; a terminal gets it with nothing that it would obey.
  const shown = process.stdout.isTTY ? hidden.replace(/[^\t\r\n]+|\r(?!\n)/g, printable) : hidden;
  return hasHeading ? `==> ${printable(file)} <==\n${shown}${shown.endsWith("\n") ? "" : "\n"}` : shown;
}

/** A reader that has seen enough, such as `head`, is no error. */
function print(text: string): Promise<void> {
  const ignoreClosedPipe = (error: NodeJS.ErrnoException): void => {
    if (error.code !== "EPIPE" && error.code !== "ERR_STREAM_DESTROYED") throw error;
  };
  if (process.stdout.listenerCount("error") === 0) process.stdout.on("error", ignoreClosedPipe);
  return new Promise((resolve) => process.stdout.write(text, () => resolve()));
}
