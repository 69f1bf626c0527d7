import fc from "fast-check";
import { expect, test } from "vitest";
import { afterRun, cutRun, runsToRead } from "../../../domain/history/spans.js";

const timeOf = (position) => `2024-01-01T00:00:${String(position).padStart(2, "0")}.000Z`;
const BRANCH = Array.from({ length: 30 }, (_, position) => ({
  position,
  commit: `c${position}`,
  time: timeOf(position),
}));

test("however readings are cut short and extended, what counts as read has no gap and begins with a whole tree", () => {
  const attempt = fc.record({
    since: fc.nat(29),
    length: fc.integer({ min: 1, max: 30 }),
    size: fc.integer({ min: 1, max: 7 }),
    steps: fc.nat(5),
  });
  const property = fc.property(fc.array(attempt, { maxLength: 6 }), (attempts) => {
    let read;
    const wholeTrees = new Set();
    const compared = new Set();
    for (const { since, length, size, steps } of [...attempts, { since: 3, length: 30, size: 4, steps: Infinity }]) {
      const runs = runsToRead(BRANCH.slice(0, length), timeOf(since), read).flatMap((run) => cutRun(run, size));
      for (const run of runs.slice(0, steps)) {
        const [first, ...rest] = run.commits.map(({ position }) => position);
        expect([null, `c${first - 1}`]).toContain(run.parent);
        (run.parent === null ? wholeTrees : compared).add(first);
        for (const position of rest) compared.add(position);
        read = afterRun(read, run);
        expect(wholeTrees).toContain(read.oldest.position);
        for (let at = read.oldest.position + 1; at <= read.newest.position; at++) expect(compared).toContain(at);
      }
    }
    expect([read.oldest.position <= 3, read.newest.position]).toEqual([true, 29]);
  });
  fc.assert(property, { seed: 16, numRuns: 300 });
});
