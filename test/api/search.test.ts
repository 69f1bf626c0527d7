import { Client as McpClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import fc from "fast-check";
import { JSDOM } from "jsdom";
import { join } from "node:path";
import FeedParser from "rss-parser";
import { describe, expect, onTestFinished, test } from "vitest";
import { Graph, graphNode, towards } from "../../domain/relations/graph.js";
import { cweCatalogue, exploitIndexes, trackerList } from "../../sources/sample/mirror-files.js";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles, ids, kev, kevFiles, nvd, nvdFiles, osvFiles, rejected } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom } from "../support/packages.js";
import { vulnlake } from "../support/processes.js";
import { json, startUpstream } from "../support/upstream.js";

const [LOGGER, MENTION, ARCHIVE, HOSTILE] = ids(4);
const MARKUP = `"quoted" <script>alert(1)</script> ]]> & 'x' \u0001\u001b[31m %%{init} (a|b)* \ud800`;
const published = (datePublished) => ({ metadata: { datePublished } });

const lake = await Lake.open();
const NOW = "2024-06-02T00:00:00.000Z";
await lake.ingest(
  {
    ...cveFiles([
      cve(LOGGER, {
        score: 9.8,
        cwe: "CWE-79",
        description: "Log4j resolves look-ups, which allows remote code execution.",
        cna: { references: [{ url: "https://example.com/log4shell-explained" }] },
      }),
      cve(MENTION, {
        score: 3.7,
        description: `An incomplete fix for Log4Shell, ${LOGGER}. Execution of remote code is harder.`,
        ...published("2024-05-01T00:00:00"),
      }),
      cve(ARCHIVE, { score: 7.5, description: "Désérialisation in xz.", ...published("2024-03-01T00:00:00") }),
      cve(HOSTILE, { description: MARKUP, cna: { title: MARKUP, affected: [{ vendor: MARKUP, product: MARKUP }] } }),
      rejected("CVE-2024-2000", `Use ${LOGGER}.`),
    ]),
    ...nvdFiles([nvd(LOGGER), nvd(ARCHIVE)]),
    ...kevFiles([kev(LOGGER)]),
    ...cweCatalogue([[79, "XSS", "Markup gets through."]], "4.15", "2024-05-01"),
    ...exploitIndexes({
      poc: [
        ...Array.from({ length: 30 }, (_, at) => [LOGGER, `user${at}/log4shell-poc`, 1]),
        [ARCHIVE, "user/xz-backdoor", 1],
      ],
    }),
    ...osvFiles(
      [
        advisory("GHSA-jfh8-c2jp-5v3q", { ecosystem: "Maven", name: "org.example:log4j-core", aliases: [LOGGER] }),
        advisory("GHSA-gone", { name: "log4j", withdrawn: "2024-02-01T00:00:00Z" }),
      ],
      "Maven",
    ),
    ...osvFiles(
      Array.from({ length: 14 }, (_, at) =>
        advisory(`DSA-${at}`, {
          ecosystem: "Debian:12",
          name: "apache-log4j2",
          upstream: [LOGGER],
          published: "2024-04-01T23:59:00Z",
        }),
      ),
      "Debian",
    ),
    ...trackerList([
      [1, `log4j: ${LOGGER}`, "open", "2024-05-20", { body: "## Affected packages\n- `minecraft` (1@nixos-unstable)" }],
      [2, "log4j is old", "closed", "2024-01-05"],
      [3, `log4j: ${LOGGER} and ${MENTION}`, null, "2024-02-05"],
    ]),
  },
  { now: NOW },
);
const open = () => startApi(lake, { now: () => Date.parse(NOW) });
const found = async (query) => (await (await open()).data(`/search?${query}`)).results.map(({ id }) => id);

