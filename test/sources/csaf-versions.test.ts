import { expect, test } from "vitest";
import { readCsaf } from "../../domain/csaf/document.js";
import { readCsafVex } from "../../domain/policy/vex/csaf.js";
import { identifyDocument, readDocumentRecord } from "../../sources/csaf/record.js";
import { identifyVex, readVexRecord } from "../../sources/redhat/record.js";
import { acmeAdvisory, csafDocument, redHatVex } from "../support/vendors.js";

const CVE = "CVE-2024-1000";
const helper = (purl) => ({ product_identification_helper: { purl } });

/** Returns each affected package as text, such as `lib [1.0 2.0)`. */
function affectedIn(document) {
  const marks = { introduced: (one) => `[${one}`, fixed: (one) => `${one})`, last_affected: (one) => `${one}]` };
  const entries = readDocumentRecord(readCsaf(document)).affected.map(({ name, ranges, versions, malformed }) => {
    const events = ranges.flatMap((range) => range.events).map(([kind, version]) => marks[kind](version));
    return [name, ...(malformed ? ["?"] : events.length > 0 ? events : versions)].join(" ");
  });
  return [...new Set(entries)];
}

test.each([
  ["product_version", "1.2.0", "1.2.0"],
  ["product_version", "All versions", "[0"],
  ["product_version", "<2.0.0", "[0 2.0.0)"],
  ["product_version", "prior to 2.0", "?"],
  ["product_version_range", "<2.0.0, >=1.0.0", "[1.0.0 2.0.0)"],
  ["product_version_range", "1.0.0-1.4.0", "[1.0.0 1.4.0]"],
  ["product_version_range", "1.x", "?"],
])("the %s %s", (category, name, expected) => {
  const tree = { branches: [{ category, name, product: { product_id: "P", name: "lib", ...helper("pkg:npm/lib") } }] };
  const document = csafDocument("ACME-1", tree, [{ cve: CVE, product_status: { known_affected: ["P"] } }]);
  expect(affectedIn(document)).toEqual([`lib ${expected}`]);
});

test.each([
  [{ "": "known_affected", "@1.5.0": "fixed", "@2.3.0": "fixed" }, "[0 1.5.0) [2.0.0 2.3.0)"],
  [{ "@1.5.0": "last_affected", "@2.5.0": "last_affected" }, "[0 1.5.0] [2.0.0 2.5.0]"],
  [
    { "@1.0.0": "first_affected", "@1.5.0": "last_affected", "@2.1.0": "first_affected", "@2.3.0": "first_fixed" },
    "[1.0.0 1.5.0] [2.1.0 2.3.0)",
  ],
  [{ "@1.0.0": "first_affected", "@1.5.0": "first_fixed", "@3.0.0": "first_affected" }, "[1.0.0 1.5.0) [3.0.0"],
  [{ "@1.0.0": "known_affected", "@1.5.0": "first_fixed" }, "[1.0.0 1.5.0)"],
  [{ "@2.0.0": "first_fixed" }, "[0 2.0.0)"],
])("the statuses %o", (statuses, expected) => {
  const products = Object.entries(statuses).map(([version, status]) => [`pkg:npm/lib${version}`, status]);
  expect(affectedIn(acmeAdvisory("ACME-1", CVE, products))).toEqual([`lib ${expected}`]);
});

function related(category, status, { host = {}, own = {} } = {}) {
  const tree = {
    full_product_names: [{ product_id: "lib", name: "lib", ...helper("pkg:npm/lib@1.0.0") }],
    branches: [{ ...host, product: { product_id: "app", name: "app", ...helper("pkg:npm/app@5.0.0") } }],
    relationships: [
      {
        category,
        product_reference: "lib",
        relates_to_product_reference: "app",
        full_product_name: { product_id: "R", name: "R", ...own },
      },
    ],
  };
  return csafDocument("ACME-1", tree, [{ cve: CVE, product_status: { [status]: ["R"] } }]);
}

test("a component's flaw is its product's, and an installed program's is its own", () => {
  expect(affectedIn(related("default_component_of", "known_affected"))).toEqual(["app 5.0.0"]);
  expect(affectedIn(related("installed_on", "known_affected"))).toEqual(["lib 1.0.0"]);
});

test("VEX keeps what narrows a statement: a relationship's own version, or its product's range", () => {
  const targetOf = (options) => readCsafVex(related("default_component_of", "fixed", options))[0].targets[0];
  expect(targetOf({ own: helper("pkg:npm/lib@8.0.0") })).toMatchObject({
    purl: { version: "8.0.0" },
    within: { purl: { name: "app" } },
  });
  expect(targetOf({ host: { category: "product_version_range", name: ">=6" } }).within.purl).toBeNull();
});

test("two providers' documents with a common id are two records", () => {
  const idOf = (id, publisher) => identifyDocument(acmeAdvisory(id, CVE, undefined, { publisher })).id;
  expect([idOf("SA-1", "Acme"), idOf("SA-1", "Other"), idOf("ICSA-24-1", "Acme")]).toEqual([
    "ACME-SA-1",
    "OTHER-SA-1",
    "ICSA-24-1",
  ]);
});

test.each([
  ["9.0", undefined],
  ["9.6", "not_fixed"],
])("Red Hat's fix in 9.2 against affected in %s", (release, fixState) => {
  const document = redHatVex(CVE, [
    ["9.2", "vim", "fixed", "2-1.el9_2"],
    [release, "vim", "not_fixed"],
  ]);
  expect(readVexRecord(identifyVex(document).record).affected.map((entry) => entry.fixState)).toEqual([fixState]);
});
