// What OpenAI's two APIs have in common.
import { joinTexts, type Text } from "../../../convert/json.js";
import { objectAt, required, stringAt } from "../../../convert/reading.js";
import type { ModelInfo, Problem } from "../../../convert/reply.js";
import type { Format, Tool } from "../../../convert/request.js";
import type { ClientSide, ProviderSide } from "../../../convert/sides.js";
import type { JsonNode } from "../../../wire/json/node.js";
import { openAiError } from "../errors.js";

/** No other API can enforce a grammar, so the model is shown it. */
function describeCustom(tool: JsonNode): Text {
  const format = tool.get("format");
  const grammar = stringAt(format?.get("grammar") ?? format, "definition");
  const texts = [stringAt(tool, "description") ?? "", 'Pass the whole text as the string "input".'];
  return joinTexts(grammar ? [...texts, "That text must follow this grammar:", grammar] : texts, "\n\n");
}

export function toolOf(form: "function" | "custom", tool: JsonNode): Tool {
  const name = required(tool.textOf("name"), "tools[].name");
  if (form === "custom") return { form, name, description: describeCustom(tool) };
  return {
    form,
    name,
    description: stringAt(tool, "description"),
    schema: objectAt(tool, "parameters"),
    isStrict: tool.has("strict"),
  };
}

export function formatOf(type: string | undefined, about: JsonNode | undefined): Format | undefined {
  if (type !== "json_schema") return type === "json_object" ? {} : undefined;
  return { schema: objectAt(about, "schema"), name: about?.textOf("name"), isStrict: about?.has("strict") };
}

const CODES: Partial<Record<Problem["kind"], string>> = {
  overflow: "context_length_exceeded",
  rate: "rate_limit_exceeded",
};

export function writeError(problem: Problem): { status: number; body: { error: { code: string | null } } } {
  return {
    status: problem.status,
    body: { error: { ...openAiError(problem).error, code: CODES[problem.kind] ?? null } },
  };
}

const model = ({ id }: ModelInfo): object => ({ id, object: "model", created: 0, owned_by: "upstream" });

export const forClients: Pick<ClientSide, "error" | "counted" | "model" | "models"> = {
  error: writeError,
  counted: (tokens) => ({ object: "response.input_tokens", input_tokens: tokens }),
  model,
  models: (list) => ({ object: "list", data: list.map(model) }),
};

export const modelList: ProviderSide["models"] = {
  path: "/v1/models",
  read: (root) =>
    (root.kind === "array" ? root.children : root.list("data")).map((entry) => ({
      id: entry.textOf("id") ?? "",
      window: entry.numberOf("context_length") ?? entry.numberOf("context_window") ?? entry.numberOf("max_model_len"),
    })),
};
