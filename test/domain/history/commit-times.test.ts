import { expect, test } from "vitest";
import { DAY } from "../../../domain/common/time.js";
import { orderedTimes } from "../../../domain/history/commit-times.js";

test.each([
  ["in order stay", [1, 2, 2, 5], [1, 2, 2, 5]],
  ["dated before their parent get the parent's time", [10, 30, 20, 0, 40], [10, 30, 30, 30, 40]],
  ["dated in the future get the next one's", [10, 900, 20], [10, 20, 20]],
  ["dated in the future at the tip count from now", [10, 900], [10, 100]],
  [
    "dated far ahead of all that follow do not hold those back",
    [10, 90, 11, 12, 13, 14, 15],
    [10, 11, 11, 12, 13, 14, 15],
  ],
  ["after a clock that was reset do not move their parent back", [10, 20, 1, 2, 3, 4, 5], [10, 20, 20, 20, 20, 20, 20]],
])("commits %s", (_, days, expected) => {
  const times = orderedTimes(
    days.map((day) => day * DAY),
    100 * DAY,
  );
  expect(times.map((time) => time / DAY)).toEqual(expected);
});
