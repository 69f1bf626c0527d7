// Events that have really happened at the upstreams. After each, a source must recover by itself, lose nothing, and not
// fetch the same large file again and again.
import { describe, expect, test } from "vitest";
import { DAY, HOUR, iso, MINUTE } from "../../domain/common/time.js";
import { advisory, cve, deltaRun, ids, nvd, osvFiles, osvZip } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { MovingUpstreams, START, status } from "../support/moving-upstreams.js";
import { entry } from "../support/packages.js";
import { json, startUpstream } from "../support/upstream.js";

async function following(source) {
  const [upstreams, lake] = await Promise.all([MovingUpstreams.start(), Lake.open()]);
  /** Moves the clock on, and runs the source's Schedule once. Returns the errors. */
  const after = async (time) => {
    upstreams.now += time;
    return (await lake.ingest(upstreams, { sources: [source], now: iso(upstreams.now) })).errors;
  };
  const scores = async () => Object.fromEntries((await lake.sql("FROM cves")).map((row) => [row.id, row.cvss_score]));
  return { upstreams, lake, after, scores, state: async () => (await lake.source(source, upstreams.now)).state };
}

const all = (some, score) => Object.fromEntries(some.map((id) => [id, score]));

describe("EPSS", () => {
  async function withFirstDay() {
    const world = await following("epss");
    const publish = (day) => world.upstreams.publishEpss([["CVE-2003-1000", 0.5, 0.9]], START + day * DAY);
    publish(0);
    await world.after(0);
    const days = () => world.lake.column("SELECT day(score_date) FROM epss ORDER BY 1");
    return { ...world, publish, days };
  }

  test("a missing day, which answers 403, is passed over", async () => {
    const { after, publish, days, state } = await withFirstDay();
    [2, 3].forEach(publish);
    expect([await after(3 * DAY), await days(), await state()]).toEqual([[], [1, 3, 4], "ok"]);
  });

  test("a day that cannot be fetched holds up no other, and is fetched later", async () => {
    const { upstreams, after, publish, days, state } = await withFirstDay();
    [1, 2, 3].forEach(publish);
    upstreams.fault = (path) => path.includes("2003-06-02") && status(500);
    expect([await after(3 * DAY), await days()]).toEqual([[expect.stringContaining("HTTP 500")], [1, 3, 4]]);
    expect([await after(3 * HOUR), await state()]).toEqual([[], "ok"]);
    upstreams.fault = () => undefined;
    expect([await after(3 * HOUR), await days()]).toEqual([[], [1, 2, 3, 4]]);
  });
});

