// Writes a reply for a Gemini client. A call goes out in one piece, once it is whole.
import type * as Google from "@google/genai";
import { type Built, Source, type Wire } from "../../../convert/json.js";
import { SHOWN_MARK } from "../../../convert/marks.js";
import { jsonText } from "../../../convert/output.js";
import type { Block, BlockEvent, Ending, Problem } from "../../../convert/reply.js";
import type { Request } from "../../../convert/request.js";
import type { StreamWriter } from "../../../convert/sides.js";
import { newId } from "../../../convert/writing.js";
import { googleError } from "../errors.js";
import { FOREIGN_SIGNATURE } from "./members.js";

type Response = Built<
  Pick<Google.GenerateContentResponse, "candidates" | "usageMetadata" | "modelVersion" | "responseId">
>;

const FINISH_REASONS = { end: "STOP", length: "MAX_TOKENS", blocked: "SAFETY" } as const;

/** The stand-in signature lets the conversation move on to Gemini itself. */
function partOf(block: Block, text: string): Wire<Google.Part> {
  if (block.kind !== "call") return block.kind === "text" ? { text } : { text: SHOWN_MARK + text, thought: true };
  return {
    functionCall: { id: block.id, name: block.name, args: new Source(text) },
    thoughtSignature: FOREIGN_SIGNATURE,
  };
}

const headOf = ({ model }: Request): Response => ({ modelVersion: model, responseId: newId("") });

function ended(parts: Wire<Google.Part>[], { reason, usage }: Ending): Response {
  const { input, cacheRead, output } = usage;
  const reasoning = Math.min(usage.reasoning, output);
  return {
    candidates: [
      {
        content: { role: "model", parts: parts.length > 0 ? parts : [{ text: "" }] },
        finishReason: FINISH_REASONS[reason],
        index: 0,
      },
    ],
    usageMetadata: {
      promptTokenCount: input,
      cachedContentTokenCount: cacheRead,
      candidatesTokenCount: output - reasoning,
      thoughtsTokenCount: reasoning,
      totalTokenCount: input + output,
    },
  };
}

export function writeWhole(request: Request, ending: Ending): object {
  return {
    ...ended(
      ending.blocks.map((block) => partOf(block, block.text)),
      ending,
    ),
    ...headOf(request),
  };
}

export function writeStream(request: Request): StreamWriter {
  const head = headOf(request);
  const isArray = request.variant === "array";
  let lead = "[";
  function chunk(response: Response): string {
    // A line break in JSON is only ever white space, and would end the event's line.
    const json = jsonText({ ...response, ...head }).replace(/[\r\n]/g, " ");
    const text = isArray ? lead + json : `data: ${json}\n\n`;
    lead = ",\n";
    return text;
  }
  const partChunk = (block: Block, text: string): string =>
    chunk({ candidates: [{ content: { role: "model", parts: [partOf(block, text)] }, index: 0 }] });

  function write(step: BlockEvent): string {
    if (step.type === "keepalive") return chunk({});
    if (step.type === "end") return chunk(ended([], step.ending)) + (isArray ? "]" : "");
    if (step.type === "add") return step.block.kind === "call" ? "" : partChunk(step.block, step.text);
    return step.type === "close" && step.block.kind === "call" && !step.block.isCut
      ? partChunk(step.block, step.block.text)
      : "";
  }
  // Gemini CLI ignores an error that comes as an event, so there is no `fail`.
  return { contentType: isArray ? "application/json" : "text/event-stream", write };
}

export function writeError({ kind, status, message, retrySeconds }: Problem): { status: number; body: object } {
  const said =
    kind === "overflow" ? `The input token count exceeds the maximum number of tokens allowed. ${message}` : message;
  const details = retrySeconds
    ? [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: `${retrySeconds}s` }]
    : undefined;
  return { status, body: { error: { ...googleError({ status, message: said }).error, details } } };
}
