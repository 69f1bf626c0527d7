import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { sha256 } from "../../domain/common/canonical-json.js";
import { DAY } from "../../domain/common/time.js";
import { SOURCES } from "../../sources/registry.js";
import {
  channelPackages,
  cweCatalogue,
  epssDay,
  exploitIndexes,
  trackerList,
  zipOf,
} from "../../sources/sample/mirror-files.js";
import {
  advisory,
  cve,
  cveFiles,
  cveMembers,
  ids,
  kev,
  kevFiles,
  nvd,
  nvdFiles,
  osvFiles,
  osvZip,
  utf16,
} from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { startUpstream } from "../support/upstream.js";
import {
  acmeAdvisory,
  amazonFiles,
  endOfLifeFiles,
  providerFiles,
  redHatFiles,
  redHatVex,
} from "../support/vendors.js";

const RED_HAT_MIRRORS = Object.fromEntries(
  await Promise.all(
    [0, 20, 21, 30, 31].map(async (count) => [count, await redHatFiles(ids(count).map((id) => redHatVex(id)))]),
  ),
);

/** Each source's mirror with `count` records. The first file is the one that holds them. */
const MIRRORS = {
  exploits: (count) =>
    exploitIndexes({ exploitdb: ids(count).map((id, index) => [index + 1, id, 'A "title", quoted', "2024-01-01"]) }),
  tracker: (count) => trackerList(ids(count).map((id, index) => [index + 1, `widget: ${id}`, "open", "2024-01-01"])),
  pkgset: (count) =>
    channelPackages(
      "nixos-unstable",
      "a".repeat(40),
      ids(count).map((id) => [id, "1.0", `https://example.com/${sha256(id)}`]),
    ),
  cvelist: (count) => cveFiles(ids(count).map((id) => cve(id))),
  nvd: (count) => nvdFiles(ids(count).map((id) => nvd(id))),
  osv: (count) => osvFiles(ids(count).map((id) => advisory(`GHSA-${id}`))),
  kev: (count) => kevFiles(ids(count).map((id) => kev(id))),
  epss: (count) =>
    epssDay(
      "2024-06-01",
      ids(count).map((id) => [id, 0.1, 0.2]),
    ),
  cwe: (count) =>
    cweCatalogue(
      ids(count).map((_, index) => [index + 1, "Name", "Meaning"]),
      "4.15",
      "2024-07-16",
    ),
  redhat: (count) => RED_HAT_MIRRORS[count],
  csaf: (count) => ({
    ...providerFiles(ids(count).map((id, index) => acmeAdvisory(`ACME-${index}`, id))),
    "csaf/providers.txt": "acme\n",
  }),
  amazon: (count) => amazonFiles(ids(count).map((id, index) => [`ALAS-${index}`, id])),
  endoflife: (count) => endOfLifeFiles(Object.fromEntries(ids(count).map((id) => [id, [["1", "2024-01-01"]]]))),
};

/** Records leave these sources when they leave its files. */
const WHOLE_SETS = ["kev", "epss", "exploits", "pkgset", "csaf", "amazon", "endoflife"];

function corrupt(files, change) {
  const [[name, content]] = Object.entries(files);
  return { ...files, [name]: change(Buffer.from(content)) };
}

