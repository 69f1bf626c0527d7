import { expect, test } from "vitest";
import { readOsvRecord } from "../../../sources/osv/record.js";
import { advisory } from "../../support/fixtures.js";
import { entry } from "../../support/packages.js";
import { affected, ID, recordOf, shown } from "./examples.js";

test("a fix that only the record's advice names is a fix", () => {
  const solutions = [{ lang: "en", value: "Please upgrade to Widget version 7.4.3 or above" }];
  const cvelist = recordOf({ versions: [affected("7.4.0", { lessThanOrEqual: "7.4.2" })] }, { solutions });
  expect(shown({ cvelist })).toMatchObject([{ fixedVersions: ["7.4.3"] }]);
});

test("the project's own fix comes before any distribution's", () => {
  const builds = [entry("Alpine:v3.17", "httpd", "0", "1.4-r1"), entry("Debian:12", "widget", "0", "1.9-2")];
  const mentions = [
    { relation: "upstream", advisory: readOsvRecord(advisory("DISTRO-1", { upstream: [ID], affected: builds })) },
  ];
  const cvelist = recordOf({ versions: [affected("0", { lessThan: "2.0" })] });
  expect(shown({ cvelist, mentions }).map(({ name }) => name)).toEqual(["Widget", "widget", "httpd"]);
});
