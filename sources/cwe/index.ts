import type { CweEntry } from "../../domain/claims/claims.js";
import { cweId } from "../../domain/claims/ids.js";
import { object } from "../../domain/common/json.js";
import { decodeText } from "../../domain/common/text.js";
import { DAY, instant } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { missing } from "../formats/warnings.js";
import { ZipArchive } from "../formats/zip.js";
import type { FileVersion } from "../http/download.js";
import { planSingleFile } from "../http/mirror.js";
import { rawRecord, type Source } from "../source.js";

const FILE = "cwec_latest.xml.zip";

export const cwe: Source<{ url: string }, { stamp?: FileVersion }> = {
  name: "cwe",
  parserVersion: 1,
  claims: { weakness: (record) => record as CweEntry },
  about: {
    title: "Common Weakness Enumeration",
    homepage: "https://cwe.mitre.org",
    licence: "CWE Terms of Use (https://cwe.mitre.org/about/termsofuse.html)",
    credit: "CWE is copyright The MITRE Corporation.",
  },
  every: DAY,
  tolerance: { staleAfter: 30 * DAY, silentAfter: 400 * DAY },
  plan: (context) => planSingleFile(context, FILE, context.url("cwe")),
  copy: (folder, context) => folder.download(FILE, context.url("cwe")),

  identify(record) {
    const id = cweId(object(record).id);
    if (id === null) throw new Error("its ID is not a number");
    return { id, record, modifiedAt: null, warnings: missing(object(record), "name") };
  },

  async read({ url }, context) {
    const download = await context.fetcher.refresh(url, context.scratch(), context.cursor?.stamp ?? null);
    const cursor = { stamp: download.stamp };
    if (download.kind === "unchanged") return { cursor };
    const xml = await ZipArchive.with(FILE, download.path, (zip) => {
      const member = zip.find(/(^|\/)[^./][^/]*\.xml$/i);
      if (!member) throw new BadDownload(`${FILE} holds no XML file`);
      return decodeText(zip.content(member));
    });
    const { parseCatalogue } = await import("./catalogue.js");
    const { version, date, entries } = parseCatalogue(FILE, xml);
    const records = entries.map((entry) => rawRecord(entry.id, entry));
    await context.sink.copy(FILE, records, null);
    return { cursor, release: version, releasedAt: instant(date) };
  },
};
