// The text, attributes, comments and CDATA sections of XML.
import { type Allowance, TOKEN_COST } from "./allowance.js";
import {
  holdsPlaceholder,
  indexOrEnd,
  matchAt,
  type Piece,
  type Place,
  PROSE,
  pieceAt,
  type Reading,
  STRING,
} from "./piece.js";
import { literal } from "./places/common.js";
import { XML_ANYWHERE, XML_CDATA, XML_DOUBLE, XML_SINGLE, XML_TEXT } from "./places/data.js";

const XML_COMMENT = literal("xml-comment", /--/, "an XML comment cannot hold the value");

export function xmlReading(text: string, allowance: Allowance): Reading {
  const pieces: Piece[] = [];
  let at = 0;
  /** Takes what stands between `at` and `close`. */
  const take = (opening: string, close: string, place: Place): void => {
    allowance.spend(TOKEN_COST);
    const [start, end] = [at + opening.length, indexOrEnd(text, close, at + opening.length)];
    const content = place === XML_COMMENT ? PROSE : STRING;
    if (holdsPlaceholder({ text: text.slice(start, end) })) pieces.push(pieceAt(text, start, end, place, content));
    at = close === "<" ? end : end + close.length;
  };
  allowance.spend(text.length);
  // What comes before the first tag of an edit may be text or an attribute.
  take("", "<", XML_ANYWHERE);
  while (at < text.length) {
    if (text.startsWith("<!--", at)) take("<!--", "-->", XML_COMMENT);
    else if (text.startsWith("<![CDATA[", at)) take("<![CDATA[", "]]>", XML_CDATA);
    else
      for (let mark = ""; mark !== ">" && at < text.length; ) {
        const found = matchAt(/["'>[]/g, text, at);
        [at, mark] = [found?.index ?? text.length, found?.[0].replace("[", ">") ?? ">"];
        if (mark === ">") at++;
        else take(mark, mark, mark === '"' ? XML_DOUBLE : XML_SINGLE);
      }
    take("", "<", XML_TEXT);
  }
  return { pieces, rest: XML_ANYWHERE };
}