describe("NVD touches most of its records at once", () => {
  const IDS = [...ids(150, 2002), ...ids(150, 2003)];

  async function touched() {
    const world = await following("nvd");
    const { upstreams, after } = world;
    upstreams.changeNvd(
      IDS.map((id) => nvd(id, { score: 3.7 })),
      START - 10 * DAY,
    );
    upstreams.rebuildNvdFeeds();
    await after(0);
    upstreams.now += HOUR;
    upstreams.changeNvd(IDS.map((id) => nvd(id, { score: 7.5 })));
    upstreams.nvdPageSize = 40;
    upstreams.downloads(/./);
    return world;
  }

  test("a total that moves with every page restarts nothing and hides nothing", async () => {
    const { upstreams, after, scores } = await touched();
    const again = IDS.slice(0, 3);
    const waiting = [...again];
    upstreams.fault = (_, { startIndex }) => {
      if (Number(startIndex) > 0 && waiting.length > 0)
        upstreams.changeNvd([nvd(waiting.pop(), { score: 9.8 })], upstreams.now + MINUTE);
    };
    expect([await after(HOUR), await scores()]).toEqual([[], all(IDS, 7.5)]);
    expect(upstreams.downloads(/nvd-api/).length).toBeLessThan(12);
    await after(2 * HOUR);
    expect(await scores()).toEqual({ ...all(IDS, 7.5), ...all(again, 9.8) });
  });

  test("a page that times out keeps the earlier ones, and the next run goes on from there with smaller pages", async () => {
    const { upstreams, after, scores, state } = await touched();
    upstreams.fault = (_, { startIndex, resultsPerPage }) =>
      Number(startIndex) >= 120 && !resultsPerPage && status(524);
    expect([await after(HOUR), await state()]).toEqual([[expect.stringContaining("HTTP 524")], "failing"]);
    expect(Object.values(await scores()).filter((score) => score === 7.5)).toHaveLength(120);

    upstreams.changeNvd([nvd(IDS[0], { score: 9.8 })], upstreams.now + MINUTE);
    upstreams.downloads(/./);
    expect([await after(2 * HOUR), await state()]).toEqual([[], "ok"]);
    expect(await scores()).toEqual({ ...all(IDS, 7.5), [IDS[0]]: 9.8 });
  });

  test("one empty answer in the middle hides nothing", async () => {
    const { upstreams, after, scores } = await touched();
    const faults = [json(200, { totalResults: 0, vulnerabilities: [] })];
    upstreams.fault = (_, { startIndex }) => startIndex === "80" && faults.pop();
    expect([await after(HOUR), await scores()]).toEqual([[], all(IDS, 7.5)]);
  });

  test("a backlog of many pages is published in parts, and read to its end", async () => {
    const { upstreams, after, scores } = await touched();
    upstreams.nvdPageSize = 5;
    expect([await after(HOUR), await scores()]).toEqual([[], all(IDS, 7.5)]);
    expect(upstreams.downloads(/nvd-api/).length).toBeLessThan(130);
  });

  test("while the API cannot serve the backlog, the yearly feeds bring it and move the cursor past it", async () => {
    const { upstreams, after, scores, state } = await touched();
    const touchedAt = iso(upstreams.now);
    upstreams.fault = (path, { lastModStartDate }) =>
      path === "nvd-api" && lastModStartDate <= touchedAt && status(524);
    expect(await after(HOUR)).toEqual([expect.stringContaining("HTTP 524")]);
    upstreams.now += DAY;
    upstreams.rebuildNvdFeeds();
    upstreams.changeNvd([nvd(IDS[0], { score: 9.8 })], upstreams.now + MINUTE);
    expect([await after(HOUR), await state()]).toEqual([[], "ok"]);
    expect(await scores()).toEqual({ ...all(IDS, 7.5), [IDS[0]]: 9.8 });
  });
});

