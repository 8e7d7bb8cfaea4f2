// A SigV4 signature covers the host and the body, so a rewritten request is signed again, as the gateway.
import { CoatcheckError } from "../errors.js";
import type { Headers } from "../exchange/transport.js";
import { whole } from "../wire/json/edits.js";
import { awsRegion } from "./upstreams.js";

const OF_THE_OLD_SIGNATURE = ["authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256"];

export interface Outgoing {
  /** The upstream's URL, and the path and query that follow it. */
  base: string;
  target: string;
  method: string;
  headers: Headers;
  body: readonly Buffer[];
}

export function awsCredentials(env: NodeJS.ProcessEnv): {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
} {
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  } = env;
  if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken };
  throw new CoatcheckError(
    "config",
    "a SigV4 request must be signed again after it is rewritten, and the gateway has no AWS credentials. Start it with AWS_ACCESS_KEY_ID and " +
      'AWS_SECRET_ACCESS_KEY set ("aws configure export-credentials --format env" prints them), or give the client a Bedrock API key in AWS_BEARER_TOKEN_BEDROCK.',
  );
}

export async function signAgain(
  { base, target, method, headers, body }: Outgoing,
  env: NodeJS.ProcessEnv,
): Promise<Headers> {
  const { AwsV4Signer } = await import("aws4fetch");
  const kept = Object.entries(headers).filter(([name]) => !OF_THE_OLD_SIGNATURE.includes(name));
  const signer = new AwsV4Signer({
    ...awsCredentials(env),
    service: /\/(bedrock[a-z-]*)\/aws4_request/.exec(String(headers.authorization))?.[1] ?? "bedrock",
    region: /\.([a-z]{2}(?:-[a-z]+){1,2}-\d)\.(?:amazonaws\.com|api\.aws)/.exec(base)?.[1] ?? awsRegion(headers, env),
    method,
    url: base + target,
    headers: kept
      .filter(([name]) => name.startsWith("x-amz"))
      .map(([name, value]) => [name, String(value)] as [string, string]),
    body: body.length > 0 ? (whole(body) as Uint8Array<ArrayBuffer>) : undefined,
  });
  return Object.fromEntries([...kept, ...(await signer.sign()).headers]);
}
