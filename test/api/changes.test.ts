import { beforeAll, expect, test } from "vitest";
import { CHANGE_KINDS } from "../../domain/ingest/changes.js";
import { channelPackages, trackerList } from "../../sources/sample/mirror-files.js";
import { startApi } from "../support/api.js";
import { allChanges, replayed } from "../support/changes.js";
import { advisory, cve, cveFiles, epssDay, ids, kev, kevFiles, osvFiles, rejected } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";

const [A, B, C, D] = ids(4);
const LISTED = ids(12, 2020).map((id) => kev(id));
const cna = {
  affected: [
    {
      vendor: "acme",
      product: "gadget",
      versions: [{ version: "0", lessThan: "2.0", status: "affected", versionType: "semver" }],
    },
  ],
  references: [{ url: "https://github.com/acme/gadget/security" }],
};

let lake;
beforeAll(async () => {
  lake = await Lake.open();
  const gadget = (version, revision) =>
    channelPackages("nixos-unstable", revision.repeat(40), [["gadget", version, "https://github.com/acme/gadget"]]);
  for (const files of [
    {
      ...cveFiles([cve(A, { score: 3.7 }), cve(B, { score: 7.5 }), cve(C), cve(D, { cna })]),
      ...kevFiles([...LISTED, kev(B)]),
      ...gadget("1.0", "a"),
    },
    {
      ...osvFiles([advisory("GHSA-one", { aliases: [C] }), advisory("GHSA-two", { name: "other" })]),
      ...epssDay("2024-06-01", [[A, 0.01, 0.5]]),
      ...trackerList([[1, `gadget: ${D}`, "open", "2024-05-01"]]),
    },
    {
      ...cveFiles([cve(A, { score: 9.8 }), rejected(B), cve(C), cve(D, { cna })]),
      ...kevFiles([...LISTED, kev(A)]),
      ...epssDay("2024-06-02", [[A, 0.9, 0.99]]),
      ...gadget("2.0", "b"),
    },
    {
      ...osvFiles([
        advisory("GHSA-one", { aliases: [C], score: 7.5 }),
        advisory("GHSA-two", { name: "other", withdrawn: "2024-06-02T00:00:00Z" }),
      ]),
      ...trackerList([[1, `gadget: ${D}`, "closed", "2024-05-01"]]),
    },
  ]) {
    await lake.ingest(files);
    await lake.followUp({ recompute: false });
  }
});

test("lists every kind in order and without gaps, whatever the page size, also after compaction and a rebuild", async () => {
  const api = await startApi(lake);
  const changes = await allChanges(api);
  expect(changes.map(({ cursor }) => cursor)).toEqual(changes.map((_, at) => String(at + 1)));
  expect(new Set(changes.map(({ kind }) => kind))).toEqual(new Set(CHANGE_KINDS));
  await lake.compact();
  await lake.rebuild();
  await api.watcher.refresh();
  expect(await allChanges(api, "limit=7")).toEqual(changes);
});

test("a replay ends with the current severities and KEV set", async () => {
  const api = await startApi(lake);
  const { severities, kev: listed } = replayed(await allChanges(api));
  for (const id of ids(4)) expect(severities[id], id).toBe((await api.data(`/cve/${id}/dossier`)).canonical.severity);
  expect([severities[A], listed]).toEqual(["critical", await lake.column("SELECT cve_id FROM kev ORDER BY 1")]);
});

test.each([
  ["kind=kev_removed,CVE_REJECTED&limit=1", [B]],
  ["severity=critical&kind=cve_rescored", [A]],
  ["package=widget", [C, "GHSA-one"]],
  ["package=gadget&kind=pkgset_verdict", [D]],
  ["package=it's", []],
])("filters by %s", async (query, expected) => {
  expect([...new Set((await allChanges(await startApi(lake), query)).map(({ id }) => id))].sort()).toEqual(expected);
});

test("refuses a cursor or filter that it cannot honour", async () => {
  const api = await startApi(lake);
  const statuses = await Promise.all(
    ["since=99999", "since=soon", "kind=gossip", "ecosystem=npm"].map(
      async (query) => (await api.get(`/changes?${query}`)).status,
    ),
  );
  expect(statuses).toEqual([409, 400, 422, 422]);
  expect(await api.data("/changes?since=now")).toMatchObject({
    changes: [],
    next: String((await lake.manifest()).lastChange),
    hasMore: false,
  });
  expect((await (await startApi(await Lake.open())).get("/changes")).status).toBe(503);
});
