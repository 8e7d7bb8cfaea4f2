// What stands in a secret's place without being one: templates, references, hashes, numbers, patterns and examples.
import { isRandom, oddness } from "./words.js";

const anyOf = (patterns: RegExp[], flags = ""): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join("|"), flags);

const TEMPLATE = anyOf([
  /\$\{[\w{ #!@:.]|^\$[({[]|^\$\d$|^\$env:/, // ${name} $(command) $1 $env:NAME
  /^\{\{|\{\{[\w .$-].*\}\}|\{% |<%[= -]|#\{[\w.@[\]'"]+\}|\\\(\w+\)/, // {{ name }} {% tag %} <%= name %> #{name} \(name)
  /%[({]\w+[)}]|^\W*%[-\d.]*[sdvqrx](?:$|[\s\\"',:%])/, // %(name)s %s
  /^(?:%[\w.]+%|![A-Z_]+!|@[\w.]+@|__\w+__)$|^\[[a-zA-Z]+\(/, // %NAME% !NAME! @name@ __NAME__ [function()]
  /^&(?:lt|#x3C|#60);|&[a-z]{2}quo;|<\/\w+>|\]\(http/, // escaped markup, tags and links
]);
/** `<password>`, `{name}`, `[hidden]`; but brackets around something random only quote it. */
const BRACKETED = /^<.*>$|^\{[\w.:[\]"'() !-]*\}$|^\[[\w .:*-]*\]$|^\([\w ]*\)$/;
const VARIABLE = /^\$[A-Za-z_]\w*(?:[:./-]\$?\w+)*\W{0,2}(?:\\n.*)?$/;

const REFERENCE = anyOf([
  /^[a-z][a-z\d+.-]*:\/\//, // a URL has its own reader
  /^(?:arn|urn|vault|ssm|env|file|secrets?|keyring|classpath|ref\+\w+|exec|cmd):|^@Microsoft\.KeyVault|^projects\/[\w-]+\//,
  /^(?:ENC[[(]|\{cipher\}|\$ANSIBLE_VAULT|AQICAH|encrypted:|Ag[A-D][\w+/]{190})/, // already encrypted
  /^(?:-----|ssh-(?:rsa|ed25519)|LS0tLS1CRUdJTiB(?:DRVJU|QVUJM))/, // armour, public keys, certificates in base64
  /^(?:\.{1,2}|~|\$\w+|%\w+%)[/\\]|^[A-Za-z]:[/\\]|^(?:[a-z]+\/[a-z-]+)?(?:\/[a-z\d_.-]+)+\/?$/, // paths
  /\.(?:pem|key|crt|pub|json|ya?ml|txt|env|p12|p8|pfx|jks|gpg|asc|[jt]sx?|py|go|rb|php|html|md|conf|sh|png|svg)$/,
  /^[\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}$/, // an e-mail address
  /^0x[\dA-Fa-f]{40}$/, // a contract's or a wallet's address
]);

const HASH = anyOf([
  /^(?:[\da-f]{2}:){15,31}[\da-f]{2}$/, // a fingerprint
  /^\$(?:2[abxy]?|argon2\w*|scrypt|pbkdf2[\w-]*|apr1|[1569yP])\$/,
  /^(?:pbkdf2|scrypt|argon2)[\w:-]*[$:]|^\{(?:S?SHA\d*|MD5|CRYPT|bcrypt)\}|^(?:sha|SHA)\d+[:-]|^SCRAM-SHA-\d+\$/,
]);

const NUMBER = anyOf(
  [
    /^v?\d+(?:\.\d+)+(?:[-+][\w.]+)?$|^[\^~<>=]+ ?v?\d+(?:\.[\dx*]+)*(?:[-,<| ].*)?$/, // versions and ranges
    /^\d+(?:ms|[smhd]|px|r?em|%)$|^\d{4}-\d\d-\d\d/, // sizes and dates
    /^#[\da-f]{3,8}$|^0x[\da-f]{1,16}[ul]{0,3}(?:$|[,;)])|^(?:\\x[67][\da-f]|\\x20)+$/, // colours and constants
  ],
  "i",
);

/** Regular expressions, selectors and lists of validation rules. */
const PATTERN = anyOf([
  /\[\^?(?:a-z|A-Z|0-9|\\[dswx])|\(\?[:=!]|\\[dws][+*{]|^\^.*[\])}*+]\$$/,
  /^[a-z_]+(?:\|[a-z_]+(?::[\w,]+)?)+$/,
  /^[a-z]*\[[a-z-]+[*^$]?=|^[#.][a-z]+(?:[-_]?[A-Z]?[a-z]+){1,4}$(?<=[a-z]{3})/,
]);

/** Each is long or set apart, so that random text does not hold it by chance. */
const EXAMPLE = anyOf(
  [
    /example|placeholder|redacted|change[_-]?(?:me|this)|replace[_-]?(?:me|this|with)/,
    /(?:^|[\W_])(?:your|insert|paste|enter|dummy|fake|sample|mock|not[_-]a[_-]real)[_ -]|[_ -]here$|^sample$/,
    /^generate[_ -]|^your[a-z]*(?:key|token|secret|pass)/,
    /x{6}|(?:^|[\W_])x{4,}(?:$|[\W_])|\*{3}|\.{3}|…|•{3}|^(.)\1*$/,
    /0{16}|abcdefg|1234567890|123456789[a-z]|abc123(?:def|xyz)|[_-]abc123$/,
  ],
  "i",
);

export const isExample = (value: string): boolean => EXAMPLE.test(value);

export function isStandIn(value: string): boolean {
  if ([TEMPLATE, REFERENCE, HASH, NUMBER, PATTERN, EXAMPLE].some((kind) => kind.test(value))) return true;
  if (BRACKETED.test(value)) return value.length < 12 || oddness(value) < 0.45;
  if (VARIABLE.test(value)) return /^\$[A-Z_][A-Z\d_]*\b|^\$[a-z_]{1,12}\b/.test(value) || !isRandom(value);
  return /^\/?[\w.@:-]+(?:\/[\w.@:-]+)+\/?$/.test(value) && isPath(value);
}

/** Base64 has slashes too, so a path is known by its words. */
function isPath(value: string): boolean {
  const words = value.split("/").filter((part) => /^\.?[a-z][a-z_.-]+\d{0,4}$/.test(part) && oddness(part) < 0.3);
  return oddness(value) < 0.25 || words.join("").length > value.length / 3;
}
