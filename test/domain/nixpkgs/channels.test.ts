import { expect, test } from "vitest";
import { releaseByCalendar } from "../../../domain/nixpkgs/channels.js";

test("releases are due at the end of May and of November", () => {
  expect([
    releaseByCalendar(Date.parse("2026-12-25")),
    releaseByCalendar(Date.parse("2026-05-31"), -1).version,
  ]).toEqual([{ version: "27.05", expectedDate: "2027-05-31", daysUntil: 157 }, "25.11"]);
});
