// Responses: what each event of a reply holds.
import type { JsonNode } from "../../wire/json/node.js";
import { jsonFrame, readSpan } from "../common.js";
import type { LaneForm, MakeDelta, ReplyReader, ReplySink } from "../dialect.js";
import { isHosted, MAX_PARALLEL_CALLS, speaker } from "./places.js";

/** By event name, without "response." and ".delta": the member that repeats the text, and the lane's further key. */
const LANES: Record<string, { done: string; form: LaneForm; field: string; key?: string }> = {
  output_text: { done: "text", form: "prose", field: "content", key: "content_index" },
  refusal: { done: "refusal", form: "prose", field: "content", key: "content_index" },
  reasoning_text: { done: "text", form: "verbatim", field: "content", key: "content_index" },
  reasoning_summary_text: { done: "text", form: "verbatim", field: "summary", key: "summary_index" },
  function_call_arguments: { done: "arguments", form: "json", field: "" },
  custom_tool_call_input: { done: "input", form: "text", field: "" },
  shell_call_command: { done: "command", form: "text", field: "command", key: "command_index" },
  apply_patch_call_operation_diff: { done: "diff", form: "text", field: "" },
  mcp_call_arguments: { done: "arguments", form: "verbatim", field: "" },
  code_interpreter_call_code: { done: "code", form: "verbatim", field: "" },
  "audio.transcript": { done: "transcript", form: "prose", field: "transcript" },
};
const LANE_EVENTS = new Map<string, (typeof LANES)[string] & { step: string }>(
  Object.entries(LANES).flatMap(([stem, lane]) =>
    ["added", "delta", "done"].map((step) => [`response.${stem}.${step}`, { ...lane, step }] as const),
  ),
);

const makeDelta: MakeDelta = (delta, sample, previous) => {
  const type = sample.textOf("type")?.replace(/\.added$/, ".delta");
  const place = sample.children.filter(({ key }) => /^(?:item_id|stream_id|\w+_index)$/.test(key));
  const members = Object.fromEntries(place.map((node) => [node.key, JSON.parse(node.source) as unknown]));
  const logprobs = sample.has("logprobs") ? [] : undefined;
  // Renumbering would break `starting_after`, so the last number is repeated.
  return jsonFrame(type, { type, sequence_number: previous.numberOf("sequence_number"), ...members, delta, logprobs });
};

