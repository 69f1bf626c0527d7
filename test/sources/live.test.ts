import { describe, expect, test } from "vitest";
import { cvePath } from "../../sources/cvelist/record.js";
import {
  advisory,
  cve,
  cveMembers,
  cweCatalogue,
  deltaRun,
  epssDay,
  ids,
  kev,
  kevFiles,
  nvd,
  nvdFiles,
  osvZip,
  zipOf,
} from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { json, startUpstream } from "../support/upstream.js";

async function live(source, paths = {}, access = {}) {
  const [upstream, lake] = await Promise.all([startUpstream(paths), Lake.open({}, access)]);
  const ingest = (now) => lake.ingest({ urls: upstream.urls }, { sources: [source], now: new Date(now).toISOString() });
  return { upstream, lake, ingest, scoreOf: async (id) => (await lake.cve(id))?.canonical.cvssScore };
}

describe("the CVE List", () => {
  const [A, B, C] = ids(3);

  async function cveList() {
    const world = await live("cvelist");
    const { paths, url } = world.upstream;
    const log = [deltaRun("2024-06-01T00:00:00Z", [])];
    const writeLog = () => (paths["raw/cves/deltaLog.json"] = JSON.stringify(log));
    writeLog();
    const release = (day, baseline, sinceMidnight = []) => {
      const names = [`${day}_all_CVEs_at_midnight.zip.zip`, `${day}_delta_CVEs_at_0100Z.zip`];
      paths[`assets/${names[0]}`] = zipOf({
        "cves.zip": zipOf({ ...cveMembers(baseline), "cves/deltaLog.json": "[]" }),
      });
      paths[`assets/${names[1]}`] = zipOf(
        Object.fromEntries(
          sinceMidnight.map((record) => [`deltaCves/${record.cveMetadata.cveId}.json`, JSON.stringify(record)]),
        ),
      );
      for (const name of names)
        paths[`download/${name}`] = (response) => response.writeHead(302, { location: `/assets/${name}` }).end();
      paths["releases/latest"] = JSON.stringify({
        assets: names.map((name) => ({ name, browser_download_url: `${url}/download/${name}` })),
      });
    };
    const serveRecord = (id, score, updated) =>
      (paths[`raw/${cvePath(id)}`] = JSON.stringify(cve(id, { score, updated })));
    const change = (time, id, score) => {
      if (score) serveRecord(id, score, time);
      log.unshift(deltaRun(time, [id]));
      writeLog();
    };
    return { ...world, log, writeLog, release, change, serveRecord };
  }

  test("loads the baseline with what came after it, then only deltas, then nothing", async () => {
    const { upstream, ingest, release, change, scoreOf } = await cveList();
    release("2024-06-10", [cve(A, { score: 3.7 }), cve(B, { score: 3.7 })], [cve(A, { score: 5.3 })]);
    change("2024-06-10T01:20:00Z", B, 7.5);
    expect((await ingest("2024-06-10T01:30Z")).errors).toEqual([]);
    expect([await scoreOf(A), await scoreOf(B)]).toEqual([5.3, 7.5]);
    upstream.served();
    change("2024-06-10T01:33:00Z", C, 9.8);
    await ingest("2024-06-10T01:35Z");
    expect([await scoreOf(C), [...new Set(upstream.served())]]).toEqual([
      9.8,
      ["raw/cves/deltaLog.json", `raw/${cvePath(C)}`],
    ]);
    expect([(await ingest("2024-06-10T01:40Z")).published, upstream.served()]).toEqual([false, []]);
  });

  test("the daily baseline brings a record that no delta named, and rolls none back", async () => {
    const { lake, ingest, release, change, scoreOf } = await cveList();
    release("2024-06-10", [cve(A, { score: 3.7 })]);
    await ingest("2024-06-10T02:00Z");
    change("2024-06-11T00:10:00Z", A, 9.8);
    await ingest("2024-06-11T00:15Z");
    release("2024-06-11", [cve(A, { score: 3.7 }), cve(B, { score: 7.5 })]);
    await ingest("2024-06-11T03:00Z");
    expect([await scoreOf(A), await scoreOf(B)]).toEqual([9.8, 7.5]);
    expect(await lake.column(`SELECT cvss_score FROM cve_audit WHERE cve_id = '${A}' ORDER BY generation`)).toEqual([
      3.7, 9.8,
    ]);
  });

  test("a record that is named but not served yet is awaited, and asked for again", async () => {
    const { lake, ingest, release, change, serveRecord, scoreOf } = await cveList();
    release("2024-06-10", [cve(A)]);
    await ingest("2024-06-10T02:00Z");
    change("2024-06-10T02:03:00Z", B);
    await ingest("2024-06-10T02:05Z");
    expect((await lake.cve(B)).canonical.availability).toBe("awaiting_ingest");
    serveRecord(B, 3.7, "2024-06-09T00:00:00Z");
    await ingest("2024-06-10T02:10Z");
    serveRecord(B, 9.8, "2024-06-10T02:03:00Z");
    await ingest("2024-06-10T02:15Z");
    expect(await scoreOf(B)).toBe(9.8);
  });

  test("a cached record that is older than the one held is not taken", async () => {
    const { lake, ingest, release, change, serveRecord } = await cveList();
    release("2024-06-10", [cve(A, { score: 9.8 })]);
    await ingest("2024-06-10T02:00Z");
    change("2024-06-10T02:03:00Z", A);
    serveRecord(A, 3.7, "2024-05-01T00:00:00Z");
    await ingest("2024-06-10T02:05Z");
    expect(await lake.column("SELECT cvss_score FROM cve_audit")).toEqual([9.8]);
  });

  test("a record that fails keeps the cursor where it was", async () => {
    const { upstream, ingest, release, change, serveRecord, scoreOf } = await cveList();
    release("2024-06-10", [cve(A)]);
    await ingest("2024-06-10T02:00Z");
    change("2024-06-10T02:01:00Z", B);
    change("2024-06-10T02:02:00Z", C, 7.5);
    upstream.paths[`raw/${cvePath(B)}`] = json(500, {});
    expect((await ingest("2024-06-10T02:05Z")).errors).toEqual([expect.stringMatching(/HTTP 500 \(5 attempts\)/)]);
    serveRecord(B, 9.8, "2024-06-10T02:01:00Z");
    await ingest("2024-06-10T02:10Z");
    expect([await scoreOf(B), await scoreOf(C)]).toEqual([9.8, 7.5]);
  });

  test("a log that no longer reaches the cursor brings the archives back, even from behind a day's closing release", async () => {
    const { upstream, ingest, release, log, writeLog, scoreOf } = await cveList();
    release("2024-06-10", [cve(A)]);
    await ingest("2024-06-10T02:00Z");
    release("2024-06-11", [cve(A), cve(B, { score: 9.8 })]);
    upstream.paths.releases = `[${upstream.paths["releases/latest"]}]`;
    upstream.paths["releases/latest"] = JSON.stringify({
      assets: [{ name: "2024-06-10_delta_CVEs_at_end_of_day.zip" }],
    });
    log.splice(0, log.length, deltaRun("2024-06-11T00:50:00Z", []));
    writeLog();
    expect([(await ingest("2024-06-11T01:10Z")).errors, await scoreOf(B)]).toEqual([[], 9.8]);
  });

  test("deltas go on while the releases are refused", async () => {
    const { upstream, ingest, release, change, scoreOf } = await cveList();
    release("2024-06-10", [cve(A)]);
    await ingest("2024-06-10T02:00Z");
    upstream.paths["releases/latest"] = json(
      403,
      {},
      { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Math.round(Date.now() / 1000) + 3000) },
    );
    change("2024-06-12T00:00:00Z", B, 7.5);
    expect([(await ingest("2024-06-12T00:05Z")).errors, await scoreOf(B)]).toEqual([
      [expect.stringMatching(/HTTP 403$/)],
      7.5,
    ]);
  });
});