describe.each(
  SOURCES.filter(({ name, optionalInMirror }) => !optionalInMirror || name in MIRRORS).map(({ name }) => name),
)("%s", (name) => {
  const mirror = MIRRORS[name];

  test("loads, and the same files again make no generation", async () => {
    const lake = await Lake.open();
    expect(await lake.ingest(mirror(30))).toMatchObject({ errors: [], generation: 1 });
    expect(await lake.source(name)).toMatchObject({ loaded: true, records: 30, quarantined: 0, lastError: null });
    expect(await lake.ingest(mirror(30))).toMatchObject({ published: false, generation: 1 });
    expect(await lake.ingest(mirror(30), { full: true })).toMatchObject({ snapshots: 0, changed: {} });
  });

  test("loads from a mirror's URL, and then downloads no data again", async () => {
    const files = mirror(30);
    const index = Object.keys(files).map((path) => `<a href="${path.split("/")[1]}">file</a>`);
    const upstream = await startUpstream({ ...files, [`${name}/`]: index.join("\n") });
    const lake = await Lake.open({}, { offline: true });
    expect((await lake.ingest(upstream.url, { sources: [name] })).errors).toEqual([]);
    expect((await lake.source(name)).records).toBe(30);
    upstream.served();
    expect((await lake.ingest(upstream.url, { sources: [name] })).published).toBe(false);
    // A CSAF provider's first file only lists its documents.
    expect(upstream.served()).not.toContain(Object.keys(files)[name === "csaf" ? 1 : 0]);
  });

  test.each([
    ["truncated", () => corrupt(mirror(31), (bytes) => bytes.subarray(0, bytes.length * 0.6)), /cut short/],
    ["empty", () => corrupt(mirror(31), () => ""), /is empty/],
    ["HTML", () => corrupt(mirror(31), () => "<!DOCTYPE html><html><body>Blocked</body></html>"), /HTML page/],
    ["recordless", () => mirror(0), /is empty/],
    ["shrunken", () => mirror(20), /has shrunk: it lacks 10 of 30 stored records/],
  ])("a %s download fails by name, keeps the data, and clears when mended", async (_, bad, cause) => {
    const lake = await Lake.open();
    await lake.ingest(mirror(30));
    expect((await lake.ingest(bad())).errors).toEqual([expect.stringMatching(cause)]);
    expect(await lake.source(name)).toMatchObject({
      state: "failing",
      records: 30,
      lastError: { message: expect.stringMatching(cause) },
    });
    expect((await lake.ingest(bad())).published).toBe(false);
    await lake.ingest(mirror(30));
    expect(await lake.source(name)).toMatchObject({ records: 30, lastError: null });
  });

  test("--allow-shrink accepts a smaller copy, and only a whole set loses records", async () => {
    const lake = await Lake.open();
    await lake.ingest(mirror(30));
    expect((await lake.ingest(mirror(20), { allowShrink: true })).errors).toEqual([]);
    expect((await lake.source(name)).records).toBe(WHOLE_SETS.includes(name) ? 20 : 30);
    expect((await lake.ingest(mirror(21))).errors).toEqual([]);
  });
});

describe("one bad record", () => {
  const [good, bad] = ids(2);
  const path = `cves/2024/1xxx/${bad}.json`;

  test.each([
    ["cut short", '{"cveMetadata": {', /not JSON/],
    ["without an id", "{}", /cveId is not a CVE id/],
    [
      "nested without end",
      JSON.stringify(cve(bad)).replace("{", `{"x":${"[".repeat(200)}${"]".repeat(200)},`),
      /nested more than 100/,
    ],
  ])("%s is quarantined once, with its reason", async (_, content, reason) => {
    const lake = await Lake.open();
    expect((await lake.ingest(cveFiles([cve(good)], { [path]: content }))).errors).toEqual([]);
    await lake.ingest(cveFiles([cve(good, { score: 9.8 })], { [path]: content }));
    expect(await lake.source("cvelist")).toMatchObject({ records: 1, quarantined: 1 });
    expect(await lake.sql("SELECT id, reason FROM quarantine")).toEqual([
      { id: bad, reason: expect.stringMatching(reason) },
    ]);
    expect(await lake.column("SELECT count(*) FROM observations WHERE kind = 'quarantined'")).toEqual([1]);
  });

  test("leaves the last good version standing, and leaves quarantine when mended", async () => {
    const lake = await Lake.open();
    await lake.ingest(cveFiles([cve(good), cve(bad, { score: 9.8 })]));
    await lake.ingest(cveFiles([cve(good)], { [path]: "{" }));
    expect((await lake.cve(bad)).canonical.cvssScore).toBe(9.8);
    await lake.ingest(cveFiles([cve(good), cve(bad, { score: 9.8 })]));
    expect([(await lake.source("cvelist")).quarantined, await lake.sql("FROM quarantine")]).toEqual([0, []]);
  });

  test("is quarantined in every source that has records", async () => {
    const lake = await Lake.open();
    const { errors } = await lake.ingest({
      ...nvdFiles([nvd(good), { id: "nonsense" }]),
      ...kevFiles([kev(good), kev("CVE-24-1")]),
      ...epssDay("2024-06-01", [
        [good, 0.1, 0.2],
        [bad, "n/a", 0.2],
      ]),
      "osv/npm/all.zip": osvZip([advisory("GHSA-1"), advisory("GHSA-2", { affected: "all" })]),
    });
    expect([errors, await lake.column("SELECT source FROM quarantine ORDER BY 1")]).toEqual([
      [],
      ["epss", "kev", "nvd", "osv"],
    ]);
  });

  test("that only breaks the schema is kept, with a warning", async () => {
    const lake = await Lake.open();
    await lake.ingest(osvFiles([advisory("GHSA-1", { references: [{ type: "WEB", url: "not a url" }] })]));
    expect(await lake.sql("SELECT kind, note FROM observations")).toEqual([
      { kind: "record", note: "a reference is not a URL" },
    ]);
  });

  test("among none that is good fails the source", async () => {
    const { errors } = await (await Lake.open()).ingest({ "cvelist/cves.zip": zipOf({ [path]: "{}" }) });
    expect(errors).toEqual([expect.stringMatching(/none of the 1 record .* can be read: cveMetadata/)]);
  });
});

