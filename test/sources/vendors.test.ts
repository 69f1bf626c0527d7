import { createMessage, generateKey, sign } from "openpgp";
import { describe, expect, test } from "vitest";
import { DAY } from "../../domain/common/time.js";
import { ids } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { scratchFolder, vulnlake } from "../support/processes.js";
import { startUpstream } from "../support/upstream.js";
import {
  acmeAdvisory,
  amazonUpstream,
  changesOf,
  pathOf,
  providerFiles,
  redHatFiles,
  redHatVex,
  RELEASED,
  vendorUpstreams,
} from "../support/vendors.js";

const storedIds = (lake) => lake.column("SELECT id FROM advisories WHERE withdrawn_at IS NULL ORDER BY 1");
const reasons = (lake) => lake.sql("SELECT id, reason FROM quarantine ORDER BY 1");

describe("Red Hat", () => {
  const [first, second, third] = ids(3);

  test("loads the archive once, and then only what has changed or was deleted", async () => {
    const documents = [redHatVex(first), redHatVex(second)];
    const upstream = await startUpstream({
      ...(await redHatFiles(documents)),
      "redhat/vex/changes.csv": changesOf(documents),
    });
    const lake = await Lake.open();
    expect((await lake.ingest(upstream, { sources: ["redhat"] })).errors).toEqual([]);
    expect(await storedIds(lake)).toEqual([first, second]);

    const added = redHatVex(third, undefined, { released: "2024-06-03T00:00:00Z" });
    upstream.paths[`redhat/vex/${pathOf(added)}`] = JSON.stringify(added);
    upstream.paths["redhat/vex/changes.csv"] = changesOf([added, documents[0]]);
    upstream.paths["redhat/vex/deletions.csv"] = `"${pathOf(documents[1])}","2024-06-03T00:00:00+00:00"\n`;
    upstream.served();
    expect((await lake.ingest(upstream, { sources: ["redhat"] })).errors).toEqual([]);
    expect(upstream.served().filter((path) => /\.(zst|json)$/.test(path))).toEqual([`redhat/vex/${pathOf(added)}`]);
    expect(await storedIds(lake)).toEqual([first, third]);
    expect((await lake.ingest(upstream, { sources: ["redhat"] })).published).toBe(false);
  });

  test("prefers the newer feed", async () => {
    const newer = await redHatFiles([redHatVex(second)], { feed: "vex-feed" });
    const lake = await Lake.open();
    await lake.ingest(await startUpstream({ ...(await redHatFiles([redHatVex(first)])), ...newer }), {
      sources: ["redhat"],
    });
    expect(await storedIds(lake)).toEqual([second]);
  });

  test("waits for a document that is listed today and is not there yet", async () => {
    const added = redHatVex(second, undefined, { released: new Date().toISOString() });
    const upstream = await startUpstream({
      ...(await redHatFiles([redHatVex(first)])),
      "redhat/vex/changes.csv": changesOf([added]),
    });
    const lake = await Lake.open();
    await lake.ingest(upstream, { sources: ["redhat"] });
    upstream.paths[`redhat/vex/${pathOf(added)}`] = JSON.stringify(added);
    await lake.ingest(upstream, { sources: ["redhat"] });
    expect(await storedIds(lake)).toEqual([first, second]);
  });

  test("keeps a document that breaks the schema harmlessly, and quarantines one whose statuses cannot be read", async () => {
    const [untitled, broken] = [redHatVex(first), redHatVex(second)];
    delete untitled.document.title;
    broken.vulnerabilities[0].product_status.known_affected = "everything";
    const lake = await Lake.open();
    await lake.ingest(await redHatFiles([untitled, broken]));
    expect(await lake.sql("SELECT id, kind, note FROM observations ORDER BY 1")).toEqual([
      { id: first, kind: "record", note: "title is missing" },
      { id: second, kind: "quarantined", note: "a product status is not a list" },
    ]);
  });
});