describe("NVD", () => {
  async function nvdWorld(access = {}) {
    const feeds = [2002, 2003].map((year) =>
      nvdFiles(
        [nvd(`CVE-${year}-1000`, { score: 3.7, modified: "2003-05-01T00:00:00.000" })],
        String(year),
        "2003-06-01T03:00:00-04:00",
      ),
    );
    const api = { records: [], refuse: () => null };
    const page = (response, query) => {
      const refusal = api.refuse(query);
      if (refusal) return refusal(response);
      const matching = api.records.filter(
        ({ lastModified }) => lastModified >= query.lastModStartDate && lastModified <= query.lastModEndDate,
      );
      const vulnerabilities = matching
        .slice(Number(query.startIndex))
        .slice(0, 2)
        .map((record) => ({ cve: record }));
      return json(200, { totalResults: matching.length, startIndex: Number(query.startIndex), vulnerabilities })(
        response,
      );
    };
    const world = await live("nvd", Object.assign({ "nvd-api": page }, ...feeds), access);
    const asked = () => world.upstream.requests.splice(0).filter(({ path }) => path === "nvd-api");
    return { ...world, api, asked, stored: () => world.lake.column("SELECT count(*) FROM cves") };
  }
  const modified = (count, at) => ids(count, 2001).map((id) => nvd(id, { modified: at }));

  test("after a failed page, the next run goes on from it", async () => {
    const { ingest, api, asked, stored, upstream } = await nvdWorld();
    await ingest("2003-06-01T12:00Z");
    api.records = modified(6, "2003-06-01T13:00:00.000");
    api.refuse = ({ startIndex }) =>
      startIndex === "2" && ((response) => response.writeHead(503).end("<html>Down</html>"));
    expect([(await ingest("2003-06-01T18:00Z")).errors, await stored()]).toEqual([
      [expect.stringContaining("HTTP 503")],
      [4],
    ]);
    api.refuse = () => null;
    asked();
    expect([(await ingest("2003-06-01T23:00Z")).errors, await stored()]).toEqual([[], [8]]);
    expect(upstream.requests.filter(({ path }) => path.endsWith(".gz"))).toEqual([]);
    expect(asked().map(({ query }) => [query.lastModStartDate, query.startIndex])).toEqual([
      ["2003-06-01T10:00:00.000", "2"],
      ["2003-06-01T10:00:00.000", "4"],
      ["2003-06-01T16:00:00.000", "0"],
    ]);
  });

  test("throttling and broken bodies are retried, and the key travels in its header", async () => {
    const { ingest, api, asked, stored } = await nvdWorld({ nvdApiKey: "secret" });
    api.records = modified(1, "2003-06-01T08:00:00.000");
    const faults = [
      json(403, {}),
      json(429, {}, { "retry-after": "1" }),
      (response) => response.end('{"totalResults": 1, "vuln'),
    ];
    api.refuse = () => faults.shift();
    expect([(await ingest("2003-06-01T12:00Z")).errors, await stored()]).toEqual([[], [3]]);
    expect(asked().map(({ headers, query }) => [headers.apikey, query.apiKey])).toEqual(
      Array(4).fill(["secret", undefined]),
    );
  });

  test("a 404 is a refusal with a reason, and is not retried", async () => {
    const { ingest, api, asked } = await nvdWorld();
    api.refuse = () => (response) => response.writeHead(404, { message: "Invalid apiKey" }).end();
    expect([(await ingest("2003-06-01T12:00Z")).errors, asked().length]).toEqual([
      [expect.stringContaining("HTTP 404: Invalid apiKey")],
      1,
    ]);
  });

  test("a long gap is read in windows of at most 120 days", async () => {
    const { ingest, asked } = await nvdWorld();
    await ingest("2003-12-01T00:00Z");
    const windows = asked().map(({ query }) => [query.lastModStartDate, query.lastModEndDate]);
    expect(windows).toEqual([
      ["2003-06-01T05:00:00.000", "2003-09-29T05:00:00.000"],
      ["2003-09-29T05:00:00.000", "2003-12-01T00:00:00.000"],
    ]);
  });

  test("a record that leaves the window in mid-paging hides no other", async () => {
    const { ingest, api, lake } = await nvdWorld();
    api.records = modified(4, "2003-06-01T08:00:00.000");
    api.refuse = ({ startIndex }) =>
      void (startIndex === "2" && (api.records[0].lastModified = "2003-06-01T12:00:01.000"));
    await ingest("2003-06-01T12:00Z");
    expect(await lake.column("SELECT id FROM cves WHERE id LIKE 'CVE-2001%' ORDER BY 1")).toEqual(ids(4, 2001));
  });

  test("a year's feed does not roll back what the API said since, even while the API is down", async () => {
    const { ingest, api, upstream, scoreOf } = await nvdWorld();
    const stamp = "2003-06-02T08:00:00.000";
    api.records = [nvd("CVE-2003-1000", { score: 9.8, modified: stamp })];
    await ingest("2003-06-02T12:00Z");
    Object.assign(
      upstream.paths,
      nvdFiles(
        [nvd("CVE-2003-1000", { score: 5.3, modified: stamp }), nvd("CVE-2003-2000", { score: 7.5 })],
        "2003",
        "2003-06-02T09:00:00Z",
      ),
    );
    api.refuse = () => json(503, {});
    await ingest("2003-06-02T14:00Z");
    expect([await scoreOf("CVE-2003-1000"), await scoreOf("CVE-2003-2000")]).toEqual([9.8, 7.5]);
  });
});

