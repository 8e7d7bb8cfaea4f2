import { createSecretKey, randomBytes } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { seal, unseal } from "../../src/store/seal.js";

test("ciphers that were set up ahead never share a nonce, and each record opens only under its own key and place", () => {
  const keys = [0, 1].map(() => createSecretKey(randomBytes(32)));
  const nonces = new Set();
  let count = 0;
  fc.assert(
    fc.property(fc.nat(1), fc.string(), fc.string({ unit: "grapheme" }), (which, place, text) => {
      const sealed = seal(keys[which], place, text);
      expect(nonces.add(sealed.toString("hex", 1, 13)).size).toBe(++count);
      expect(unseal(keys[which], place, sealed)).toBe(text);
      expect(() => unseal(keys[1 - which], place, sealed)).toThrow();
      expect(() => unseal(keys[which], `${place}.`, sealed)).toThrow();
    }),
    { seed: 1, numRuns: 500 },
  );
});