describe("OSV", () => {
  const OLD = ids(30, 2003);
  const RENAMED = OLD.map((id) => `DEBIAN-${id}`);
  const debian = (id, fields = {}) => advisory(id, { affected: [entry("Debian:12", "curl", "0", "2-1")], ...fields });
  const storedIds = (lake) => lake.column("SELECT id FROM advisories ORDER BY id");

  async function withDebian(names = OLD) {
    const world = await following("osv");
    world.upstreams.changeOsv(
      "Debian",
      names.map((id) => debian(id)),
      START - 10 * DAY,
    );
    await world.after(0);
    world.upstreams.downloads(/./);
    return world;
  }

  test.each([
    ["with a prefix", RENAMED],
    ["beyond recognition", OLD.map((_, at) => `NEW-${100 + at}`)],
  ])("ids that are all renamed %s replace the old ones", async (_, names) => {
    const { upstreams, lake, after } = await withDebian();
    upstreams.osv.get("Debian").clear();
    upstreams.changeOsv(
      "Debian",
      names.map((id) => debian(id)),
    );
    expect([await after(15 * MINUTE), (await storedIds(lake)).length]).toEqual([[], 60]);
    expect([await after(DAY), await storedIds(lake)]).toEqual([[], names]);
    expect(upstreams.downloads(/all\.zip/)).toHaveLength(1);
  });

  test("in a mirror, a renamed record is kept for as long as another ecosystem has it", async () => {
    const lake = await Lake.open();
    const shared = debian(OLD[0], {
      affected: [entry("Debian:12", "curl", "0", "2-1"), entry("Alpine:v3.19", "curl", "0", "2-r1")],
    });
    const renamed = RENAMED.map((id) => debian(id));
    const alpine = osvFiles([shared], "Alpine");
    await lake.ingest({ ...osvFiles([shared, ...OLD.slice(1).map((id) => debian(id))], "Debian"), ...alpine });
    expect((await lake.ingest({ ...osvFiles(renamed, "Debian"), ...alpine })).errors).toEqual([]);
    expect(await storedIds(lake)).toEqual([OLD[0], ...RENAMED]);

    const inAlpine = advisory(`ALPINE-${OLD[0]}`, { affected: shared.affected.slice(1) });
    await lake.ingest({ ...osvFiles(renamed, "Debian"), ...osvFiles([inAlpine], "Alpine") });
    expect(await storedIds(lake)).toEqual([inAlpine.id, ...RENAMED]);
  });

  test("a record that moves to another ecosystem's zip unchanged, as its twin appears, is kept", async () => {
    const lake = await Lake.open();
    const other = advisory("OTHER-1", { ecosystem: "Alpine" });
    await lake.ingest({ ...osvFiles([debian(OLD[0])], "Debian"), ...osvFiles([other], "Alpine") });
    await lake.ingest({ ...osvFiles([debian(RENAMED[0])], "Debian"), ...osvFiles([other, debian(OLD[0])], "Alpine") });
    expect(await storedIds(lake)).toEqual([OLD[0], RENAMED[0], "OTHER-1"]);
  });

  test("a zip that is days old rolls no record back, whenever it is read", async () => {
    const { upstreams, lake, after } = await withDebian();
    const oldZip = Buffer.concat([upstreams.osvFile("Debian", "all.zip"), Buffer.from(" ")]);
    upstreams.changeOsv("Debian", [debian(OLD[0], { summary: "revised" })]);
    await after(15 * MINUTE);
    upstreams.now += 3 * DAY;
    upstreams.changeOsv("Debian", [debian(OLD[1], { summary: "revised" })]);
    await after(15 * MINUTE);
    // The zip falls due between two reconciliations, as a weekly one does.
    await lake.rewriteManifest(({ sources }) => (sources.osv.parts.Debian.cursor.zipAt = iso(START)));
    upstreams.changeOsv("Debian", [debian(OLD[2], { summary: "revised" })]);
    upstreams.fault = (path) => path.endsWith("Debian/all.zip") && ((response) => response.end(oldZip));
    expect(await after(2 * HOUR)).toEqual([]);
    expect(await lake.column("SELECT id FROM advisories WHERE summary = 'revised' ORDER BY id")).toEqual(
      OLD.slice(0, 3),
    );
  });

  test("an ecosystem that leaves the list is named, keeps its records, and can be left out", async () => {
    const { upstreams, lake, after } = await withDebian();
    upstreams.osv.delete("Debian");
    upstreams.changeOsv("npm", [advisory("GHSA-1")]);
    expect(await after(HOUR)).toEqual([expect.stringContaining("Debian is no longer in ecosystems.txt")]);
    const ecosystems = { only: null, without: ["Debian"] };
    const { errors } = await lake.ingest(upstreams, { sources: ["osv"], now: iso(upstreams.now), ecosystems });
    expect([errors, await storedIds(lake)]).toEqual([[], [...OLD, "GHSA-1"]]);
  });

  test("a mirror's zip of other records, however large, removes nothing", async () => {
    const lake = await Lake.open();
    await lake.ingest(
      osvFiles(
        OLD.map((id) => debian(id)),
        "Debian",
      ),
    );
    const { errors } = await lake.ingest(
      osvFiles(
        ids(60, 2010).map((id) => debian(id)),
        "Debian",
      ),
    );
    expect([errors, await storedIds(lake)]).toEqual([[expect.stringContaining("has shrunk")], OLD]);
  });

  test("a zip that has shrunk stops no single record, is left alone for hours, and is taken once it is whole", async () => {
    const { upstreams, lake, after, state } = await withDebian();
    upstreams.fault = (path) =>
      path.endsWith("Debian/all.zip") && ((response) => response.end(osvZip([debian("ONLY-IN-ZIP")])));
    expect(await after(25 * HOUR)).toEqual([expect.stringContaining("has shrunk")]);
    for (const id of ["DSA-1", "DSA-2", "DSA-3"]) {
      upstreams.changeOsv("Debian", [debian(id)]);
      await after(15 * MINUTE);
    }
    expect([await storedIds(lake), await state()]).toEqual([[...OLD, "DSA-1", "DSA-2", "DSA-3"], "failing"]);
    expect(upstreams.downloads(/all\.zip/)).toHaveLength(1);
    upstreams.fault = () => undefined;
    expect([await after(6 * HOUR), await state()]).toEqual([[], "ok"]);
  });

  test("a single record that fails keeps the zip that was read before it", async () => {
    const { upstreams, lake, after } = await following("osv");
    upstreams.changeOsv("Debian", [debian("DSA-1"), debian("DSA-2")]);
    const zip = osvZip([upstreams.osv.get("Debian").get("DSA-1")]);
    upstreams.fault = (path) =>
      path.endsWith("Debian/all.zip") ? (response) => response.end(zip) : path.endsWith(".json") && status(503);
    expect([await after(0), await storedIds(lake)]).toEqual([[expect.stringContaining("HTTP 503")], ["DSA-1"]]);
    upstreams.fault = () => undefined;
    expect([await after(15 * MINUTE), await storedIds(lake)]).toEqual([[], ["DSA-1", "DSA-2"]]);
    expect(upstreams.downloads(/all\.zip/)).toHaveLength(1);
  });

  test("of a long list of modifications, only the start is fetched between reconciliations", async () => {
    const { upstreams, lake, after } = await withDebian();
    const oldRows = `${iso(START - 20 * DAY)},${OLD[0]}\n`.repeat(40_000);
    const file = upstreams.osvFile.bind(upstreams);
    upstreams.osvFile = (ecosystem, name) =>
      name === "modified_id.csv" ? file(ecosystem, name) + oldRows : file(ecosystem, name);
    upstreams.changeOsv("Debian", [debian("DSA-1")]);
    await after(15 * MINUTE);
    const lists = upstreams.server.requests.filter(({ path }) => path.endsWith(".csv"));
    expect([lists.map(({ response }) => response.statusCode), await storedIds(lake)]).toEqual([
      [206],
      [...OLD, "DSA-1"],
    ]);
  });
});

