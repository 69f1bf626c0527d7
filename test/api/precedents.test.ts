// Nixpkgs without silent zeros: what one CVE shows about a package holds for others.
import { expect, test } from "vitest";
import { channelPackages, trackerList } from "../../sources/sample/mirror-files.js";
import { startApi } from "../support/api.js";
import { ADP, cve, cveFiles, ids } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { vulnlake } from "../support/processes.js";

const [SHOWN, SPARSE, NAMESAKE, TRACKED, TRACKED_TOO] = ids(5);
const flaw = (id, vendor, product, ...urls) =>
  cve(id, {
    cna: {
      affected: [{ vendor, product, versions: [{ version: "0", lessThan: "2.0", status: "affected" }] }],
      references: urls.map((url) => ({ url })),
    },
  });
const CHANNEL = channelPackages("nixos-unstable", "a".repeat(40), [
  ["relay", "1.0", "https://github.com/mesh-team/relay"],
  ["pipe", "1.0", "https://tools.example.org/p"],
  ["quiet", "1.0", "https://quiet.example.net"],
]);
const SPARSE_RECORDS = [flaw(SPARSE, "Bigcorp", "Relay"), flaw(NAMESAKE, "Othercorp", "Relay")];
const CORROBORATING = flaw(SHOWN, "Bigcorp", "Relay", "https://github.com/mesh-team/relay/commit/1");

async function mapped(lake, files) {
  await lake.ingest(files, { allowShrink: true });
  await lake.followUp({ recompute: false });
  return lake.column("SELECT concat_ws(' ', cve_id, attr, identity) FROM pkgset_mappings ORDER BY 1");
}

test("a vendor's product that one CVE corroborates holds for the others, for as long as that CVE says so", async () => {
  const lake = await Lake.open();
  expect(await mapped(lake, { ...CHANNEL, ...cveFiles(SPARSE_RECORDS) })).toEqual([]);
  expect(await mapped(lake, cveFiles([...SPARSE_RECORDS, CORROBORATING]))).toEqual([
    `${SHOWN} relay repository`,
    `${SPARSE} relay other_cve`,
  ]);
  expect(await mapped(lake, cveFiles([...SPARSE_RECORDS, flaw(SHOWN, "Bigcorp", "Relay")]))).toEqual([]);
});

test("so does an attribute that a tracker issue lists", async () => {
  const records = [TRACKED, TRACKED_TOO].map((id) => flaw(id, "Bigcorp", "Pipe"));
  const issues = trackerList([
    [1, `pipe: ${TRACKED}`, "open", "2024-05-01", { body: "## Affected packages\n- `pipe`" }],
  ]);
  expect(await mapped(await Lake.open(), { ...CHANNEL, ...cveFiles(records), ...issues })).toEqual([
    `${TRACKED} pipe tracker_issue`,
    `${TRACKED_TOO} pipe other_cve`,
  ]);
});

test("an attribute's list offers its name-only matches as unconfirmed, and an empty one proves nothing", async () => {
  const lake = await Lake.open();
  await mapped(lake, { ...CHANNEL, ...cveFiles([...SPARSE_RECORDS, CORROBORATING]) });
  const api = await startApi(lake);
  expect(await api.data("/distro/exposure?attribute=relay")).toMatchObject({
    total: 2,
    unconfirmed: { total: 1, cves: [{ cve: NAMESAKE }] },
  });
  expect(await api.data("/distro/exposure?attribute=quiet")).toMatchObject({
    total: 0,
    note: expect.stringContaining("does not prove"),
  });
  const printed = async (attribute) => (await vulnlake(["cves", "--attribute", attribute, "--data", lake.data])).stdout;
  expect(await printed("relay")).toMatch(new RegExp(`Unconfirmed[^]*${NAMESAKE}`));
  expect(await printed("quiet")).toContain("does not prove");
});

test("adp's shortened name does not make a CVE about a sibling project this one's", async () => {
  const sibling = flaw(SPARSE, "Bigcorp", "relay-builder", "https://github.com/fans/relay-builder");
  sibling.containers.adp = [
    { providerMetadata: { orgId: ADP, shortName: "CISA-ADP" }, affected: [{ vendor: "Bigcorp", product: "relay" }] },
  ];
  expect(await mapped(await Lake.open(), { ...CHANNEL, ...cveFiles([CORROBORATING, sibling]) })).toEqual([
    `${SHOWN} relay repository`,
  ]);
});
