import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Batch } from "../../src/audit/batch.js";

test("every row is handled once and in order, within a quarter of a second, in batches of limited size", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const burst = fc.record({ rows: fc.nat(600), pause: fc.nat(300), flushes: fc.boolean() });
  fc.assert(
    fc.property(fc.array(burst), (bursts) => {
      const [added, handled] = [[], []];
      const batch = new Batch((rows) => {
        expect(rows.length).toBeLessThanOrEqual(256);
        expect(Date.now() - rows[0].time).toBeLessThanOrEqual(250);
        handled.push(...rows);
      });
      for (const { rows, pause, flushes } of bursts) {
        for (let i = 0; i < rows; i++) batch.add(added[added.push({ n: added.length, time: Date.now() }) - 1]);
        if (flushes) batch.flush();
        vi.advanceTimersByTime(pause);
      }
      vi.advanceTimersByTime(250);
      expect(handled).toEqual(added);
    }),
    { seed: 1, numRuns: 50 },
  );
});
