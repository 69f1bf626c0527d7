// An upgrade derives again only what is outdated, once, and everything else answers meanwhile.
import { describe, expect, onTestFinished, test } from "vitest";
import { BUILDERS } from "../../../features/builders.js";
import { SCHEMA } from "../../../features/schema.js";
import { sourceNamed } from "../../../sources/registry.js";
import { datasetsToUpgrade } from "../../../warehouse/publish/plan-rebuild.js";
import { startApi } from "../../support/api.js";
import { contentsOf } from "../../support/contents.js";
import { advisory, cve, cveFiles, ids, kev, kevFiles, osvFiles, unrelatedAdvisories } from "../../support/fixtures.js";
import { Lake } from "../../support/lake.js";

const [CVE] = ids(1);
const WIDGET = "/purl/pkg:npm/widget@1.0.0";
const MIRROR = {
  ...cveFiles([cve(CVE, { score: 9.8 })]),
  ...kevFiles([kev(CVE)]),
  ...osvFiles([advisory("GHSA-1", { aliases: [CVE] }), ...unrelatedAdvisories()]),
};

async function filledLake() {
  const lake = await Lake.open();
  await lake.ingest(MIRROR);
  await lake.followUp();
  return lake;
}

const outdate = (lake, name) => lake.rewriteManifest(({ datasets }) => void datasets[name].version--);

/** Runs an upgrade, and names the datasets whose files it replaced. */
async function datasetsRewrittenByUpgrade(lake) {
  const before = await lake.manifest();
  await lake.upgrade();
  const after = await lake.manifest();
  const filesOf = ({ datasets }, name) => datasets[name]?.segments.map(({ key }) => key).join();
  return Object.keys(after.datasets)
    .filter((name) => filesOf(before, name) !== filesOf(after, name))
    .sort();
}

/** Changes a source as a later release would, for the length of one test. */
function changeSource(name, members) {
  const source = sourceNamed(name);
  const original = { ...source };
  const restore = () => void Object.assign(source, original);
  Object.assign(source, members);
  onTestFinished(restore);
  return restore;
}

describe("a raised dataset version", () => {
  test.each([
    ["kev", ["kev"]],
    ["packages", ["packages"]],
    ["documents", ["documents"]],
  ])("of %s rebuilds %j, with the same content as before", async (name, rebuilt) => {
    const lake = await filledLake();
    const contents = await contentsOf(lake);
    await outdate(lake, name);
    expect(await datasetsRewrittenByUpgrade(lake)).toEqual(rebuilt);
    await lake.followUp();
    expect(await contentsOf(lake)).toEqual(contents);
  });

  test("rebuilds the dependents too, and nothing else", async () => {
    const lake = await filledLake();
    const contents = await contentsOf(lake);
    await outdate(lake, "history");
    const rebuilt = await datasetsRewrittenByUpgrade(lake);
    expect(rebuilt).toEqual(expect.arrayContaining(["history", "facts", "cves", "cve_scores"]));
    expect(rebuilt.filter((name) => ["records", "links", "packages", "advisories"].includes(name))).toEqual([]);
    await lake.followUp();
    expect(await contentsOf(lake)).toEqual(contents);
  });

  test("is acted on once, however many Schedules ask", async () => {
    const lake = await filledLake();
    await outdate(lake, "facts");
    const { generation } = await lake.manifest();
    for (let schedule = 0; schedule < 3; schedule++) await lake.upgrade();
    expect((await lake.manifest()).generation).toBe(generation + 1);
  });

  test("leaves every other dataset answering, before the rebuild and during it", async () => {
    const lake = await filledLake();
    await outdate(lake, "documents");
    const api = await startApi(lake);
    const statuses = async () => {
      await api.watcher.catchUp();
      const answers = await Promise.all([`/cve/${CVE}`, WIDGET, "/kev/recent"].map((path) => api.get(path)));
      return answers.map(({ status }) => status);
    };
    expect(await statuses()).toEqual([503, 200, 200]);
    expect((await api.get("/health")).text).toContain('"outdated":["documents"]');
    await lake.upgrade({ beforeCommit: async () => expect(await statuses()).toEqual([503, 200, 200]) });
    expect(await statuses()).toEqual([200, 200, 200]);
  });

  test("makes a scan fail, and never pass, while its advisories are outdated", async () => {
    const lake = await filledLake();
    await outdate(lake, "packages");
    const { status, text } = await (await startApi(lake)).get(WIDGET);
    expect([status, text]).toEqual([503, expect.stringContaining("Another release derived this store's packages")]);
  });

  test("makes the table's SQL view an error, and leaves the other views", async () => {
    const lake = await filledLake();
    await outdate(lake, "kev");
    for (const query of [
      "SELECT count(*) FROM kev",
      "FROM kev WHERE cve_id = 'x'",
      "FROM cves JOIN kev ON id = cve_id LIMIT 0",
    ])
      await expect(lake.sql(query)).rejects.toThrow("Another release derived this store's kev");
    expect(await lake.column("SELECT id FROM cves")).toEqual([CVE]);
  });

  test("holds an ingest back until the rebuild", async () => {
    const lake = await filledLake();
    await outdate(lake, "kev");
    await expect(lake.ingest(cveFiles([cve(CVE, { score: 5.3 })]))).rejects.toThrow("Another release derived");
  });
});

describe("a raised parser version", () => {
  test("reads the stored records again, while the old answers are still served", async () => {
    const lake = await filledLake();
    const { claims } = sourceNamed("osv");
    const reworded = (record, options) => ({ ...claims.advisory(record, options), title: "Read again" });
    changeSource("osv", { parserVersion: sourceNamed("osv").parserVersion + 1, claims: { advisory: reworded } });
    const summary = async () => (await (await startApi(lake)).data(WIDGET)).findings[0].summary;

    expect(await summary()).toBe("Summary of GHSA-1");
    expect(await datasetsRewrittenByUpgrade(lake)).not.toContain("records");
    expect(await summary()).toBe("Read again");
    expect(datasetsToUpgrade(SCHEMA, BUILDERS, await lake.manifest())).toEqual([]);
  });

  test("turns a quarantined record that the new parser accepts into a record", async () => {
    const { identify, parserVersion } = sourceNamed("osv");
    const restore = changeSource("osv", {
      identify(record) {
        if (record.id === "GHSA-1") throw new Error("the old parser refuses it");
        return identify(record);
      },
    });
    const lake = await filledLake();
    const status = async () => (await (await startApi(lake)).data(WIDGET)).status;
    expect([await status(), await lake.column("SELECT id FROM quarantine")]).toEqual(["not_checked", ["GHSA-1"]]);

    restore();
    changeSource("osv", { parserVersion: parserVersion + 1 });
    await lake.upgrade();
    expect([await status(), await lake.column("SELECT id FROM quarantine")]).toEqual(["affected", []]);
    expect(await lake.column("SELECT id FROM changes WHERE kind = 'advisory_added'")).toContain("GHSA-1");
  });

  test("is refused by the release before it", async () => {
    const lake = await filledLake();
    await lake.rewriteManifest((manifest) => void (manifest.parsers = { kev: sourceNamed("kev").parserVersion + 1 }));
    await expect(lake.rebuild()).rejects.toThrow("A later release wrote this store's kev");
  });
});