export function responsesReader(out: ReplySink): ReplyReader {
  /** Parts whose deltas must not be restored, though their kind usually is. */
  const hosted = new Set<string>();
  const hostedCalls: JsonNode[] = [];
  const announced = new Set<string>();
  const finished = new Set<string>();

  function readContent(part: string, field: string, content: JsonNode | undefined): void {
    const type = content?.textOf("type");
    const form = type === "output_text" || type === "refusal" ? "prose" : "verbatim";
    out.whole(part, field, content?.get("text") ?? content?.get("refusal"), form);
    out.ignore(content?.get("logprobs"));
    out.whole(part, `${field}.annotations`, content?.get("annotations"), "prose");
    for (const note of content?.list("annotations") ?? []) readSpan(out, part, field, note, "character");
  }

  function readTools(holder: JsonNode | undefined, group?: JsonNode): void {
    for (const tool of holder?.list("tools") ?? []) {
      const type = tool.textOf("type");
      if (type === "namespace") readTools(tool, tool.get("name"));
      else if (type === "function" || type === "custom")
        out.reference(tool.get("name"), group ?? tool.get("namespace"));
    }
  }

  /** Returns false for an item that is no call of the client's. */
  function readCall(part: string, item: JsonNode, type: string): boolean {
    const id = item.textOf("call_id");
    if (type === "function_call" || type === "custom_tool_call") {
      out.call(part, { id, name: item.get("name"), group: item.get("namespace") });
      out.whole(part, "", item.get("arguments") ?? item.get("input"), type === "function_call" ? "json" : "text");
      return true;
    }
    if (!/^(?:shell|local_shell|apply_patch|computer|tool_search)_call$/.test(type) || isHosted(item)) return false;
    out.call(part, { id, builtIn: type.slice(0, -"_call".length) });
    if (type === "shell_call")
      for (const [n, command] of (item.get("action")?.list("commands") ?? []).entries())
        out.whole(part, `command${n}`, command, "text");
    else if (type === "apply_patch_call") {
      out.whole(part, "", item.get("operation")?.get("diff"), "text");
      out.whole(part, "path", item.get("operation")?.get("path"), "text");
    } else for (const key of ["action", "actions", "arguments"]) out.whole(part, key, item.get(key), "text");
    return true;
  }

  function readItem(part: string, item: JsonNode | undefined): void {
    const type = item?.textOf("type") ?? "";
    announced.add(part);
    out.identifyItem(item?.textOf("id"));
    if (!item || readCall(part, item, type)) return;
    if (isHosted(item) && hostedCalls.push(item) > MAX_PARALLEL_CALLS) hostedCalls.shift();
    if (type === "message" || type === "reasoning") {
      for (const list of ["content", "summary"])
        for (const [n, content] of item.list(list).entries())
          if (content.textOf("type") !== "input_text") readContent(part, `${list}${n}`, content);
      if (type === "reasoning") out.ignore(item);
    } else if (speaker(item, hostedCalls, hostedCalls.length) === "model") {
      hosted.add(part);
      if (type === "tool_search_output") readTools(item);
      out.whole(part, "item", item, "verbatim");
    }
  }

  function readResponse(response: JsonNode | undefined, failed: boolean): void {
    if (!response) return;
    out.identify(response.textOf("id"));
    out.model(response.get("model"));
    out.usage(response.get("usage"));
    out.transformations(response.get("input_transformations"));
    readTools(response);
    const choice = response.get("tool_choice");
    readTools(choice);
    if (/^(?:function|custom)$/.test(choice?.textOf("type") ?? ""))
      out.reference(choice?.get("name"), choice?.get("namespace"));
    for (const [n, item] of [...response.list("output"), ...response.list("data")].entries()) {
      if (failed && item.has("call_id") && !finished.has(String(n))) out.ignore(item);
      else readItem(String(n), item);
    }
  }

  function readLane(root: JsonNode, part: string, type: string): boolean {
    const lane = LANE_EVENTS.get(type);
    if (!lane) return false;
    const field = lane.key ? `${lane.field}${root.numberOf(lane.key) ?? 0}` : lane.field;
    const form = hosted.has(part) ? "verbatim" : lane.form;
    // A resumed stream may begin inside a call.
    if ((form === "json" || form === "text") && !announced.has(part)) out.call(part, {});
    if (lane.step === "done") {
      out.flush(part, field);
      out.whole(part, field, root.get(lane.done), form);
      if (root.has("name") && !hosted.has(part) && form !== "verbatim") out.call(part, { name: root.get("name") });
    } else out.piece(part, field, root.get(lane.step === "delta" ? "delta" : lane.done), form, makeDelta);
    out.ignore(root.get("logprobs"));
    return true;
  }

  return {
    // A stored item can be fetched by itself.
    whole: (root) => (root.has("type") && root.has("call_id") ? readItem("0", root) : readResponse(root, false)),
    event(root) {
      const type = root.textOf("type") ?? "";
      const part = String(root.numberOf("output_index") ?? "");
      if (readLane(root, part, type)) return;
      const content = `content${root.numberOf("content_index") ?? 0}`;
      if (type.startsWith("response.output_item.")) readItem(part, root.get("item"));
      else if (type.startsWith("response.content_part.")) readContent(part, content, root.get("part"));
      else if (type.startsWith("response.reasoning_summary_part."))
        readContent(part, `summary${root.numberOf("summary_index") ?? 0}`, root.get("part"));
      else if (type === "response.output_text.annotation.added")
        readSpan(out, part, content, root.get("annotation"), "character");
      else if (hosted.has(part) || type.startsWith("response.reasoning")) out.ignore(root);
      else readResponse(root.get("response"), type === "response.failed");

      if (type === "response.output_item.done") {
        finished.add(part);
        out.close(part);
      } else if (type === "response.completed" || type === "response.incomplete" || type === "response.cancelled")
        out.end();
      else if (type === "response.failed" || type === "error") out.fail();
    },
  };
}