describe("OSV", () => {
  async function bucket() {
    const world = await live("osv", { "osv/ecosystems.txt": "Red Hat\n" });
    const current = new Map();
    const publish = (record, folder = "Red Hat") => {
      current.set(record.id, record);
      world.upstream.paths[`osv/${folder}/${record.id}.json`] = JSON.stringify(record);
      const rows = [...current.values()].map(({ modified, id }) => `${modified},${id}\n`);
      world.upstream.paths[`osv/${folder}/modified_id.csv`] = rows.sort().reverse().join("");
    };
    const exportZip = (records, folder = "Red Hat") =>
      (world.upstream.paths[`osv/${folder}/all.zip`] = osvZip(records));
    return {
      ...world,
      publish,
      exportZip,
      summaries: () => world.lake.column("SELECT summary FROM advisories WHERE withdrawn_at IS NULL ORDER BY id"),
    };
  }
  const notice = (number, modified, summary, fields = {}) =>
    advisory(`RHSA-2024:${number}`, { modified, summary, ...fields });

  test("loads the zip, then single records, and reconciles without rolling back", async () => {
    const { upstream, ingest, publish, exportZip, summaries } = await bucket();
    const first = notice(1, "2024-06-10T00:00:00.123456Z", "first");
    publish(first);
    exportZip([first]);
    publish(notice(2, "2024-06-10T00:30:00Z", "not in the zip"));
    await ingest("2024-06-10T01:00Z");
    upstream.served();
    publish(notice(1, "2024-06-10T01:05:00Z", "revised"));
    await ingest("2024-06-10T01:15Z");
    expect(upstream.served()).toEqual([
      "osv/ecosystems.txt",
      "osv/Red Hat/modified_id.csv",
      "osv/Red Hat/RHSA-2024:1.json",
    ]);
    await ingest("2024-06-10T01:30Z");
    expect(upstream.served()).toEqual(["osv/ecosystems.txt"]);
    exportZip([first, notice(3, "2020-01-01T00:00:00Z", "in no delta")]);
    expect([(await ingest("2024-06-11T02:00Z")).errors, await summaries()]).toEqual([
      [],
      ["revised", "not in the zip", "in no delta"],
    ]);
  });

  test("a zip that is wrong about an old record is put right", async () => {
    const { ingest, publish, exportZip, summaries } = await bucket();
    exportZip([notice(1, "2024-01-01T00:00:00Z", "outdated")]);
    publish(notice(1, "2024-02-01T00:00:00Z", "current"));
    await ingest("2024-06-10T01:00Z");
    expect(await summaries()).toEqual(["current"]);
  });

  test("a withdrawal arrives although the record has left its ecosystem", async () => {
    const { ingest, publish, exportZip, summaries } = await bucket();
    const record = notice(1, "2024-06-10T00:00:00Z", "stands");
    publish(record);
    exportZip([record]);
    await ingest("2024-06-10T01:00Z");
    const withdrawn = notice(1, "2024-06-10T02:00:00Z", "gone", { withdrawn: "2024-06-10T02:00:00Z", affected: [] });
    publish(withdrawn, "[EMPTY]");
    exportZip([withdrawn], "[EMPTY]");
    expect([(await ingest("2024-06-10T03:00Z")).errors, await summaries()]).toEqual([[], []]);
  });

  test("an error page in place of the list of ecosystems fails the source", async () => {
    const { ingest, lake } = await live("osv", { "osv/ecosystems.txt": "<html>Sign in</html>" });
    await ingest("2024-06-10T01:00Z");
    expect(await lake.source("osv")).toMatchObject({
      state: "failing",
      loaded: false,
      records: null,
      reason: "ecosystems.txt is an HTML page, not data",
    });
  });
});

