// Finding a value and remembering it are two decisions. A remembered value is hidden wherever it stands, so one that
// could be an ordinary word or identifier is not remembered: it is hidden where something marks it, and nowhere else.
import { isCounting } from "../judge/stand-ins.js";
import {
  isCommonWord,
  isPassphrase,
  isRandom,
  isStock,
  isTechnicalNumber,
  randomness,
  wordsOf,
} from "../judge/words.js";
import type { Traits } from "../types.js";
import { withoutNoise } from "../views.js";

const MIN_LENGTH = 4;
/** Names of products and words of other languages are often slightly odd, as `nginx` is. */
const ODD_WORD_BITS = 12;

/**
 * Whether to hide `value` where nothing marks it. It depends on the value and its traits alone, so it can be asked
 * again of a value that was stored earlier. What the user named, or wrote a rule for, is always remembered.
 */
export function shouldRemember(value: string, traits?: Pick<Traits, "category">): boolean {
  if (value.length < MIN_LENGTH) return false;
  if (traits?.category === "custom" || traits?.category === "personal") return true;
  // Text of another script is often percent-encoded, and its digits are no digits.
  return !couldBeOrdinary((withoutNoise(value)?.text ?? value).replace(/(?:%[89A-F][\dA-F]){2,}/gi, "é"));
}

function couldBeOrdinary(value: string): boolean {
  if (isStock(value.replace(/[_-]?(?:1|12|123\d{0,6})?[!@]?$/, "")) || /^(.)\1*$|^[\d.]{1,5}$|^\d0+$/.test(value))
    return true;
  if ("01234567890 abcdefghijklmnopqrstuvwxyz qwertyuiop".includes(value.toLowerCase())) return true;
  if (value.length >= 16 && isCounting(value)) return true;
  // A scrap of code, such as a cast or a list of operands.
  if (/^[(%*&](?!.*\d{3})[a-z\d_%*(),]+$/.test(value) && /[(,]/.test(value)) return true;
  // Words and identifiers have no other symbols than these.
  if (!/^[\p{L}\p{M}\d_ .:/'’-]+$/u.test(value)) return false;
  if (/^[A-Z]?[a-z_]+$|^[A-Z_]+$/.test(value))
    return randomness(value) < ODD_WORD_BITS * value.split("_").length && !isPassphrase(value);
  if (/[^ -~]/.test(value)) return !/\d/.test(value);
  // Sizes and the numbers of standards do not count, as in `Base64`, and nor does one digit inside a name.
  const plain = value.replace(/\d+/g, (number) => (isTechnicalNumber(number) ? "_" : number));
  if (isRandom(plain) || (isPassphrase(value) && !/\d/.test(value))) return false;
  const digits = plain.replace(/\D/g, "").length;
  if (wordsOf(value).every(isCommonWord)) return digits < 3;
  // A word with a digit after it is a password, unless it is spelled as programs and libraries are.
  return digits < 2 && !/^(?!lib|.*[^aeiouy]{3}\d)[A-Za-z][a-z]{5,}\d$/.test(value);
}
