// The checked facts about the corpus's vendor files.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { CORPUS, HAS_CORPUS } from "../support/corpus.js";
import { Lake } from "../support/lake.js";

describe.skipIf(!HAS_CORPUS)("the corpus's vendors (skipped where there is none)", () => {
  let lake;
  beforeAll(async () => {
    lake = await Lake.open();
    expect((await lake.ingest(join(CORPUS, "vendors"))).errors).toEqual([]);
  });
  const findingOf = async (purl, cve) => {
    const { findings } = await (await startApi(lake)).data(`/purl/${encodeURIComponent(purl)}`);
    return findings.find(({ cves }) => cves.includes(cve));
  };

  test("every hash and signature holds", async () => {
    expect(await lake.sql("FROM quarantine")).toEqual([]);
    const { parts } = await lake.source("csaf");
    expect(parts.map(({ name, records }) => [name, records])).toEqual([
      ["cisa", 56],
      ["samples", 4],
      ["stackable", 23],
    ]);
  });

  test.each([
    ["pkg:rpm/redhat/vim@7.4.629-8.el7_9?epoch=2&distro=rhel-7.9", "CVE-2023-0049", "wont_fix"],
    ["pkg:rpm/redhat/vim@8.0.1763-19.el8?epoch=2&distro=rhel-8.8", "CVE-2023-0049", "wont_fix"],
    ["pkg:rpm/redhat/vim@8.2.2637-20.el9_1?epoch=2&distro=rhel-9.2", "CVE-2023-0049", "wont_fix"],
    ["pkg:rpm/redhat/sqlite@3.46.1-3.el10?distro=rhel-10.0", "CVE-2025-29087", "deferred"],
    ["pkg:rpm/redhat/glibc@2.34-100.el9?distro=rhel-9.4", "CVE-2024-2961", "fixed"],
    ["pkg:rpm/amzn/glibc@2.34-52.amzn2023.0.9?distro=amzn-2023", "CVE-2024-2961", "fixed"],
    ["pkg:rpm/amzn/glibc@2.34-52.amzn2023.0.10?distro=amzn-2023", "CVE-2024-2961", undefined],
    ["pkg:rpm/amzn/glibc@2.26-64.amzn2?distro=amzn-2", "CVE-2024-2961", "fixed"],
    ["pkg:rpm/amzn/glibc@2.26-64.amzn2.0.1?distro=amzn-2", "CVE-2024-2961", undefined],
  ])("%s has %s as %s", async (purl, cve, fixState) => {
    expect((await findingOf(purl, cve))?.fixState).toBe(fixState);
  });
});
