// A SigV4 signature covers the host and the body, so a rewritten request is signed again, as the gateway.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { regionOfUrl, scopeOf } from "../dialects/aws.js";
import { CoatcheckError, codeOf } from "../errors.js";
import type { Headers } from "../exchange/transport.js";
import { whole } from "../wire/json/edits.js";

const OF_THE_OLD_SIGNATURE = ["authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256"];

export interface Outgoing {
  /** The upstream's URL, and the path and query that follow it. */
  base: string;
  target: string;
  method: string;
  headers: Headers;
  body: readonly Buffer[];
}

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export const noAwsCredentials = (why: string): CoatcheckError =>
  new CoatcheckError(
    "config",
    `the request must be signed for AWS after it is rewritten, and ${why}. Run "aws sso login", start the gateway with AWS_PROFILE ` +
      "or with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY set, or use a Bedrock API key in AWS_BEARER_TOKEN_BEDROCK.",
  );

/** The gateway's credentials: those in its environment, or else what the AWS SDK's own chain finds. */
export class AwsIdentity {
  readonly #env: NodeJS.ProcessEnv;
  /** It keeps credentials until they are about to expire. */
  #chain: Promise<() => Promise<AwsCredentials>> | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  /** Whoever started the gateway said which credentials it is to use. */
  get isChosen(): boolean {
    return Boolean(this.#env.AWS_ACCESS_KEY_ID || this.#env.AWS_PROFILE);
  }

  /** Undefined if nothing says that the upstream at `url` takes AWS's credentials. */
  async credentialsFor(url: string): Promise<AwsCredentials | undefined> {
    const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, ...env } = this.#env;
    if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN };
    const inHome = (name: string): string => join(env.HOME ?? env.USERPROFILE ?? "/", ".aws", name);
    const filepath = env.AWS_SHARED_CREDENTIALS_FILE || inHome("credentials");
    const configFilepath = env.AWS_CONFIG_FILE || inHome("config");
    // The chain ends by asking the machine's metadata service, which is not worth waiting for on behalf of a local model.
    if (!env.AWS_PROFILE && !regionOfUrl(url) && ![filepath, configFilepath].some(existsSync)) return undefined;
    this.#chain ??= import("@aws-sdk/credential-provider-node").then(({ defaultProvider }) =>
      // Without ignoreCache, a login after the gateway's start would not be seen.
      defaultProvider({ profile: env.AWS_PROFILE || undefined, filepath, configFilepath, ignoreCache: true }),
    );
    const chain = await this.#chain.catch(() => {
      throw noAwsCredentials(
        "profiles need the optional package @aws-sdk/credential-provider-node, which did not load",
      );
    });
    return chain().catch((error: unknown) => {
      throw noAwsCredentials(`the gateway found no AWS credentials that are valid (${codeOf(error)})`);
    });
  }
}

export async function signAgain(
  { base, target, method, headers, body }: Outgoing,
  { accessKeyId, secretAccessKey, sessionToken }: AwsCredentials,
  env: NodeJS.ProcessEnv,
): Promise<Headers> {
  const { AwsV4Signer } = await import("aws4fetch");
  const { region, service } = scopeOf(headers, env);
  const kept = Object.entries(headers).filter(([name]) => !OF_THE_OLD_SIGNATURE.includes(name));
  const signer = new AwsV4Signer({
    accessKeyId,
    secretAccessKey,
    sessionToken,
    service,
    region: regionOfUrl(base) ?? region,
    method,
    url: base + target,
    headers: kept
      .filter(([name]) => name.startsWith("x-amz"))
      .map(([name, value]) => [name, String(value)] as [string, string]),
    body: body.length > 0 ? (whole(body) as Uint8Array<ArrayBuffer>) : undefined,
  });
  return Object.fromEntries([...kept, ...(await signer.sign()).headers]);
}