test("a feed that does not match its .meta is refused", async () => {
  const files = {
    ...nvdFiles([nvd("CVE-2024-1000")]),
    "nvd/nvdcve-2.0-2024.json.gz": gzipSync(JSON.stringify({ vulnerabilities: [{ cve: nvd("CVE-2024-1001") }] })),
  };
  expect((await (await Lake.open()).ingest(files)).errors).toEqual([
    expect.stringContaining("does not match the SHA-256"),
  ]);
});

test("a catalogue that miscounts its entries is refused", async () => {
  const files = corrupt(kevFiles([kev("CVE-2024-1000")]), (bytes) => String(bytes).replace('"count":1', '"count":2'));
  expect((await (await Lake.open()).ingest(files)).errors).toEqual([
    expect.stringContaining("states a count of 2 but holds 1"),
  ]);
});

test("one ecosystem's failure leaves the others to load", async () => {
  const lake = await Lake.open();
  await lake.ingest({ ...osvFiles([advisory("GHSA-1")]), "osv/Red Hat/all.zip": "junk" });
  expect((await lake.source("osv")).parts.map(({ name, loaded, records }) => [name, loaded, records])).toEqual([
    ["Red Hat", false, null],
    ["npm", true, 1],
  ]);
});

test("files as people save them give the same records", async () => {
  const [record, entry] = [cve("CVE-2024-1000", { description: "Größe" }), kev("CVE-2024-1000")];
  const clean = {
    ...cveFiles([record]),
    ...kevFiles([entry]),
    ...osvFiles([advisory("GHSA-1")]),
    ...nvdFiles([nvd("CVE-2024-1000")]),
  };
  const saved = {
    "CVEList/CVES.ZIP": zipOf({
      "cves.zip": zipOf({
        "cves/2024/1xxx/cve-2024-1000.JSON": utf16(JSON.stringify(record, null, 2)),
        "cves/delta.json": "{}",
      }),
    }),
    "kev/known_exploited_vulnerabilities.json": utf16(clean["kev/known_exploited_vulnerabilities.json"]),
    "osv/ecosystems.txt": "\ufeffnpm\r\n\r\n",
    "osv/NPM/all.zip": clean["osv/npm/all.zip"],
    "nvd/nvdcve-2.0-2024.json.gz": clean["nvd/nvdcve-2.0-2024.json.gz"],
    "nvd/nvdcve-2.0-2024.meta": utf16(clean["nvd/nvdcve-2.0-2024.meta"].toUpperCase()),
  };
  const hashes = async (files) => {
    const lake = await Lake.open();
    expect((await lake.ingest(files)).errors).toEqual([]);
    return lake.sql("SELECT source, part, id, hash FROM observations ORDER BY ALL");
  };
  expect(await hashes(saved)).toEqual(await hashes(clean));
});

