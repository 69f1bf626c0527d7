// Reads an attribute's builds on Hydra, and its versions in the channels and in other distributions.
import { messageOf, NotBuilt } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { HOUR } from "../../domain/common/time.js";
import type { NixPackage } from "../../domain/nixpkgs/packages.js";
import { latestBuilds } from "../../sources/clients/hydra.js";
import { repologyRows } from "../../sources/clients/repology.js";
import { readCurrentRecord } from "../../warehouse/ledger/records.js";
import { describeCoverage, type ReadContext, requireLoaded } from "../status/coverage.js";
import { wireChannelName } from "../wire/names.js";
import { resolveAttribute } from "./mapping/attributes.js";
import { mapCursor } from "./mapping/state.js";
import type { OnDemandUpstreams } from "./upstreams.js";

/** Returns Hydra's newest finished build of an attribute, by platform. */
export function readBuilds(upstreams: OnDemandUpstreams, attribute: string) {
  const read = () => latestBuilds(upstreams.hydra, upstreams.url("hydra"), attribute);
  return upstreams.ask("Hydra", () => upstreams.remember(`build ${attribute}`, 4 * HOUR, read), { data: null });
}

function channelVersions({ channels, homepages, maintainers }: NixPackage) {
  return channels.map(({ channel, version, knownVulnerabilities }) => ({
    channel: wireChannelName(channel),
    upstreamName: channel,
    version,
    knownVulnerabilities: knownVulnerabilities ?? [],
    homepages,
    maintainers,
  }));
}

/** Reads Repology's rows for an attribute, from the store or else from Repology. If there are none, it says why. */
async function readOtherDistributions({ generation }: ReadContext, upstreams: OnDemandUpstreams, attribute: string) {
  const stored = object(readCurrentRecord(generation, "repology", attribute)).rows;
  const read = () => repologyRows(upstreams.repology, upstreams.url("repology"), attribute);
  const rows: unknown = stored ?? (await upstreams.remember(`versions ${attribute}`, 2 * HOUR, read).catch(messageOf));
  if (Array.isArray(rows)) return { versions: rows, hasFailed: false };
  const versionsUnavailable = text(rows) ?? "Repology has no single project for this attribute";
  return { versions: null, versionsUnavailable, hasFailed: typeof rows === "string" };
}

/** Reads an attribute's versions. `hasFailed` means that Repology was not reached, so the answer must not be cached. */
export async function readVersions(context: ReadContext, upstreams: OnDemandUpstreams, name: string) {
  requireLoaded(context, "pkgset");
  if (!mapCursor(context.generation.manifest)) throw new NotBuilt("The channels' packages have not been indexed yet.");
  const packages = resolveAttribute(context.generation, name);
  const attribute = packages[0]?.attr ?? name;
  const channels = packages.flatMap(channelVersions);
  const { hasFailed, ...others } = await readOtherDistributions(context, upstreams, attribute);
  const coverage = describeCoverage(context, ["pkgset"]);
  return { data: { package: attribute, found: channels.length > 0, channels, ...others, coverage }, hasFailed };
}
