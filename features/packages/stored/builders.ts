// Keeps the datasets that hold advisories up to date.
import { cvesNamedBy } from "../../../domain/claims/advisory.js";
import type { Advisory } from "../../../domain/claims/claims.js";
import { cveId, foldId, usualSpelling } from "../../../domain/claims/ids.js";
import { advisoryKey } from "../../../domain/claims/providers.js";
import { advisoryChange } from "../../../domain/ingest/changes.js";
import { binaryKey, binaryOrigins, describeOrigins } from "../../../domain/matching/ecosystems/binaries.js";
import {
  packageKey,
  shortName,
  splitEcosystem,
  splitPackageKey,
} from "../../../domain/matching/ecosystems/ecosystems.js";
import { byPackage, mayAffect, type PackageAdvisory } from "../../../domain/matching/package-advisory.js";
import { LINKS, versionLink } from "../../../warehouse/datasets/links.js";
import type { BuildContext, Builder } from "../../../warehouse/publish/builder.js";
import type { RecordChange } from "../../../warehouse/publish/record-change.js";
import { linkCvesInText } from "../../cves/stored/builders.js";
import { ADVISORIES, ADVISORY_PACKAGES, PACKAGES } from "./datasets.js";
import { advisoryRow, packageRow } from "./rows.js";
import { type PackageUpdate, updatePackageList } from "./package-lists.js";
import { getOrCompute } from "../../../domain/matching/memoize.js";
import { sha256 } from "../../../domain/common/canonical-json.js";

const ecosystemOfKey = (packageKey: string): string => splitPackageKey(packageKey).ecosystem;

const alreadySplit = new WeakMap<Advisory, Map<string, PackageAdvisory>>();

/** Splits an advisory by package once, for all the builders that need it. */
function packagesIn(advisory: Advisory): Map<string, PackageAdvisory> {
  const packages = alreadySplit.get(advisory) ?? byPackage(advisory);
  alreadySplit.set(advisory, packages);
  return packages;
}

/** Returns the `advisoryKey` of a changed record, which after a removal only its earlier versions can tell. */
export function changedAdvisoryKey(change: RecordChange<Advisory>): string {
  const version = change.current ?? change.versions[0];
  return version ? advisoryKey(version) : change.id;
}

/** Lets an advisory be found by the CVEs and the other ids that it names, and by its own id in any letter case. */
function linkIds(advisory: Advisory, address: string, build: BuildContext): void {
  for (const cve of cvesNamedBy(advisory)) build.markDirty("cve", cve, address);
  const otherIds = advisory.aliases.filter((alias) => cveId(alias) === null);
  if (usualSpelling(advisory.id) !== advisory.id) otherIds.push(advisory.id);
  for (const id of otherIds) build.markDirty("alias", foldId(id), address);
}

/** Links a package to a record, and lets the package be found by the end of its name and by its name in lower case. */
function linkPackage(key: string, name: string, { address, source }: RecordChange<unknown>, build: BuildContext): void {
  build.markDirty("package", key, address);
  if (/[:/]/.test(name)) build.markDirty("short", shortName(name), key);
  const { ecosystem, name: filedName } = splitPackageKey(key);
  if (filedName !== filedName.toLowerCase()) build.markDirty("capitals", key.toLowerCase(), filedName);
  if (source.confidential) build.markDirty("ecosystems", source.name, ecosystem);
}

/** Notes the month and the streams in which an ecosystem has advisories. */
function linkActivity(ecosystem: string, { published, entries }: PackageAdvisory, build: BuildContext): void {
  if (published !== null) build.markDirty("months", ecosystem, published.slice(0, 7));
  for (const { stream } of entries) if (stream !== null) build.markDirty("streams", ecosystem, stream);
}

/** For each shard, the lists of binaries that it has linked. Thousands of a kernel's records repeat each list. */
const linkedBinaries = new WeakMap<BuildContext, Set<string>>();

