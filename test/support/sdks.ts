// The official SDKs behind one function each: send a text, and return the reply's parts as the SDK assembled them.
import Anthropic from "@anthropic-ai/sdk";
import {
  BedrockRuntimeClient,
  ConverseCommand,
  ConverseStreamCommand,
  InvokeModelCommand,
  InvokeModelWithResponseStreamCommand,
} from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { onTestFinished } from "vitest";
import { anthropic, chat, converse, gemini, invokeClaude, responses, user } from "./apis/index.js";
import { requestOf } from "./transcript.js";

export const TOOL = "files/write";
const apiKey = "made-up";

const body = (api, said: string) => ({ ...requestOf(api, [user(said)], { tools: [TOOL] }), stream: undefined });

export async function collect(stream) {
  const all = [];
  for await (const item of stream) all.push(item);
  return all;
}
const readAll = async (api, stream) => api.readEvents((await collect(stream)).map((data) => ({ data })));

const claude = ({ url, fetch }) => new Anthropic({ baseURL: url, apiKey, authToken: null, maxRetries: 0, fetch });
const openai = ({ url, fetch }) => new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0, fetch });
export const google = ({ url }) => new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url } });

/** With its default handler, which speaks HTTP/2. */
export function bedrock({ url, credentials = undefined }) {
  const auth = credentials
    ? { credentials, authSchemePreference: ["sigv4"] }
    : { token: { token: apiKey }, authSchemePreference: ["httpBearerAuth"] };
  const client = new BedrockRuntimeClient({ endpoint: url, region: "eu-west-1", maxAttempts: 1, ...auth });
  onTestFinished(() => client.destroy());
  return client;
}

const forClaude = (said) => ({ ...body(anthropic, said), max_tokens: 100 });
function forGemini(said) {
  const { contents, ...config } = body(gemini, said);
  return { model: "large", contents, config };
}
export const forConverse = (said) => ({ modelId: "eu.vendor.large:0", ...body(converse, said) });
const forInvoke = (said) => ({ modelId: "large", body: JSON.stringify(body(invokeClaude, said)) });
export const parseBytes = (bytes) => JSON.parse(Buffer.from(bytes).toString());

const sdk = (name, api, stream, ask) => ({ name, api, stream, ask });

/** Those that take a `fetch`. */
export const FETCHING_SDKS = [
  sdk("Anthropic create", anthropic, false, async (to, said) =>
    anthropic.readWhole(await claude(to).messages.create(forClaude(said))),
  ),
  sdk("Anthropic create with stream", anthropic, true, async (to, said) =>
    readAll(anthropic, await claude(to).messages.create({ ...forClaude(said), stream: true })),
  ),
  sdk("Anthropic stream helper", anthropic, true, async (to, said) =>
    anthropic.readWhole(await claude(to).messages.stream(forClaude(said)).finalMessage()),
  ),
  sdk("Chat create", chat, false, async (to, said) =>
    chat.readWhole(await openai(to).chat.completions.create(body(chat, said))),
  ),
  sdk("Chat create with stream", chat, true, async (to, said) =>
    readAll(chat, await openai(to).chat.completions.create({ ...body(chat, said), stream: true })),
  ),
  sdk("Chat stream helper", chat, true, async (to, said) =>
    chat.readWhole(await openai(to).chat.completions.stream(body(chat, said)).finalChatCompletion()),
  ),
  sdk("Responses create", responses, false, async (to, said) =>
    responses.readWhole(await openai(to).responses.create(body(responses, said))),
  ),
  sdk("Responses create with stream", responses, true, async (to, said) =>
    readAll(responses, await openai(to).responses.create({ ...body(responses, said), stream: true })),
  ),
  sdk("Responses stream helper", responses, true, async (to, said) =>
    responses.readWhole(await openai(to).responses.stream(body(responses, said)).finalResponse()),
  ),
];

export const SDKS = [
  ...FETCHING_SDKS,
  sdk("Gemini generateContent", gemini, false, async (to, said) =>
    gemini.readWhole(await google(to).models.generateContent(forGemini(said))),
  ),
  sdk("Gemini generateContentStream", gemini, true, async (to, said) =>
    readAll(gemini, await google(to).models.generateContentStream(forGemini(said))),
  ),
  sdk("Bedrock Converse", converse, false, async (to, said) =>
    converse.readWhole(await bedrock(to).send(new ConverseCommand(forConverse(said)))),
  ),
  sdk("Bedrock ConverseStream", converse, true, async (to, said) => {
    const { stream } = await bedrock(to).send(new ConverseStreamCommand(forConverse(said)));
    return readAll(converse, (await collect(stream)).flatMap(Object.values));
  }),
  sdk("Bedrock InvokeModel", invokeClaude, false, async (to, said) =>
    anthropic.readWhole(parseBytes((await bedrock(to).send(new InvokeModelCommand(forInvoke(said)))).body)),
  ),
  sdk("Bedrock InvokeModelWithResponseStream", invokeClaude, true, async (to, said) => {
    const { body } = await bedrock(to).send(new InvokeModelWithResponseStreamCommand(forInvoke(said)));
    return readAll(
      anthropic,
      (await collect(body)).map(({ chunk }) => parseBytes(chunk.bytes)),
    );
  }),
];