describe("search", () => {
  test.each([
    ["q=Log4Shell&sort=relevance", [LOGGER, MENTION]],
    ["q=Log4Shell", [MENTION, LOGGER]],
    ["q=Log4Shell&sort=severity", [LOGGER, MENTION]],
    ["q=xz backdoor", [ARCHIVE]],
    ["q=log4j-core", ["GHSA-jfh8-c2jp-5v3q", LOGGER]],
    ["q=deserial", [ARCHIVE]],
    ['q="remote code execution"', [LOGGER]],
    ["q=remote code execution", [MENTION, LOGGER]],
    ['q="log4sh"', []],
    ["q= cve‑2024‑1000 &sort=relevance&limit=1", [LOGGER]],
    ["q=CVE-2024-1000&sources=cve-list-v5&sort=relevance", [LOGGER, MENTION, "CVE-2024-2000"]],
    ["q=ghsa-jfh8&sources=forge-advisories", ["GHSA-jfh8-c2jp-5v3q"]],
    ["q=log4j&ecosystem=maven", ["GHSA-jfh8-c2jp-5v3q"]],
    ["q=log4j&indexed=1&limit=2", ["GHSA-jfh8-c2jp-5v3q", "DSA-9"]],
    ["q=log4j&scope=indexed&recordedAfter=2024-04-01&recordedBefore=2024-04-01&offset=13", ["DSA-0"]],
    ["q=nixpkgs log4j&indexed=1", ["1", "3", "2"]],
    ["q=log4j&scope=pkgset&trackerState=closed", ["2"]],
    ["q=log4j&scope=pkgset&filedAfter=2024-02-05&filedBefore=2024-05-19", ["3"]],
    ["q=nvd on&scope=nvd&publishedAfter=2024-01-02&publishedBefore=2024-01-02", [ARCHIVE, LOGGER]],
    ["q=backdoor&scope=nvd", []],
    [`q=${encodeURIComponent("<script>alert(1)</script> (a|b)* 'x'")}`, [HOSTILE]],
    [`q=${encodeURIComponent("' OR 1=1; DROP TABLE cves --")}`, []],
  ])("%s", async (query, expected) => expect(await found(query)).toEqual(expected));

  test.each([
    ...[
      "",
      "q=a",
      "q=**",
      "q=ab&limit=101",
      "q=ab&sort=x",
      "q=ab&recordedAfter=2024-02-30",
      "q=ab&filedAfter=2024-02-02&filedBefore=2024-02-01",
      `q=${"a".repeat(257)}`,
    ].map((query) => [query, 400]),
    ...[
      "severity=dire",
      "cvss=9",
      "scope=indexed&severity=high",
      "scope=nvd&severity=high",
      "indexed=1&after=2024-01-01",
      "scope=pkgset&kev=1",
      "sources=nope",
      "ecosystem=nope",
      "trackerState=open",
      "publishedAfter=2024-01-01",
      "indexed=1&sources=osv",
      "indexed=1&sort=severity",
      "scope=pkgset&ecosystem=Maven",
      "scope=pkgset&recordedAfter=2024-01-01",
      "scope=nvd&indexed=1",
      "scope=nvd&publishedBefore=2024-01-01",
      "scope=nvd&publishedAfter=2024-01-01",
      "ecosystem=Maven&sources=nvd",
    ].map((query) => [`q=ab&${query}`, 422]),
    ["q=ab&ecosystem=PyPI", 503],
  ])("%s answers %i", async (query, status) =>
    expect((await (await open()).get(`/search?${query}`)).status).toBe(status),
  );

  test("counts come before paging, and a total is withheld when a source is behind", async () => {
    const { body, headers } = await (await open()).get("/search?q=log4j&scope=pkgset&limit=1");
    expect([body.data, headers["cache-control"]]).toMatchObject([
      { count: 1, total: 3, cveCount: 2, issuesWithoutCves: 1, partial: false },
      "no-store",
    ]);
    expect(await (await startApi(lake)).data("/search?q=log4j&scope=pkgset")).toMatchObject({
      total: null,
      knownCount: 3,
      partial: true,
    });
  });

  test("the index agrees with a plain scan, through deltas and merges", async () => {
    const words = fc
      .array(fc.constantFrom("aa", "bb", "cc", "dd"), { minLength: 1, maxLength: 6 })
      .map((some) => some.join(" "));
    const own = await Lake.open();
    const texts = new Map();
    for (const [round, delta] of fc
      .sample(fc.array(words, { minLength: 8, maxLength: 12 }), { seed: 1, numRuns: 4 })
      .entries()) {
      delta.forEach((description, at) => texts.set(ids(30)[at * 2 + round], description));
      await own.ingest(cveFiles([...texts].map(([id, description]) => cve(id, { description }))));
      if (round === 2) await own.compact();
    }
    const api = await startApi(own);
    for (const phrase of fc.sample(
      words.map((some) => some.slice(0, 8)),
      { seed: 2, numRuns: 25 },
    )) {
      const { results } = await api.data(`/search?q="${phrase}"`);
      expect(results.map(({ id }) => id).sort(), phrase).toEqual(
        [...texts]
          .filter(([, text]) => text.includes(phrase))
          .map(([id]) => id)
          .sort(),
      );
    }
  });
});

