// The user, password and query values of the URLs in a text, and the values of a form's body.
import { type Allowance, TOKEN_COST } from "./allowance.js";
import { BARE, holdsPlaceholder, type Piece, pieceAt, type Reading } from "./piece.js";
import { URL_QUERY, URL_USER } from "./places/data.js";

const USER = /(?<=\w:\/\/)[^/?#]{1,2048}(?=@)/g;

function valuesOf(text: string, start: number, query: string, allowance: Allowance): Piece[] {
  let end = start - 1;
  return query.split("&").flatMap((pair) => {
    allowance.spend(TOKEN_COST);
    const from = end + 1 + pair.indexOf("=") + 1;
    end += pair.length + 1;
    return pair.includes("=") ? pieceAt(text, from, end, URL_QUERY, BARE) : [];
  });
}

export function urlReading(text: string, allowance: Allowance): Reading {
  allowance.spend(text.length);
  const pieces: Piece[] = [];
  if (text.includes("://") || text.includes("?"))
    for (const { 0: word, index } of text.matchAll(/[^\s"'`<>]+/g)) {
      allowance.spend(TOKEN_COST);
      if (!holdsPlaceholder({ text: word })) continue;
      for (const user of word.matchAll(USER))
        pieces.push(pieceAt(text, index + user.index, index + user.index + user[0].length, URL_USER, BARE));
      // The scheme and the host may be in a variable, or left out.
      const mark = word.indexOf("?");
      if (mark < 0 || !/[/.:\uffff]/.test(word.slice(0, mark))) continue;
      const query = word.slice(mark + 1).split("#", 1)[0] as string;
      for (const piece of valuesOf(text, index + mark + 1, query, allowance))
        if (!piece.text.includes("://")) pieces.push(piece);
    }
  return { pieces: pieces.filter(holdsPlaceholder), rest: "bare" };
}

/** Undefined if the text is no form, such as `name=value&other=value`. */
export function formReading(text: string, allowance: Allowance): Reading | undefined {
  if (!/^[\w.[\]-]{1,200}=(?![{[])/.test(text) || text.includes("\n")) return undefined;
  return { pieces: valuesOf(text, 0, text, allowance).filter(holdsPlaceholder), rest: "bare" };
}
