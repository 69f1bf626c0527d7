import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import type { Manifest } from "../../buckets/generations/manifest.js";
import { NotLoaded, Refusal } from "../../domain/common/errors.js";
import { table } from "../../domain/common/table.js";
import { iso } from "../../domain/common/time.js";
import type { ArchiveReport, ArchiveRequest } from "../../domain/history/request.js";
import { archivesOf } from "../../features/history/archives.js";
import { describeDownload } from "../../features/history/backfill/download-size.js";
import { EMPTY_STORE, refuseIfOffline } from "../../features/history/backfill/jobs.js";
import { UPSTREAM_EPSS } from "../../features/history/datasets.js";
import { openStore } from "../../features/schema.js";
import { addressOf, isRemote } from "../../sources/git/repository.js";
import { sourceNamed, SOURCES } from "../../sources/registry.js";
import { upstreamUrl } from "../../sources/upstreams.js";
import { filesByLabel } from "../../warehouse/datasets/files.js";
import type { Settings } from "../settings/settings.js";
import { accessOf, choicesOf, clockOf, originOf, sinceDate, storeSettings } from "../settings/wiring.js";
import { Session } from "../temporal/session.js";
import { refuseFailure } from "../terminal/ingest-run.js";
import { note, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

const DEFAULT_YEARS = 2;
const WITH_ARCHIVES = [...SOURCES.filter(({ archive }) => archive).map(({ name }) => name), "epss"];

function chooseSources(named: string | undefined, settings: Settings): string[] {
  if (named === undefined) {
    if (settings.repo !== null) throw new Refusal(`--repo needs its source: ${WITH_ARCHIVES.join(", ")}.`);
    return WITH_ARCHIVES.filter((name) => !choicesOf(settings).leftOut?.includes(name));
  }
  const { name } = sourceNamed(named);
  if (!WITH_ARCHIVES.includes(name))
    throw new Refusal(`${name} keeps no archive. These do: ${WITH_ARCHIVES.join(", ")}.`);
  return [name];
}

function readLocation(repo: string): string {
  if (!isRemote(repo)) {
    if (existsSync(addressOf(repo))) return resolve(repo);
    throw new Refusal("--repo must be an http or https URL, or a folder or git bundle that exists.");
  }
  // A workflow's history is no place for a password.
  if (!URL.canParse(repo) || new URL(repo).username)
    throw new Refusal(
      "--repo must be a URL without a user name or password. Clone a private repository, and give its path.",
    );
  return repo.replace(/\/+$/, "");
}

function knownLocations(source: string, settings: Settings): string[] {
  const { urls } = originOf(settings);
  const repositories = sourceNamed(source).archive?.repositories;
  return repositories?.map((name) => `${upstreamUrl(urls, "github-archives")}/${name}`) ?? [upstreamUrl(urls, "epss")];
}

/** Returns the archives to read. The known upstreams are read two years back, and a given repository whole. */
function chooseArchives(named: string | undefined, settings: Settings): ArchiveRequest[] {
  const now = new Date(clockOf(settings)());
  const given = sinceDate(settings, "start");
  if (given !== null && given > now.toISOString()) throw new Refusal(`--since ${given.slice(0, 10)} is in the future.`);
  const byDefault = `${iso(now.setUTCFullYear(now.getUTCFullYear() - DEFAULT_YEARS)).slice(0, 10)}T00:00:00.000Z`;
  return chooseSources(named, settings).flatMap((source) =>
    settings.repo === null
      ? knownLocations(source, settings).map((location) => ({ source, location, since: given ?? byDefault }))
      : [{ source, location: readLocation(settings.repo), since: given }],
  );
}

/** Returns a report with the time that its archive now answers for. */
function withReach(manifest: Manifest, report: ArchiveReport): ArchiveReport {
  if (report.source === "epss") {
    const days = filesByLabel(manifest, UPSTREAM_EPSS);
    return { ...report, from: days[0]?.label ?? null, through: days.at(-1)?.label ?? null };
  }
  if (report.from === null) return report;
  const indexed = archivesOf(manifest, report.source).filter(({ name }) => name === report.name);
  const [archive] = indexed.filter(({ through }) => through === report.through);
  if (archive) return { ...report, from: archive.from };
  return { ...report, from: null, through: null, error: `it holds no record of ${report.source}` };
}

export const run: Run = async (settings, [named], lifetime) => {
  const archives = chooseArchives(named, settings);
  for (const archive of archives) refuseIfOffline(settings.offline, archive);
  const { bucket } = await openStore(storeSettings(settings));
  const before = await readLatestManifest(bucket);
  if (before.generation === 0) throw new NotLoaded(EMPTY_STORE);
  const origin = originOf(settings);
  for (const archive of archives) note(await describeDownload(before, archive, origin, accessOf(settings)));
  if (settings["dry-run"]) return 0;

  const session = await Session.open(settings, lifetime);
  const request = { store: session.name, origin, now: settings.now ?? undefined, archives };
  const report = await session.run("backfill", "Backfill history", request).catch(refuseFailure);
  if (report.compactionDue) await session.run("compact", "Merge small files", session.request).catch(refuseFailure);

  const after = await readLatestManifest(bucket);
  const reports = report.archives.map((one) => withReach(after, one));
  const rows = reports.map(({ source, name, read, stored, skipped, from, through }) => {
    return [source, name, read, stored, skipped, from?.slice(0, 10) ?? "", through?.slice(0, 10) ?? ""];
  });
  if (settings.format === "json") sayJson({ generation: after.generation, archives: reports });
  else say(...table(["source", "archive", "commits or days", "stored", "skipped", "from", "through"], rows));
  for (const { name, notes } of reports) for (const line of notes) note(`${name}: ${line}`);
  const failed = reports.filter(({ error }) => error !== undefined);
  for (const { name, error = "" } of failed) note(`${name} failed: ${error}`);
  return failed.length > 0 ? 1 : 0;
};