describe("a CSAF provider", () => {
  const documents = ids(3).map((cve, at) => acmeAdvisory(`ACME-${at}`, cve));
  const follow = (lake, upstream, provider = upstream.url, options = {}) =>
    lake.ingest(upstream, { sources: ["csaf"], files: { "csaf-provider": provider }, ...options });
  const metadata = (distribution, more = {}) => ({
    ".well-known/csaf/provider-metadata.json": JSON.stringify({ distributions: [distribution], ...more }),
  });
  const rolie = (urls) =>
    JSON.stringify({ feed: { entry: urls.map((src) => ({ updated: RELEASED, content: { src } })) } });

  test("is found by its domain and read by its directory, and later only its changes are fetched", async () => {
    const upstream = await startUpstream(providerFiles(documents, "white"));
    Object.assign(upstream.paths, metadata({ directory_url: `${upstream.url}/white` }));
    const lake = await Lake.open();
    expect((await follow(lake, upstream)).errors).toEqual([]);
    const revised = acmeAdvisory("ACME-1", "CVE-2024-2000", undefined, { released: "2024-07-01T00:00:00Z" });
    Object.assign(upstream.paths, providerFiles([documents[0], revised, documents[2]], "white"));
    upstream.served();
    await follow(lake, upstream);
    expect(upstream.served().filter((path) => /acme-\d\.json$/.test(path))).toEqual(["white/2024/acme-1.json"]);
    Object.assign(upstream.paths, providerFiles([documents[0], revised], "white"));
    await follow(lake, upstream, upstream.url, { allowShrink: true });
    expect(await storedIds(lake)).toEqual(["ACME-0", "ACME-1"]);
  });

  test("is found through security.txt and read by ROLIE", async () => {
    const upstream = await startUpstream(providerFiles(documents, "white"));
    Object.assign(upstream.paths, {
      ".well-known/security.txt": `Contact: mailto:psirt@acme.example\r\nCSAF: ${upstream.url}/meta.json\r\n`,
      "meta.json": JSON.stringify({
        distributions: [{ rolie: { feeds: [{ tlp_label: "WHITE", url: "/feed.json" }] } }],
      }),
      "feed.json": rolie(documents.map((one) => `${upstream.url}/white/${pathOf(one)}`)),
    });
    const lake = await Lake.open();
    expect((await follow(lake, upstream)).errors).toEqual([]);
    expect(await storedIds(lake)).toEqual(["ACME-0", "ACME-1", "ACME-2"]);
  });

  test("has a deletion applied later, if it came together with a wrong hash", async () => {
    const upstream = await startUpstream({
      ...providerFiles(documents, "white"),
      ...metadata({ directory_url: "/white" }),
    });
    const lake = await Lake.open();
    await follow(lake, upstream);
    const hash = `white/${pathOf(documents[0])}.sha512`;
    Object.assign(upstream.paths, providerFiles(documents.slice(0, 2), "white"), { [hash]: "0".repeat(128) });
    await follow(lake, upstream, upstream.url, { allowShrink: true });
    expect(await reasons(lake)).toHaveLength(1);
    upstream.paths[hash] = undefined;
    for (const days of [2, 3])
      await follow(lake, upstream, upstream.url, {
        allowShrink: true,
        now: new Date(Date.now() + days * DAY).toISOString(),
      });
    expect(await storedIds(lake)).toEqual(["ACME-0", "ACME-1"]);
  });

  test("has a document with a wrong hash or signature quarantined, until it is right", async () => {
    const [own, stranger] = await Promise.all(
      ["Acme", "Stranger"].map((name) => generateKey({ userIDs: [{ name }], format: "object" })),
    );
    const signature = async (document, { privateKey }) =>
      sign({
        message: await createMessage({ binary: Buffer.from(JSON.stringify(document)) }),
        signingKeys: privateKey,
        detached: true,
      });
    const upstream = await startUpstream(providerFiles(documents, "white"));
    Object.assign(
      upstream.paths,
      metadata({ directory_url: "/white" }, { public_openpgp_keys: [{ url: "/key.asc" }] }),
      {
        "key.asc": own.publicKey.armor(),
        "white/2024/acme-0.json.asc": await signature(documents[0], own),
        "white/2024/acme-1.json.asc": await signature(documents[1], stranger),
        "white/2024/acme-2.json.sha512": "0".repeat(128),
      },
    );
    const lake = await Lake.open();
    await follow(lake, upstream);
    expect(await storedIds(lake)).toEqual(["ACME-0"]);
    expect(await reasons(lake)).toEqual([
      { id: "ACME-1", reason: expect.stringContaining("its signature does not hold") },
      { id: "ACME-2", reason: "it does not match its SHA512 hash" },
    ]);
    Object.assign(upstream.paths, providerFiles(documents, "white"), {
      "white/2024/acme-1.json.asc": await signature(documents[1], own),
    });
    await follow(lake, upstream, upstream.url, { now: new Date(Date.now() + 2 * DAY).toISOString() });
    expect([await storedIds(lake), await reasons(lake)]).toEqual([["ACME-0", "ACME-1", "ACME-2"], []]);
  });

  test("cannot send us to another private address, by a link or by a redirect", async () => {
    const inside = await startUpstream({ "secret.json": JSON.stringify(documents[1]) });
    const upstream = await startUpstream(providerFiles(documents, "white"));
    const good = `${upstream.url}/white/${pathOf(documents[0])}`;
    upstream.paths["feed.json"] = rolie([good, `${inside.url}/secret.json`]);
    const lake = await Lake.open();
    await follow(lake, upstream, `${upstream.url}/feed.json`);
    expect(await reasons(lake)).toEqual([{ id: "SECRET", reason: expect.stringMatching(/private|public/) }]);
    upstream.paths["moved.json"] = (response) =>
      response.writeHead(302, { location: `${inside.url}/secret.json` }).end();
    upstream.paths["feed.json"] = rolie([good, `${upstream.url}/moved.json`]);
    await follow(lake, upstream, `${upstream.url}/feed.json`);
    expect([inside.requests, await storedIds(lake)]).toEqual([[], ["ACME-0"]]);
  });
});

