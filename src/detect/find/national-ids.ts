// National identity numbers. One with a distinct shape counts by itself; plain digits also need a label nearby.

interface Scheme {
  shape: RegExp;
  check?: (id: string) => boolean;
  label?: RegExp;
}

const digitsOf = (id: string): number[] => [...id.replace(/\D/g, "")].map(Number);
const weighted = (digits: number[], weight: (index: number) => number): number =>
  digits.reduce((sum, digit, index) => sum + digit * weight(index), 0);

export function luhn(id: string): boolean {
  const doubled = digitsOf(id)
    .reverse()
    .map((digit, index) => (index % 2 === 0 ? digit : ((digit * 2) % 10) + Number(digit > 4)));
  return weighted(doubled, () => 1) % 10 === 0;
}

function cpf(id: string): boolean {
  const digits = digitsOf(id);
  const fits = (count: number): boolean =>
    ((weighted(digits.slice(0, count), (index) => count + 1 - index) * 10) % 11) % 10 === digits[count];
  return fits(9) && fits(10) && new Set(digits).size > 1;
}

function dni(id: string): boolean {
  const number = Number(id.slice(0, 8).replace(/^[XYZ]/, (letter) => String("XYZ".indexOf(letter))));
  return "TRWAGMYFPDXBNJZSQVHLCKE"[number % 23] === id.at(-1);
}

const chinese = (id: string): boolean =>
  "10X98765432"[weighted(digitsOf(id).slice(0, 17), (index) => 2 ** (17 - index) % 11) % 11] === id.at(-1);

function french(id: string): boolean {
  const digits = digitsOf(id).join("");
  return 97 - (Number(digits.slice(0, 13)) % 97) === Number(digits.slice(13));
}

const dutch = (id: string): boolean => weighted(digitsOf(id), (index) => (index === 8 ? -1 : 9 - index)) % 11 === 0;

const SCHEMES: Scheme[] = [
  // United States: Social Security number
  { shape: /(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}/ },
  { shape: /\d{3} ?\d\d ?\d{4}/, label: /ssn|social.security/i },
  // United Kingdom: National Insurance number
  { shape: /(?!BG|GB|KN|NK|NT|TN|ZZ)[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z](?: ?\d\d){3} ?[A-D]/ },
  // Canada: Social Insurance number
  { shape: /\d{3}[ -]?\d{3}[ -]?\d{3}/, check: luhn, label: /\bsin\b|social.insurance/i },
  // Brazil: CPF
  { shape: /\d{3}\.\d{3}\.\d{3}-\d\d/, check: cpf },
  { shape: /\d{11}/, check: cpf, label: /cpf/i },
  // Spain: DNI and NIE
  { shape: /[\dXYZ]\d{7}-?[A-Z]/, check: dni },
  // France: social security number
  { shape: /[12] ?\d\d ?(?:0[1-9]|1[0-2]) ?\d\d ?\d{3} ?\d{3} ?\d\d/, check: french },
  // Italy: codice fiscale
  { shape: /[A-Z]{6}\d\d[A-EHLMPR-T][0-7]\d[A-Z]\d{3}[A-Z]/ },
  // Netherlands: BSN
  { shape: /\d{9}/, check: dutch, label: /bsn|burgerservice/i },
  // China: resident identity card
  { shape: /[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d{4}[\dX]/, check: chinese },
  // India: Aadhaar and PAN
  { shape: /[2-9]\d{3}[ -]?\d{4}[ -]?\d{4}/, label: /aadhaa?r/i },
  { shape: /[A-Z]{3}P[A-Z]\d{4}[A-Z]/ },
];

export const NATIONAL_ID = new RegExp(
  `(?<![\\w.-])(?:${SCHEMES.map(({ shape }) => shape.source).join("|")})(?![\\w-]|\\.\\d)`,
  "g",
);

const WHOLE = SCHEMES.map((scheme) => ({ ...scheme, shape: new RegExp(`^(?:${scheme.shape.source})$`) }));

export const isNationalId = (id: string, before: string): boolean =>
  WHOLE.some(({ shape, check, label }) => shape.test(id) && (check?.(id) ?? true) && (label?.test(before) ?? true));
