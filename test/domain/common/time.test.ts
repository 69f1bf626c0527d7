import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { instant, instantOrEndOfDay } from "../../../domain/common/time.js";

const seeded = { seed: 1, numRuns: 300 };

describe("timestamps", () => {
  test("these tests run far from UTC", () => expect(new Date(2021, 2, 4).getTimezoneOffset()).not.toBe(0));

  test.each([
    "2021-03-04T05:06:07",
    "2021-03-04T05:06:07Z",
    "2021-03-04T05:06:07.000000Z",
    "2021-03-04 05:06:07",
    "2021-03-04T00:06:07-05:00",
    "2021-03-04T10:36:07+0530",
  ])("%s is one and the same instant", (text) => expect(instant(text)).toBe("2021-03-04T05:06:07.000Z"));

  test.each(["2023-02-29", "2024-13-01", "2024-04-31", "2024-01-01T25:00:00", "01/02/2024", "2024", "", null])(
    "%j is none",
    (text) => {
      expect(instant(text)).toBeNull();
    },
  );

  test("a bare date can stand for the end of its day", () => {
    expect(["2024-02-29", "2024-04-01T10:00Z"].map(instantOrEndOfDay)).toEqual([
      "2024-02-29T23:59:59.999Z",
      "2024-04-01T10:00:00.000Z",
    ]);
  });

  test("any instant survives losing its zone", () => {
    const dates = fc.date({ min: new Date("0001-01-01"), max: new Date("9999-01-01"), noInvalidDate: true });
    fc.assert(
      fc.property(dates, (date) => instant(date.toISOString().slice(0, -1)) === date.toISOString()),
      seeded,
    );
  });
});