test("Amazon's updateinfo is held to the hash in its index, and is fetched only when that changes", async () => {
  const upstream = await startUpstream();
  Object.assign(upstream.paths, amazonUpstream(upstream.url, [["ALAS-1", "CVE-2024-1000"]]));
  const lake = await Lake.open();
  expect((await lake.ingest(upstream, { sources: ["amazon"] })).errors).toEqual([]);
  upstream.served();
  await lake.ingest(upstream, { sources: ["amazon"] });
  expect(upstream.served().filter((path) => path.endsWith(".gz"))).toEqual([]);
  const index = "amazon/guids/al2/repodata/repomd.xml";
  upstream.paths[index] = amazonUpstream(upstream.url, [["ALAS-2", "CVE-2024-1001"]])[index];
  expect((await lake.ingest(upstream, { sources: ["amazon"] })).errors).toEqual([
    expect.stringContaining("does not match the SHA-256"),
  ]);
  expect(await storedIds(lake)).toEqual(["ALAS-1-al2", "ALAS-1-al2023"]);
});

test('"vulnlake mirror" copies all four, and the copy loads as the upstreams do', async () => {
  const upstream = await startUpstream(providerFiles([acmeAdvisory("ACME-1", "CVE-2024-1000")], "white"));
  Object.assign(upstream.paths, await vendorUpstreams(upstream.url));
  const sources = ["redhat", "csaf", "amazon", "endoflife"];
  const [folder, provider] = [scratchFolder(), `${upstream.url}/white`];
  const urls = ["redhat", "amazon", "endoflife"].flatMap((name) => [`--${name}-url`, upstream.urls[name]]);
  const { code, stderr } = await vulnlake(["mirror", folder, ...sources, "--csaf-provider", provider, ...urls], {
    env: { VULNLAKE_OFFLINE: "0" },
  });
  expect(code, stderr).toBe(0);
  const records = async (from, options) => {
    const lake = await Lake.open();
    expect((await lake.ingest(from, { sources, ...options })).errors).toEqual([]);
    return lake.sql("SELECT source, id, hash FROM observations ORDER BY ALL");
  };
  const live = await records(upstream, { files: { "csaf-provider": provider } });
  expect(new Set(live.map(({ source }) => source))).toEqual(new Set(sources));
  expect(await records(folder)).toEqual(live);
});