test("KEV falls back on its second copy, unless that is behind", async () => {
  const catalogue = (count, day) =>
    Object.values(
      kevFiles(
        ids(count).map((id) => kev(id)),
        `${day}T00:00:00.0000Z`,
      ),
    )[0];
  const { upstream, ingest, lake } = await live("kev", {
    "kev/known_exploited_vulnerabilities.json": json(403, {}),
    "kev-copy.json": catalogue(21, "2024-06-02"),
  });
  expect([(await ingest("2024-06-02T12:00Z")).errors, (await lake.source("kev")).records]).toEqual([[], 21]);
  upstream.paths["kev-copy.json"] = catalogue(20, "2024-06-01");
  await ingest("2024-06-02T13:00Z");
  expect(await lake.source("kev")).toMatchObject({ records: 21, release: "2024.06.02" });
  delete upstream.paths["kev-copy.json"];
  expect((await ingest("2024-06-02T14:00Z")).errors).toEqual([
    expect.stringMatching(/HTTP 403; the fallback failed too: .*HTTP 404/),
  ]);
});

test("EPSS follows the redirect, dates scores by the file, and catches up on missed days", async () => {
  const { upstream, ingest, lake } = await live("epss");
  const publish = (date) => {
    Object.assign(upstream.paths, epssDay(date, [["CVE-2024-1000", 0.5, 0.9]]));
    upstream.paths["epss/epss_scores-current.csv.gz"] = (response) =>
      response.writeHead(302, { location: `epss_scores-${date}.csv.gz` }).end();
  };
  publish("2024-06-01");
  await ingest("2024-06-02T01:00Z");
  ["2024-06-02", "2024-06-04"].forEach(publish);
  await ingest("2024-06-05T01:00Z");
  expect(await lake.column("SELECT score_date::VARCHAR FROM epss ORDER BY 1")).toEqual([
    "2024-06-01",
    "2024-06-02",
    "2024-06-04",
  ]);
  upstream.served();
  expect([(await ingest("2024-06-05T01:30Z")).published, upstream.served()]).toEqual([false, []]);
});