test("a record in several ecosystems is observed once, and an older copy never replaces it", async () => {
  const lake = await Lake.open();
  const [older, newer] = [
    advisory("GHSA-1"),
    advisory("GHSA-1", { modified: "2024-07-01T00:00:00Z", summary: "Newer" }),
  ];
  await lake.ingest({ ...osvFiles([newer], "Maven"), ...osvFiles([older], "npm") });
  await lake.ingest({ ...osvFiles([newer], "Maven"), ...osvFiles([older, advisory("GHSA-2")], "npm") });
  expect(await lake.column("SELECT summary FROM observations JOIN advisories USING (id) WHERE id = 'GHSA-1'")).toEqual([
    "Newer",
  ]);
});

test("a stalled source shows its age although every poll succeeds", async () => {
  const now = Date.parse("2024-07-06T00:00:00Z");
  const lake = await Lake.open();
  const stamps = { updated: "2024-07-05T23:00:00Z" };
  const files = {
    "cvelist/cves.zip": zipOf(cveMembers([cve("CVE-2024-1000", stamps)])),
    ...nvdFiles([nvd("CVE-2024-2000"), nvd("CVE-2024-2001", { modified: "2999-01-01T00:00:00" })]),
  };
  await lake.ingest(files, { now: new Date(now).toISOString() });
  expect(await lake.source("cvelist", now)).toMatchObject({ state: "ok", ageHours: 1 });
  expect(await lake.source("nvd", now)).toMatchObject({
    state: "stale",
    ageHours: 35 * 24,
    reason: "the newest record is 35 days old",
    lastError: null,
  });
  expect(await lake.source("cvelist", now + DAY)).toMatchObject({
    state: "stale",
    reason: "baseline: not checked for 24 hours",
  });
  await lake.ingest(files, { now: new Date(now + DAY).toISOString() });
  expect((await lake.source("cvelist", now + DAY)).state).toBe("ok");
});

test("an older copy shows its own age, and an older or future release is refused", async () => {
  const lake = await Lake.open();
  const [first, second] = ids(2);
  const copy = (updated) => cveFiles([cve(first, { updated: "2024-01-01T00:00:00Z" }), cve(second, { updated })]);
  await lake.ingest({ ...copy("2024-06-01T00:00:00Z"), ...kevFiles([kev(first)]) });
  const { errors } = await lake.ingest({
    ...copy("2023-01-01T00:00:00Z"),
    ...kevFiles([kev(first)], "2024-03-01T00:00:00Z"),
  });
  expect([(await lake.source("cvelist")).dataAsOf, errors]).toEqual([
    "2024-01-01T00:00:00.000Z",
    [expect.stringContaining("older than the stored one")],
  ]);
  const future = { ...kevFiles([kev(first)], "2999-01-01T00:00:00Z"), ...epssDay("2999-01-01", [[first, 0.1, 0.1]]) };
  expect((await lake.ingest(future)).errors).toEqual(Array(2).fill(expect.stringContaining("in the future")));
});

test("KEV loses no entry while one cannot be read, and loses it once all can", async () => {
  const lake = await Lake.open();
  const entries = ids(30).map((id) => kev(id));
  await lake.ingest(kevFiles(entries));
  await lake.ingest(kevFiles([kev("CVE-24-1000"), ...entries.slice(1)]));
  expect(await lake.source("kev")).toMatchObject({ records: 30, quarantined: 1 });
  await lake.ingest(kevFiles(entries.slice(1)));
  expect(await lake.source("kev")).toMatchObject({ records: 29, quarantined: 0 });
});

test("an EPSS day whose rows cannot be read has shrunk", async () => {
  const lake = await Lake.open();
  await lake.ingest(MIRRORS.epss(30));
  const { errors } = await lake.ingest(
    epssDay(
      "2024-06-02",
      ids(30).map((id, index) => [id, index < 5 ? 0.1 : "NA", 0.2]),
    ),
  );
  expect(errors).toEqual([expect.stringContaining("has shrunk")]);
});

test("a part that only ever failed is forgotten once it is gone", async () => {
  const lake = await Lake.open();
  await lake.ingest({ ...MIRRORS.osv(1), "osv/stray/notes": "" });
  expect((await lake.source("osv")).state).toBe("failing");
  await lake.ingest(MIRRORS.osv(1));
  expect((await lake.source("osv")).lastError).toBeNull();
});
