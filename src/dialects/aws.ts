// Where AWS serves models, and what a SigV4 signature says about where its request was meant to go.
import type { Api } from "../config/apis.js";

type Headers = Readonly<Record<string, unknown>>;

const REGION = "[a-z]{2,4}(?:-[a-z]+){1,2}-\\d{1,2}";
const IS_REGION = new RegExp(`^${REGION}$`);
const REGION_IN_HOST = new RegExp(`\\.(${REGION})\\.(?:vpce\\.)?(?:amazonaws\\.(?:com|eu|com\\.cn)|api\\.aws)$`);
const SCOPE = /Credential=([^/\s]+)\/\d+\/([^/\s]+)\/([\w-]+)\/aws4_request/;

/** The partitions that are not under amazonaws.com, by how their regions' names begin. */
const OTHER_DOMAINS: readonly [start: string, domain: string][] = [
  ["cn-", "amazonaws.com.cn"],
  ["eusc-", "amazonaws.eu"],
  ["us-iso-", "c2s.ic.gov"],
  ["us-isob-", "sc2s.sgov.gov"],
  ["us-isof-", "csp.hci.ic.gov"],
  ["eu-isoe-", "cloud.adc-e.uk"],
];

/** The variables that hold credentials, and the one that holds an API key for Bedrock. */
export const AWS_SECRET_VARIABLES = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
export const AWS_KEY_VARIABLE = "AWS_BEARER_TOKEN_BEDROCK";

export const isAwsApi = (api: Api | undefined): boolean => api === "bedrock";

export interface Scope {
  /** Undefined if the client did not sign the request. */
  accessKeyId: string | undefined;
  region: string;
  service: string;
}

export const isSigV4 = ({ authorization }: Headers): boolean =>
  typeof authorization === "string" && authorization.startsWith("AWS4-");

/** What the client signed for; without a signature, Bedrock in the gateway's own region. */
export function scopeOf(headers: Headers, env: NodeJS.ProcessEnv): Scope {
  const [, accessKeyId, region, service = "bedrock"] = SCOPE.exec(String(headers.authorization)) ?? [];
  return { accessKeyId, region: region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1"), service };
}

/** Undefined unless the URL's host is one of AWS's. */
export const regionOfUrl = (url: string): string | undefined => REGION_IN_HOST.exec(new URL(url).hostname)?.[1];

/** Undefined for a service that serves no models, or a region that is none. */
export function awsUrl({ region, service }: Scope): string | undefined {
  if (!IS_REGION.test(region)) return undefined;
  const domain = OTHER_DOMAINS.find(([start]) => region.startsWith(start))?.[1];
  if (service === "bedrock") return `https://bedrock-runtime.${region}.${domain ?? "amazonaws.com"}`;
  const isKnown = domain === undefined && (service === "bedrock-mantle" || service === "aws-external-anthropic");
  return isKnown ? `https://${service}.${region}.api.aws` : undefined;
}
