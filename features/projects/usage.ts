// Answers which projects use a package.
import { keyHash } from "../../buckets/pack/format.js";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { badRequest, RequestFailed } from "../../domain/common/errors.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { knownEcosystem, shortName, splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { purlOrNull } from "../../domain/matching/ecosystems/purl.js";
import type { Component } from "../../domain/sbom/component.js";
import { targetOf } from "../../domain/scan/targets.js";
import { candidatesIn, PARALLEL_PROJECTS } from "./candidates.js";
import type { Snapshot } from "./portfolio.js";
import { entriesWith } from "./stored/inventory-file.js";
import { keyOfName } from "./stored/keys.js";
import { folderOf } from "./stored/revisions.js";
import { shorten } from "../../domain/common/text.js";
import { isSameVersion } from "../../domain/policy/vex/versions.js";

export interface UsageRequest {
  /** A name, the last part of one, or a purl. */
  package: string;
  ecosystem?: string;
  version?: string;
  at?: string;
}

function describe(component: Component) {
  const [{ name, version, purl, query, ecosystem = null }] = targetOf(component).lookups;
  const sources = "kind" in query ? [] : query.names.map((one) => one.name);
  const names = [name ?? "", shortName(name ?? ""), ...sources].map(keyOfName);
  return { name, version, purl, ecosystem: "kind" in query ? ecosystem : query.ecosystem.name, names };
}

/** Returns what is asked for, with the name, ecosystem and version of a purl in place of the purl. */
function wantedBy(request: UsageRequest): { key: string; ecosystem?: string; version?: string } {
  const ecosystem = request.ecosystem === undefined ? undefined : splitEcosystem(request.ecosystem).ecosystem.name;
  if (ecosystem !== undefined && !knownEcosystem(ecosystem))
    throw new RequestFailed("invalid", `There is no ecosystem "${shorten(ecosystem, 60)}"`, {
      code: "UNKNOWN_ECOSYSTEM",
    });
  if (!/^pkg:/i.test(request.package))
    return { key: keyOfName(request.package.trim()), ecosystem, version: request.version };
  if (!purlOrNull(request.package)) throw badRequest("That is not a purl");
  const ofPurl = describe({ purl: request.package, name: null, version: null, ref: null });
  return {
    key: keyOfName(ofPurl.name ?? ""),
    ecosystem: ofPurl.ecosystem ?? ecosystem,
    version: ofPurl.version ?? request.version,
  };
}

/** Returns the projects that use a package, by name, and the number of others whose inventories may hide it. */
export async function usageOf(bucket: Bucket, entries: Snapshot, request: UsageRequest) {
  const { key, ecosystem, version } = wantedBy(request);
  const hashes = new Set([keyHash(key)]);
  const isWanted = (one: ReturnType<typeof describe>): boolean =>
    one.names.includes(key) &&
    (ecosystem ?? one.ecosystem) === one.ecosystem &&
    // An entry without a version may be at the one that is asked for.
    (version === undefined ||
      one.version === null ||
      isSameVersion(version, one.version, knownEcosystem(one.ecosystem ?? "")?.scheme));
  const found = await mapConcurrently(entries, PARALLEL_PROJECTS, async (entry) => {
    const candidates = await candidatesIn(bucket, entry, hashes, request.at);
    const components = [];
    for (const { upload } of candidates.filter(({ mayHaveIt }) => mayHaveIt)) {
      const named = entriesWith(await folderOf(bucket, entry.project).read(upload.inventory), hashes);
      for (const { names: _, ...shown } of named.map(describe).filter(isWanted))
        components.push({ ...shown, projectVersion: upload.version });
    }
    const isIncomplete = candidates.some(
      ({ upload, blindSpots }) =>
        Boolean(upload.omitted) || blindSpots.doubts.some(({ kind }) => /file|unidentified/.test(kind)),
    );
    const { name, owner } = entry.project;
    return {
      name,
      owner,
      components: [...new Map(components.map((one) => [JSON.stringify(one), one])).values()],
      isIncomplete,
    };
  });
  return {
    projects: found.filter(({ components }) => components.length > 0).map(({ isIncomplete: _, ...project }) => project),
    incomplete: found.filter(({ components, isIncomplete }) => components.length === 0 && isIncomplete).length,
  };
}
