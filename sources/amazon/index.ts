// Amazon Linux's advisories, from the `updateinfo` of its RPM repositories.
import { buffer } from "node:stream/consumers";
import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { decodeText, nonEmptyLines } from "../../domain/common/text.js";
import { DAY, HOUR } from "../../domain/common/time.js";
import { BadDownload, rejectEmptyOrHtml } from "../errors.js";
import { readGzipFile } from "../formats/gzip.js";
import type { FileVersion } from "../http/download.js";
import { hashFile } from "../http/files.js";
import { planMirrorFile } from "../http/mirror.js";
import { rawRecord, type Source, type SourceContext } from "../source.js";
import { identifyUpdate, readUpdate } from "./record.js";

/** Each repository is a part, and a folder of a mirror. Another RPM repository needs only a line here. */
const REPOSITORIES = [
  { part: "al2", ecosystem: "Amazon Linux:2", mirrorList: "2/core/latest/x86_64/mirror.list" },
  { part: "al2023", ecosystem: "Amazon Linux:2023", mirrorList: "al2023/core/mirrors/latest/x86_64/mirror.list" },
];

const FILE = "updateinfo.xml.gz";
const MAX_XML_BYTES = 256 << 20;

interface Job {
  part: string;
  /** The file in a mirror. It is left out for the live upstream. */
  url?: string;
}

async function readText({ fetcher }: SourceContext, url: string): Promise<string> {
  const bytes = await fetcher.require(url);
  rejectEmptyOrHtml(url.replace(/.*\//, ""), bytes);
  return decodeText(bytes);
}

/** Follows a repository's mirror list and index to its `updateinfo`. */
async function locate(context: SourceContext, mirrorList: string): Promise<{ url: string; sha256?: string }> {
  const { findUpdateInfo } = await import("../formats/updateinfo.js");
  const [repository = ""] = nonEmptyLines(await readText(context, `${context.url("amazon")}/${mirrorList}`));
  if (!/^https?:\/\/\S+$/.test(repository))
    throw new BadDownload("mirror.list does not begin with a repository's address");
  const base = repository.replace(/\/+$/, "");
  const found = findUpdateInfo(await readText(context, `${base}/repodata/repomd.xml`));
  if (!found) throw new BadDownload("repomd.xml names no updateinfo");
  return { url: `${base}/${found.location}`, sha256: found.sha256 };
}

function checkHash(found: string, stated: string | undefined): void {
  if (stated !== undefined && found !== stated)
    throw new BadDownload(`${FILE} does not match the SHA-256 in repomd.xml`);
}

export const amazon: Source<Job, { stamp?: FileVersion }> = {
  name: "amazon",
  parserVersion: 1,
  claims: { advisory: readUpdate },
  about: {
    title: "Amazon Linux security advisories",
    homepage: "https://alas.aws.amazon.com",
    licence: "No licence is known to be stated",
    credit: "Amazon Web Services.",
  },
  vendor: { ecosystems: [...new Set(REPOSITORIES.map(({ ecosystem }) => ecosystem.replace(/:.*/, "")))] },
  every: 6 * HOUR,
  tolerance: { staleAfter: 2 * DAY, silentAfter: 60 * DAY },
  optionalInMirror: true,
  wholeSet: true,
  waveOf: () => 3,
  identify: identifyUpdate,

  async plan(context) {
    const { mirror } = context;
    if (mirror === null) return REPOSITORIES.map(({ part }) => ({ part, job: { part } }));
    const planned = await mapConcurrently(REPOSITORIES, 2, async ({ part }) => {
      const one = await planMirrorFile(context, part, `${mirror}/${part}/repodata/${FILE}`);
      return one && { ...one, job: one.job && { part, url: one.job.url } };
    });
    return planned.some(isPresent) ? planned.filter(isPresent) : null;
  },

  async read({ part, url: mirrored }, context) {
    const { ecosystem = "", mirrorList = "" } = REPOSITORIES.find((repository) => repository.part === part) ?? {};
    const { url, sha256 } = mirrored === undefined ? await locate(context, mirrorList) : { url: mirrored };
    const known = context.cursor?.stamp;
    if (known && known.sha256 === sha256) return { cursor: { stamp: known } };
    const download = await context.fetcher.refresh(url, context.scratch(), known ?? null);
    checkHash(download.stamp.sha256, sha256);
    if (download.kind === "unchanged") return { cursor: { stamp: download.stamp } };

    const { parseUpdateInfo } = await import("../formats/updateinfo.js");
    const updates = parseUpdateInfo(FILE, decodeText(await buffer(readGzipFile(FILE, download.path, MAX_XML_BYTES))));
    const advisories = updates.filter(
      ({ type, references }) => type === "security" || references.some(({ id }) => id.startsWith("CVE-")),
    );
    await context.sink.copy(
      FILE,
      advisories.map((update) => rawRecord(update.id, { ...update, ecosystem })),
      null,
    );
    return { cursor: { stamp: download.stamp } };
  },

  async copy(folder, context) {
    for (const { part, mirrorList } of REPOSITORIES) {
      await folder.attempt(async () => {
        const { url, sha256 } = await locate(context, mirrorList);
        await folder.download(`${part}/repodata/${FILE}`, url, async (_name, path) =>
          checkHash(await hashFile(path), sha256),
        );
      });
    }
  },
};