/** Lets a distribution's binary packages lead to their source package. */
function linkBinaries({ affected }: Advisory, build: BuildContext): void {
  const linked = getOrCompute(linkedBinaries, build, () => new Set<string>(), null);
  for (const entry of affected.filter(({ binaries }) => binaries)) {
    const { ecosystem, stream } = splitEcosystem(entry.ecosystem);
    const origins = binaryOrigins(entry, stream);
    const signature = sha256(`${entry.ecosystem} ${entry.name} ${describeOrigins(origins)}`);
    if (linked.has(signature)) continue;
    linked.add(signature);
    for (const [binary, origin] of origins)
      build.markDirty("binary", binaryKey(ecosystem, binary), JSON.stringify(origin));
  }
}

/** Notes a version that is about a package which cannot be told, so that scans report a doubt on the whole. */
function linkUnattributed({ source, part, address }: RecordChange<unknown>, hash: string, build: BuildContext): void {
  build.markDirty("unreadable", `${source.name}/${part}`, versionLink(address, hash));
}

function linkAdvisory(change: RecordChange<Advisory>, build: BuildContext): void {
  for (const version of change.versions) {
    linkIds(version, change.address, build);
    for (const [key, about] of packagesIn(version)) {
      linkPackage(key, about.name, change, build);
      linkActivity(ecosystemOfKey(key), about, build);
    }
    linkBinaries(version, build);
  }
  const { current, hash } = change;
  if (hash !== null && current?.hasUnnamedEntry && current.withdrawnAt === null) linkUnattributed(change, hash, build);
}

/** Links an unreadable advisory to every CVE and package that its raw text names, so that those report a doubt. */
function linkUnreadableAdvisory(change: RecordChange<string>, build: BuildContext): void {
  linkCvesInText(change, build);
  for (const hash of change.hashes) {
    const packages = change.source.packagesNamedIn?.(change.read(hash), change.part) ?? [];
    for (const { ecosystem, name } of packages)
      linkPackage(packageKey(splitEcosystem(ecosystem).ecosystem, name), name, change, build);
    if (packages.length === 0) linkUnattributed(change, hash, build);
  }
}

const links: Builder = {
  dataset: LINKS,
  records: { advisory: linkAdvisory },
  unreadable: { advisory: linkUnreadableAdvisory },
};

/** Only the advisories that changed are parsed, however many a package has. */
const packages: Builder = {
  dataset: PACKAGES,
  records: {
    advisory(change, build) {
      const advisory = changedAdvisoryKey(change);
      const current = change.current && packagesIn(change.current);
      for (const key of new Set(change.versions.flatMap((version) => [...packagesIn(version).keys()])))
        build.sendUpdate("package", key, [advisory, current?.get(key) ?? null] satisfies PackageUpdate);
    },
  },
  keys: {
    package({ name, updates }, { generation, writer }) {
      updatePackageList(generation.pack(PACKAGES), writer.pack(PACKAGES), name, updates as PackageUpdate[]);
    },
  },
};

function logAdvisoryChange({ source, part, previous, current }: RecordChange<Advisory>, build: BuildContext): void {
  // A vendor's back catalogue is no news. Projects are judged anew whenever a part is added.
  if (source.vendor && build.pending.addedParts?.includes(`${source.name}/${part}`)) return;
  // A vendor withdraws an advisory by deleting it.
  const withdrawn = source.vendor && previous && { ...previous, withdrawnAt: build.pending.moment.timestamp };
  const after = current ?? withdrawn;
  if (after) build.logChange(advisoryChange(previous, after));
}

const advisories: Builder = {
  dataset: ADVISORIES,
  records: {
    advisory(change, build) {
      const { current, isNew, replacesRows } = change;
      build.writer
        .table(ADVISORIES)
        .replace(changedAdvisoryKey(change), current ? [advisoryRow(current)] : [], replacesRows);
      if (isNew) logAdvisoryChange(change, build);
    },
  },
};

const advisoryPackages: Builder = {
  dataset: ADVISORY_PACKAGES,
  records: {
    advisory(change, { writer }) {
      const named = change.current?.withdrawnAt === null ? [...packagesIn(change.current)] : [];
      const rows = named
        .filter(([, { entries }]) => entries.some(mayAffect))
        .map(([key, about]) => packageRow(ecosystemOfKey(key), about));
      writer.table(ADVISORY_PACKAGES).replace(changedAdvisoryKey(change), rows, change.replacesRows);
    },
  },
};

export const ADVISORY_BUILDERS = [links, packages, advisories, advisoryPackages];