describe("the CVE List", () => {
  const [OLD, YESTERDAY, FIRST_OF_DAY, LATER] = ids(4, 2003);

  async function withHistory() {
    const world = await following("cvelist");
    world.upstreams.changeCves([cve(OLD, { score: 3.7 })], START - 10 * DAY);
    world.upstreams.changeCves([cve(YESTERDAY, { score: 5.3 })], START - 14 * HOUR);
    world.upstreams.changeCves([cve(FIRST_OF_DAY, { score: 7.5 })], START - 2 * HOUR + MINUTE);
    return { ...world, expected: { [OLD]: 3.7, [YESTERDAY]: 5.3, [FIRST_OF_DAY]: 7.5 } };
  }

  test.each([
    ["under its own date", { content: 1, name: 1 }],
    ["under today's date", { content: 1, name: 0 }],
  ])(
    "a release with yesterday's baseline %s, and an archive without the day's first change, lose nothing",
    async (_, lag) => {
      const { upstreams, after, scores, expected } = await withHistory();
      upstreams.baselineLag = lag;
      upstreams.notInArchive.add(FIRST_OF_DAY);
      expect([await after(0), await scores()]).toEqual([[], expected]);
      await after(5 * MINUTE);
      expect(upstreams.downloads(/_all_CVEs/)).toHaveLength(1);
    },
  );

  test("records that the baseline and the archive hold are not fetched again", async () => {
    const { upstreams, after } = await withHistory();
    await after(0);
    expect(upstreams.downloads(/CVE-2003.*json/)).toEqual([]);
  });

  test("a rate limit in the middle of many changes keeps what was read, and no record is fetched twice", async () => {
    const { upstreams, after, scores, state, expected } = await withHistory();
    await after(0);
    const many = ids(700, 2002);
    upstreams.changeCves(
      many.map((id) => cve(id, { score: 9.8 })),
      upstreams.now + MINUTE,
    );
    upstreams.downloads(/./);

    let allowed = 50;
    upstreams.fault = (path) => path.includes("CVE-2002") && allowed-- <= 0 && status(429, { "retry-after": "3000" });
    expect(await after(5 * MINUTE)).toEqual([expect.stringContaining("HTTP 429")]);
    expect(Object.keys(await scores())).toHaveLength(53);

    upstreams.fault = () => undefined;
    expect([await after(5 * MINUTE), await state()]).toEqual([["350 changed records remain to be read"], "failing"]);
    await after(5 * MINUTE);
    expect([await after(5 * MINUTE), await scores(), await state()]).toEqual([
      [],
      { ...expected, ...all(many, 9.8) },
      "ok",
    ]);
    expect(upstreams.downloads(/CVE-2002/)).toHaveLength(700);
  });

  test("while the file host refuses everything, the hourly archives arrive, each once", async () => {
    const { upstreams, after, scores, state } = await withHistory();
    await after(0);
    upstreams.changeCves([cve(LATER, { score: 9.8 })], upstreams.now + MINUTE);
    upstreams.fault = (path) => path.startsWith("raw/") && status(429, { "retry-after": "3000" });
    upstreams.downloads(/./);
    for (const wait of [HOUR, 5 * MINUTE, 5 * MINUTE]) await after(wait);
    expect([(await scores())[LATER], await state(), upstreams.downloads(/assets/).length]).toEqual([9.8, "failing", 1]);
  });

  test("a log that starts too late does not move the cursor while the archive fails", async () => {
    const { upstreams, after, scores } = await withHistory();
    await after(0);
    upstreams.changeCves([cve(LATER, { score: 9.8 })], upstreams.now + MINUTE);
    upstreams.log = [deltaRun(iso(upstreams.now + HOUR), [])];
    upstreams.fault = (path) => path.includes("_delta_CVEs") && status(500);
    expect(await after(HOUR)).toEqual([expect.stringContaining("HTTP 500")]);
    upstreams.fault = () => undefined;
    expect([await after(5 * MINUTE), (await scores())[LATER]]).toEqual([[], 9.8]);
  });

  test("a baseline that is damaged at the upstream is fetched twice, and then only when it changes", async () => {
    const { upstreams, after, scores, expected } = await withHistory();
    const file = upstreams.cveListFile.bind(upstreams);
    upstreams.cveListFile = (path) => (path.includes("_all_CVEs") ? file(path).subarray(0, 200) : file(path));
    for (let run = 0; run < 5; run++)
      expect(await after(5 * MINUTE)).toContainEqual(expect.stringContaining("cut short"));
    expect(upstreams.downloads(/_all_CVEs/)).toHaveLength(2);
    upstreams.cveListFile = file;
    expect([await after(5 * MINUTE), await scores()]).toEqual([[], expected]);
  });

  test("an attempt that dies after its download leaves the file to the next", async () => {
    const { upstreams, lake, after, scores, expected } = await withHistory();
    const { progress } = lake.context;
    lake.context.progress = () => {
      throw new Error("The thread has died.");
    };
    await expect(after(0)).rejects.toThrow("died");
    lake.context.progress = progress;
    expect([await after(0), await scores(), upstreams.downloads(/_all_CVEs/).length]).toEqual([[], expected, 1]);
  });
});

test("the tracker's first load leaves some of GitHub's hourly requests to the CVE List", async () => {
  let remaining = 60;
  const page = (response, { since = "2020-01-01T00:00:00Z" }) => {
    const updated = iso(Date.parse(since) + DAY);
    const issue = {
      number: Date.parse(updated) / DAY,
      title: "A flaw",
      state: "open",
      created_at: updated,
      updated_at: updated,
    };
    const headers = { "x-ratelimit-remaining": String(--remaining), link: '</next>; rel="next"' };
    json(200, [issue], headers)(response);
  };
  const [upstream, lake] = await Promise.all([
    startUpstream({ "github/repos/NixOS/nixpkgs/issues": page }),
    Lake.open(),
  ]);
  const { errors, changed } = await lake.ingest(upstream, { sources: ["tracker"] });
  expect([errors, changed.tracker, remaining, (await lake.source("tracker")).state]).toEqual([
    [],
    40,
    20,
    "not_loaded",
  ]);
});
