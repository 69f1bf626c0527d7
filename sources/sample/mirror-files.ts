// Packs records into the files that a mirror holds. Each function returns their contents by path.
import { zipSync } from "fflate";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { sha256 } from "../../domain/common/canonical-json.js";
import { groupBy } from "../../domain/common/lists.js";

export type Files = Record<string, Uint8Array | string>;

/** Zips files with a fixed modification time, so that the same records give the same bytes. */
export function zipOf(files: Files): Uint8Array {
  const members = Object.entries(files).map(([path, content]) => [path, Buffer.from(content)] as const);
  return zipSync(Object.fromEntries(members), { mtime: "2020-01-01" });
}

export function nvdFeed(name: string, items: object[], lastModified: string): Files {
  const count = items.length;
  const json = JSON.stringify({
    resultsPerPage: count,
    startIndex: 0,
    totalResults: count,
    format: "NVD_CVE",
    version: "2.0",
    vulnerabilities: items,
  });
  const packed = gzipSync(json);
  const meta = [
    `lastModifiedDate:${lastModified}`,
    `size:${Buffer.byteLength(json)}`,
    `gzSize:${packed.length}`,
    `sha256:${sha256(json).toUpperCase()}`,
  ];
  return { [`nvd/nvdcve-2.0-${name}.json.gz`]: packed, [`nvd/nvdcve-2.0-${name}.meta`]: `${meta.join("\r\n")}\r\n` };
}

export function kevCatalogue(entries: object[], released: string): Files {
  const catalogue = {
    catalogVersion: released.slice(0, 10).replaceAll("-", "."),
    dateReleased: released,
    count: entries.length,
    vulnerabilities: entries,
  };
  return { "kev/known_exploited_vulnerabilities.json": JSON.stringify(catalogue) };
}

export function epssDay(date: string, rows: (string | number)[][]): Files {
  const lines = [
    `#model_version:v2023.03.01,score_date:${date}T00:00:00+0000`,
    "cve,epss,percentile",
    ...rows.map((row) => row.join()),
  ];
  return { [`epss/epss_scores-${date}.csv.gz`]: gzipSync(`${lines.join("\n")}\n`) };
}

/** Makes the CWE catalogue. Names and meanings are not escaped, so they must hold no XML markup. */
export function cweCatalogue(
  weaknesses: [id: number, name: string, meaning: string][],
  version: string,
  date: string,
): Files {
  const entries = weaknesses.map(
    ([id, name, meaning]) => `<Weakness ID="${id}" Name="${name}"><Description>${meaning}</Description></Weakness>`,
  );
  const xml =
    `<Weakness_Catalog Name="CWE" Version="${version}" Date="${date}">` +
    `<Weaknesses>${entries.join("")}</Weaknesses></Weakness_Catalog>`;
  return { "cwe/cwec_latest.xml.zip": zipOf({ [`cwec_v${version}.xml`]: xml }) };
}

type ExploitDbRow = [id: number, cve: string, title: string, date: string];
type MetasploitRow = [fullname: string, cve: string, rank: number, date: string];
type NucleiRow = [cve: string, name: string];
type PocRow = [cve: string, repository: string, stars: number];

interface ExploitLists {
  exploitdb?: ExploitDbRow[];
  metasploit?: MetasploitRow[];
  nuclei?: NucleiRow[];
  poc?: PocRow[];
}

/** Makes the file of each exploit index for which a list is given. */
export function exploitIndexes({ exploitdb, metasploit, nuclei, poc }: ExploitLists): Files {
  const files: Files = {};
  if (exploitdb) files["exploits/files_exploits.csv"] = exploitDbCsv(exploitdb);
  if (metasploit) files["exploits/modules_metadata_base.json"] = metasploitJson(metasploit);
  if (nuclei) files["exploits/cves.json"] = nuclei.map(nucleiLine).join("");
  if (poc) files["exploits/PoC-in-GitHub.zip"] = pocZip(poc);
  return files;
}

function exploitDbCsv(entries: ExploitDbRow[]): string {
  const rows = entries.map(
    ([id, cve, title, date]) => `${id},"${title.replaceAll('"', '""')}",${date},remote,multiple,0,${cve}\n`,
  );
  return `id,description,date_published,type,platform,verified,codes\n${rows.join("")}`;
}

function metasploitJson(entries: MetasploitRow[]): string {
  const modules: Record<string, object> = {};
  for (const [fullname, cve, rank, date] of entries) {
    modules[fullname.replace("/", "_")] = {
      fullname,
      type: fullname.split("/")[0],
      rank,
      disclosure_date: date,
      references: [cve],
      path: `/modules/${fullname.replace(/^exploit/, "exploits")}.rb`,
    };
  }
  return JSON.stringify(modules);
}

function nucleiLine([cve, name]: NucleiRow): string {
  const template = { ID: cve, Info: { Name: name }, file_path: `http/cves/${cve.slice(4, 8)}/${cve}.yaml` };
  return `${JSON.stringify(template)}\n`;
}

function pocZip(entries: PocRow[]): Uint8Array {
  const files: Files = {};
  for (const [cve, rows] of groupBy(entries, ([id]) => id)) {
    const repositories = rows.map(([, name, stars]) => ({ full_name: name, stargazers_count: stars }));
    files[`${cve.slice(4, 8)}/${cve}.json`] = JSON.stringify(repositories);
  }
  return zipOf(files);
}

export function trackerList(
  issues: [number: number, title: string, state: string | null, filed: string, more?: object][],
): Files {
  const listed = issues.map(([number, title, state, filed, more]) => ({
    number,
    title,
    state,
    created_at: `${filed}T00:00:00Z`,
    labels: [{ name: "1.severity: security" }],
    ...more,
  }));
  return { "tracker/issues.json": JSON.stringify(listed) };
}

export function channelPackages(
  channel: string,
  revision: string,
  packages: [attr: string, version: string, homepage: string, meta?: object][],
): Files {
  const entries = packages.map(
    ([attr, version, homepage, meta]) =>
      [attr, { pname: attr.replace(/.*\./, ""), version, meta: { homepage, ...meta } }] as const,
  );
  return {
    [`pkgset/${channel}/packages.json.br`]: brotliCompressSync(
      JSON.stringify({ version: 2, packages: Object.fromEntries(entries) }),
    ),
    [`pkgset/${channel}/git-revision`]: revision,
  };
}