test("a download that breaks off is tried again, and fails by name if it always does", async () => {
  const [[path, zip]] = Object.entries(cweCatalogue([[79, "XSS", "Markup &amp; more"]], "4.15", "2024-07-16"));
  let breaks = 6;
  const flaky = (response) => {
    response.writeHead(200, { "content-length": zip.length });
    if (breaks-- > 0) response.write(zip.subarray(0, 50), () => response.destroy());
    else response.end(zip);
  };
  const { ingest, lake } = await live("cwe", { [path]: flaky });
  expect((await ingest("2024-08-01")).errors).toEqual([expect.stringMatching(/cut short.*5 attempts/)]);
  expect([(await ingest("2024-08-02")).errors, await lake.column("SELECT description FROM cwe")]).toEqual([
    [],
    ["Markup & more"],
  ]);
});

test("an offline worker asks no upstream, whatever the workflow wants", async () => {
  const { upstream, ingest } = await live("cwe", {}, { offline: true });
  expect([(await ingest("2024-08-01")).errors, upstream.requests]).toEqual([[expect.stringContaining("offline")], []]);
});

test("a token does not follow a redirect to another host", async () => {
  const elsewhere = await startUpstream();
  const redirect = (response) => response.writeHead(302, { location: `${elsewhere.url}/latest` }).end();
  const { upstream, ingest } = await live("cvelist", { "releases/latest": redirect }, { githubToken: "secret" });
  await ingest("2024-08-01");
  expect([upstream, elsewhere].map(({ requests }) => requests[0].headers.authorization)).toEqual([
    "Bearer secret",
    undefined,
  ]);
});
