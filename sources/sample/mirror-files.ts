// Packs records into the files that a mirror holds. Each function gives their contents by path.
import { zipSync } from "fflate";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { sha256 } from "../../domain/common/canonical-json.js";
import { groupBy } from "../../domain/common/lists.js";

export type Files = Record<string, Uint8Array | string>;

/** With a fixed time inside, so that the same records give the same bytes. */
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

/** Names and meanings must hold no XML markup. */
export function cweCatalogue(
  weaknesses: [id: number, name: string, meaning: string][],
  version: string,
  date: string,
): Files {
  const entries = weaknesses.map(
    ([id, name, meaning]) => `<Weakness ID="${id}" Name="${name}"><Description>${meaning}</Description></Weakness>`,
  );
  const xml = `<Weakness_Catalog Name="CWE" Version="${version}" Date="${date}"><Weaknesses>${entries.join("")}</Weaknesses></Weakness_Catalog>`;
  return { "cwe/cwec_latest.xml.zip": zipOf({ [`cwec_v${version}.xml`]: xml }) };
}

/** Each list gives its index's file, unless it is left out. */
export function exploitIndexes({
  exploitdb,
  metasploit,
  nuclei,
  poc,
}: {
  exploitdb?: [id: number, cve: string, title: string, date: string][];
  metasploit?: [fullname: string, cve: string, rank: number, date: string][];
  nuclei?: [cve: string, name: string][];
  poc?: [cve: string, repository: string, stars: number][];
}): Files {
  const files: Files = {};
  if (exploitdb) {
    const rows = exploitdb.map(
      ([id, cve, title, date]) => `${id},"${title.replaceAll('"', '""')}",${date},remote,multiple,0,${cve}\n`,
    );
    files["exploits/files_exploits.csv"] =
      `id,description,date_published,type,platform,verified,codes\n${rows.join("")}`;
  }
  if (metasploit) {
    const modules = metasploit.map(
      ([fullname, cve, rank, date]) =>
        [
          fullname.replace("/", "_"),
          {
            fullname,
            type: fullname.split("/")[0],
            rank,
            disclosure_date: date,
            references: [cve],
            path: `/modules/${fullname.replace(/^exploit/, "exploits")}.rb`,
          },
        ] as const,
    );
    files["exploits/modules_metadata_base.json"] = JSON.stringify(Object.fromEntries(modules));
  }
  if (nuclei)
    files["exploits/cves.json"] = nuclei
      .map(
        ([ID, Name]) =>
          `${JSON.stringify({ ID, Info: { Name }, file_path: `http/cves/${ID.slice(4, 8)}/${ID}.yaml` })}\n`,
      )
      .join("");
  if (poc) {
    const lists = [...groupBy(poc, ([cve]) => cve)].map(
      ([cve, some]) =>
        [
          `${cve.slice(4, 8)}/${cve}.json`,
          JSON.stringify(some.map(([, name, stars]) => ({ full_name: name, stargazers_count: stars }))),
        ] as const,
    );
    files["exploits/PoC-in-GitHub.zip"] = zipOf(Object.fromEntries(lists));
  }
  return files;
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