describe("relations", () => {
  const graph = async (path) => (await open()).data(`/relations/${path}`);
  const edgesOf = async (path) => (await graph(path)).edges.map(({ id }) => id);

  test("a CVE has every kind of neighbour", async () => {
    const { nodes, edges, coverage } = await graph(LOGGER);
    expect(edges.map(({ id }) => id)).toEqual(
      expect.arrayContaining([
        `alias_of|advisory:GHSA-jfh8-c2jp-5v3q|cve:${LOGGER}`,
        `upstream_of|cve:${LOGGER}|advisory:DSA-0`,
        `fixes|advisory:DSA-0|cve:${LOGGER}`,
        `affects|cve:${LOGGER}|package:Maven/org.example:log4j-core`,
        `affects|cve:${LOGGER}|product:Example/Widget`,
        `weakness|cve:${LOGGER}|cwe:CWE-79`,
        `tracked_by|cve:${LOGGER}|pkgset_issue:1`,
        "maps_to|pkgset_issue:1|pkgset_attribute:minecraft",
      ]),
    );
    expect(nodes[0]).toMatchObject({ kev: true, exploitMaturity: "active" });
    expect(nodes.find(({ type }) => type === "cwe")).toMatchObject({
      definition: "Markup gets through.",
      attribution: expect.stringContaining("MITRE"),
    });
    expect([nodes.find(({ key }) => key === "DSA-0").type, coverage.dossier, coverage.cweCatalog.enriched]).toEqual([
      "distribution_notice",
      { [LOGGER]: "cached" },
      1,
    ]);
    expect(await edgesOf("CVE-2024-2000")).toEqual([`replaced_by|cve:CVE-2024-2000|cve:${LOGGER}`]);
  });

  test("depth and limit are clamped, and every cut is stated", async () => {
    const deep = await graph(`${LOGGER}?depth=9&limit=999`);
    expect([
      deep.depth,
      deep.limit,
      deep.expanded.length,
      deep.notExpanded.map(({ reason }) => reason),
      deep.truncated,
    ]).toEqual([2, 100, 13, Array(3).fill("expansion_cap"), true]);
    expect(await graph(`${LOGGER}?limit=2`)).toMatchObject({ truncated: true, expanded: [{ truncated: true }] });
    const many = (type, count) =>
      Array.from({ length: count }, (_, at) => towards(type, "test", graphNode("cwe", String(at), "")));
    const capped = new Graph(graphNode("cve", "x", "x"), 1000);
    capped.link(
      "cve:x",
      ["weakness", "affects", "fixes"].flatMap((type) => many(type, 400)),
    );
    expect([capped.nodes.size, capped.edges.size, capped.truncated]).toEqual([300, 600, true]);
  });

  test.each([
    ["ghsa-JFH8-c2jp-5v3q", "advisory", 2],
    ["pkg:maven/org.example/log4j-core", "package", 1],
    ["pkg:Maven/org.example:log4j-core", "package", 1],
    ["cwe-79", "cwe", 0],
    ["pkgset:xz", "pkgset_attribute", 0],
  ])("%s is a root", async (id, rootType, count) =>
    expect(await graph(id)).toMatchObject({ rootType, edges: { length: count } }),
  );

  test.each([
    ["hello", "NOT_A_RELATION_ID"],
    ["CVE-1", "NOT_A_RELATION_ID"],
    ["GHSA-aaaa-bbbb-cccc", "NOT_INDEXED"],
    ["CVE-2020-9999", "NOT_INDEXED"],
    ["pkg:pypi/flask", "SOURCE_UNAVAILABLE"],
  ])("%s is %s", async (id, code) => expect((await (await open()).get(`/relations/${id}`)).body.code).toBe(code));

  test("with a token, GitHub answers for what OSV lacks", async () => {
    const given = {
      ghsa_id: "GHSA-aaaa-bbbb-cccc",
      cve_id: ARCHIVE,
      severity: "moderate",
      vulnerabilities: [{ package: { ecosystem: "pip", name: "flask" }, first_patched_version: "2" }],
    };
    const upstream = await startUpstream({
      "github/advisories/GHSA-aaaa-bbbb-cccc": json(200, given),
      "github/advisories": json(200, [given]),
    });
    const api = await startApi(lake, { offline: false, urls: upstream.urls, githubToken: "token" });
    expect((await api.data("/relations/GHSA-aaaa-bbbb-cccc")).edges).toMatchObject([
      { to: `cve:${ARCHIVE}`, source: "forge.advisory" },
      { to: "package:PyPI/flask", fixedVersion: "2" },
    ]);
    expect([(await api.data("/ghsa")).advisories[0].severity, upstream.requests[0].headers.authorization]).toEqual([
      "medium",
      "Bearer token",
    ]);
  });

  test("Mermaid's own parser takes the output, whatever the labels hold", async () => {
    const { window } = new JSDOM("");
    Object.assign(globalThis, { window, document: window.document });
    onTestFinished(() => void (delete globalThis.window, delete globalThis.document));
    const { default: mermaid } = await import("mermaid");
    await expect(mermaid.parse('flowchart LR\n n0["a"b"]')).rejects.toThrow();
    for (const id of [`${LOGGER}?depth=2&`, `${HOSTILE}?`]) {
      const { text, headers } = await (await open()).get(`/relations/${id}format=mermaid`);
      expect([headers["content-type"], (await mermaid.parse(text)).diagramType, /<script|%%\{/.test(text)]).toEqual([
        "text/vnd.mermaid; charset=utf-8",
        expect.stringContaining("flowchart"),
        false,
      ]);
    }
  });
});

test.each(["rss", "atom"])("the %s feed parses, and markup stays text", async (format) => {
  const { text } = await (await open()).get(`/feed/${format}`, { root: true });
  const { items } = await new FeedParser().parseString(text);
  expect([items.map((item) => item.guid ?? item.id), items[0].title, items[0].isoDate]).toEqual([
    [MENTION, ARCHIVE, HOSTILE, LOGGER],
    expect.stringMatching(`^${MENTION}: An incomplete`),
    "2024-05-01T00:00:00.000Z",
  ]);
  expect([text.includes("<script"), text.includes("\u0001")]).toEqual([false, false]);
});

describe("agents", () => {
  async function exercise(transport, writing) {
    const client = new McpClient({ name: "test", version: "1" });
    await client.connect(transport);
    onTestFinished(() => client.close());
    const call = async (name, given) => JSON.parse((await client.callTool({ name, arguments: given })).content[0].text);
    expect(
      (await client.listTools()).tools.filter(({ annotations }) => !annotations.readOnlyHint).map(({ name }) => name),
    ).toEqual(writing);
    expect((await call("lookup_cve_dossier", { cve_id: LOGGER })).data.canonical.severity).toBe("critical");
    expect((await call("search_vulnerabilities", { q: "xz backdoor", limit: 1 })).data.results[0].id).toBe(ARCHIVE);
    const purl = "pkg:maven/org.example/log4j-core@1.0";
    expect([
      (await call("check_package", { purl })).data.status,
      (await call("scan_sbom", { sbom: bom(purl) })).data.summary.affected,
    ]).toEqual(["affected", 1]);
    const refused = [
      await call("lookup_cve_dossier", { cve_id: "x" }),
      await call("queue_cve_ingest", { cve_id: LOGGER }),
      await call("search_vulnerabilities", { q: "ab", cvss: 9 }),
    ];
    expect(refused.map(({ code }) => code)).toEqual(["INVALID_CVE_ID", "SOURCE_UNAVAILABLE", "BAD_REQUEST"]);
  }

  test("the official client works over HTTP", async () =>
    exercise(new StreamableHTTPClientTransport(new URL(`${(await open()).url}/mcp`)), ["queue_cve_ingest"]));

  test("and over standard input and output", () =>
    exercise(
      new StdioClientTransport({
        command: process.execPath,
        args: [join(import.meta.dirname, "../../dist/cli/main.js"), "mcp", "--offline", "--data", lake.data],
      }),
      ["queue_cve_ingest", "triage_findings"],
    ));

  test("every operation of the manifest is in openapi.json", async () => {
    const api = await open();
    const { operations } = (await api.get("/.well-known/svc-agent.json", { root: true })).body;
    const { paths } = (await api.get("/openapi.json")).body;
    expect(operations.length).toBeGreaterThan(5);
    expect(operations.filter(({ path, method }) => !paths[path]?.[method.toLowerCase()])).toEqual([]);
  });
});

test("show and search keep escape sequences out of the terminal", async () => {
  const [shown, listed, absent] = await Promise.all(
    [
      ["show", HOSTILE],
      ["search", "quoted", "alert"],
      ["show", "CVE-2020-9999"],
    ].map((args) => vulnlake([...args, "--data", lake.data])),
  );
  expect([shown.stdout, listed.stdout].map((output) => [output.includes(HOSTILE), output.includes("\u001b")])).toEqual([
    [true, false],
    [true, false],
  ]);
  expect(absent).toMatchObject({ code: 1, stderr: expect.stringContaining("No stored source knows CVE-2020-9999") });
});
