// Packs records into the files that a mirror holds. Each function gives their contents by path.
import { gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { sha256 } from "../../domain/canonical-json.js";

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
