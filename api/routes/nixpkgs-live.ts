// The routes that ask GitHub, Hydra or Repology. None of them turns a failure into "no".
import { Type } from "@sinclair/typebox";
import { badRequest, messageOf, NotBuilt } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { HOUR, iso, MINUTE } from "../../domain/common/time.js";
import { resolveAttribute } from "../../features/nixpkgs/mapping/attributes.js";
import { mapCursor } from "../../features/nixpkgs/mapping/state.js";
import { describeCoverage, requireLoaded, sourceCondition } from "../../features/status/coverage.js";
import { wireChannelName } from "../../features/wire/names.js";
import { type Containment, CONTAINMENTS, firstContaining } from "../../sources/clients/github/containment.js";
import { fixStatus } from "../../sources/clients/github/fix-status.js";
import { backportsOf, pullNumbered, searchPulls } from "../../sources/clients/github/nixpkgs.js";
import { latestBuilds } from "../../sources/clients/hydra.js";
import { repologyRows } from "../../sources/clients/repology.js";
import { Unreachable } from "../../sources/errors.js";
import type { Release } from "../../sources/releases/listing.js";
import { readCurrentRecord } from "../../warehouse/ledger/records.js";
import { ApiError } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import { requireCveId } from "../http/validation.js";
import { Count, Coverage, envelope, mapOf, MaybeText, nullable, oneOf, Text, Texts, Time } from "../wire/common.js";
import { CveParams } from "../wire/cve.js";
import { AttributeName, LIVE_ERRORS, PullRequest } from "../wire/nixpkgs.js";
import { channelRevisions } from "./channels.js";
import { NOT_LOADED } from "./cve-lookup.js";

const GITHUB_KEPT = 15 * MINUTE;
const live = { method: "GET", errors: LIVE_ERRORS, cacheSeconds: 900 } as const;

function matching(value: string, pattern: RegExp, what: string): string {
  if (!pattern.test(value.trim())) throw badRequest(`That is not ${what}`);
  return value.trim();
}

const attributeIn = (value: string): string => matching(value, /^[\w+-][\w.+-]{0,200}$/, "a Nixpkgs attribute");

const cveChannels = defineRoute({
  ...live,
  path: "/cve/:id/distro/channels",
  operationId: "getChannelFixStatus",
  summary: "Whether a merged pull request that mentions a CVE has reached each channel",
  params: CveParams,
  response: envelope({
    data: Type.Object({
      cveId: Text,
      basis: Type.Literal("mention"),
      fixPRs: Type.Array(PullRequest),
      channelStatus: mapOf(
        Type.Object({
          fixed: Type.Boolean(),
          checked: Type.Boolean(),
          pr: nullable(PullRequest),
          revision: MaybeText,
          reason: Type.Optional(Text),
        }),
      ),
      partial: Type.Boolean(),
    }),
  }),
  async handle({ params, context, services }) {
    const id = requireCveId(params.id);
    const data = await services.upstreams.ask("GitHub", async () => {
      const revisions = await channelRevisions(context, services);
      return services.upstreams.remember(
        `fix ${id} ${JSON.stringify(revisions)}`,
        GITHUB_KEPT,
        () => fixStatus(services.upstreams.github, id, revisions),
        ({ partial }) => !partial,
      );
    });
    return { members: { data }, transient: data.partial };
  },
});

const backports = defineRoute({
  ...live,
  path: "/distro/pr/:number/backports",
  operationId: "getBackports",
  summary: "A pull request's backports, by branch",
  params: Type.Object({ number: Type.String({ examples: ["323753"] }) }),
  errors: { 404: "There is no such pull request", ...LIVE_ERRORS },
  response: envelope({
    data: Type.Object({
      merged: Type.Boolean(),
      prNumber: Text,
      mergedAt: nullable(Time),
      mergeCommit: MaybeText,
      targetBranch: Text,
      title: Text,
      backports: mapOf(
        Type.Object({
          number: Count,
          title: Text,
          url: Text,
          state: Text,
          merged: Type.Boolean(),
          mergedAt: nullable(Time),
          mergeCommit: MaybeText,
        }),
      ),
      partial: Type.Boolean(),
    }),
  }),
  async handle({ params, services: { upstreams: upstreams } }) {
    const prNumber = matching(params.number, /^[1-9]\d{0,8}$/, "a pull request's number");
    const read = async () => {
      const pull = await pullNumbered(upstreams.github, Number(prNumber));
      if (!pull) throw new ApiError(404, "Nixpkgs has no such pull request", { code: "NOT_FOUND" });
      const { backports: found, complete } = await backportsOf(upstreams.github, pull);
      if (!complete && found.length === 0) throw new Unreachable("its search was incomplete");
      const byBranch = found
        .sort((a, b) => Number(a.merged) - Number(b.merged) || a.number - b.number)
        .map(
          ({ targetBranch, number, title, url, state, merged, mergedAt, mergeCommit }) =>
            [targetBranch, { number, title, url, state, merged, mergedAt, mergeCommit }] as const,
        );
      const { merged, mergedAt, mergeCommit, targetBranch, title } = pull;
      return {
        merged,
        prNumber,
        mergedAt,
        mergeCommit,
        targetBranch,
        title,
        backports: Object.fromEntries(byBranch),
        partial: !complete,
      };
    };
    const data = await upstreams.ask("GitHub", () =>
      upstreams.remember(`backports ${prNumber}`, GITHUB_KEPT, read, ({ partial }) => !partial),
    );
    return { members: { data }, transient: data.partial };
  },
});

const CONTAINMENT_NOTES: Record<Containment["outcome"], string> = {
  landed: "This is the first published release that contains the commit.",
  not_landed: "No published release contains this exact commit. A cherry-pick has a hash of its own.",
  commit_unknown: "GitHub does not know this hash.",
  series_unknown: "No release of this series has been published.",
  release_history_unresolvable:
    "The history names a revision that GitHub cannot resolve. Asking again will not change that.",
};
const ReleaseRow = nullable(Type.Object({ release: Text, revision: Text, publishedAt: nullable(Time) }));
const releaseRow = (found: Release | undefined) =>
  found ? { release: found.name, revision: found.revision, publishedAt: found.publishedAt } : null;

const containment = defineRoute({
  ...live,
  path: "/distro/stable/:series/containment/:sha",
  operationId: "getContainment",
  summary: "The first release of a stable series that contains a commit",
  params: Type.Object({
    series: Type.String({ examples: ["24.05"] }),
    sha: Type.String({ examples: ["b2852eb9365c"] }),
  }),
  response: envelope({
    series: Text,
    commit: Text,
    outcome: oneOf(CONTAINMENTS),
    landedIn: ReleaseRow,
    lastUncontainedRelease: ReleaseRow,
    checkedAgainst: nullable(Type.Object({ latestRelease: Text, publishedAt: nullable(Time) })),
    note: Text,
    checkedAt: Time,
  }),
  async handle({ params, context, services: { upstreams: upstreams } }) {
    const series = matching(params.series, /^\d\d\.\d\d$/, "a series such as 24.05");
    const commit = matching(params.sha, /^[\da-f]{7,40}$/i, "a commit hash").toLowerCase();
    requireLoaded(context, "releases");
    const releases = (object(readCurrentRecord(context.generation, "releases", series)).releases ?? []) as Release[];
    const newest = releases.at(-1);
    const { outcome, landedIn, lastUncontained } = await upstreams.ask("GitHub", () =>
      upstreams.remember(`contained ${series} ${commit} ${newest?.name ?? ""}`, GITHUB_KEPT, () =>
        firstContaining(upstreams.github, releases, commit),
      ),
    );
    // A release that has not been read may hold the commit.
    const history = sourceCondition(context, "releases");
    const { state, reason } = history.parts[series] ?? history;
    if (
      (outcome === "not_landed" || outcome === "series_unknown") &&
      (state !== "ok" || context.generation.manifest.sources.releases?.failure)
    )
      throw new ApiError(502, `The release history is not current: ${reason ?? history.reason ?? ""}`, {
        code: "SOURCE_UNAVAILABLE",
        upstream: "the release bucket",
      });
    const checkedAgainst = newest ? { latestRelease: newest.name, publishedAt: newest.publishedAt } : null;
    return {
      members: {
        series,
        commit,
        outcome,
        landedIn: releaseRow(landedIn),
        lastUncontainedRelease: releaseRow(lastUncontained),
        checkedAgainst,
        note: CONTAINMENT_NOTES[outcome],
        checkedAt: iso(context.now),
      },
    };
  },
});

const build = defineRoute({
  ...live,
  path: "/distro/build/:package",
  operationId: "getBuildStatus",
  summary: "Hydra's newest finished build of an attribute on unstable, by platform",
  params: Type.Object({ package: AttributeName }),
  cacheSeconds: 4 * 3600,
  response: envelope({
    data: Type.Object({
      found: Type.Boolean(),
      package: Text,
      platforms: mapOf(Type.Object({ latestBuild: Count, buildStatus: Count, timestamp: Count, hydraUrl: Text })),
    }),
  }),
  async handle({ params, services: { upstreams: upstreams } }) {
    const name = attributeIn(params.package);
    const read = () =>
      upstreams.remember(`build ${name}`, 4 * HOUR, () => latestBuilds(upstreams.hydra, upstreams.url("hydra"), name));
    return { members: { data: await upstreams.ask("Hydra", read, { data: null }) } };
  },
});

const versions = defineRoute({
  ...live,
  path: "/distro/versions/:package",
  operationId: "getPackageVersions",
  summary: "An attribute's version in each channel, and in other distributions",
  params: Type.Object({ package: AttributeName }),
  errors: NOT_LOADED,
  cacheSeconds: 2 * 3600,
  response: envelope({
    data: Type.Object({
      package: Text,
      found: Type.Boolean(),
      channels: Type.Array(
        Type.Object({
          channel: Text,
          upstreamName: Text,
          version: Text,
          knownVulnerabilities: Texts,
          homepages: Texts,
          maintainers: Texts,
        }),
      ),
      versions: nullable(
        Type.Array(Type.Object({ repo: Text, version: Text, origversion: MaybeText, status: MaybeText }), {
          description: "Repology's rows",
        }),
      ),
      versionsUnavailable: Type.Optional(Text),
      coverage: Coverage,
    }),
  }),
  async handle({ params, context, services: { upstreams: upstreams } }) {
    const name = attributeIn(params.package);
    requireLoaded(context, "pkgset");
    if (!mapCursor(context.generation.manifest))
      throw new NotBuilt("The channels' packages have not been indexed yet.");
    const packages = resolveAttribute(context.generation, name);
    const attribute = packages[0]?.attr ?? name;
    const channels = packages.flatMap(({ channels: entries, homepages, maintainers }) =>
      entries.map(({ channel, version, knownVulnerabilities }) => ({
        channel: wireChannelName(channel),
        upstreamName: channel,
        version,
        knownVulnerabilities: knownVulnerabilities ?? [],
        homepages,
        maintainers,
      })),
    );
    const rows =
      object(readCurrentRecord(context.generation, "repology", attribute)).rows ??
      (await upstreams
        .remember(`versions ${attribute}`, 2 * HOUR, () =>
          repologyRows(upstreams.repology, upstreams.url("repology"), attribute),
        )
        .catch(messageOf));
    const others = Array.isArray(rows)
      ? { versions: rows }
      : { versions: null, versionsUnavailable: text(rows) ?? "Repology has no single project for this attribute" };
    return {
      members: {
        data: {
          package: attribute,
          found: channels.length > 0,
          channels,
          ...others,
          coverage: describeCoverage(context, ["pkgset"]),
        },
      },
      transient: typeof rows === "string",
    };
  },
});

const packagePulls = defineRoute({
  ...live,
  path: "/package/*name/prs",
  operationId: "listPackagePulls",
  summary: "The newest Nixpkgs pull requests whose title names a package",
  params: Type.Object({ name: AttributeName }),
  response: envelope({
    data: Type.Object({ package: Text, count: Count, prs: Type.Array(PullRequest), partial: Type.Boolean() }),
  }),
  async handle({ params, services: { upstreams: upstreams } }) {
    const name = matching(params.name, /^[\w.@/+-]{1,200}$/, "a package's name");
    const { pulls, complete } = await upstreams.ask("GitHub", () =>
      upstreams.remember(`pulls ${name}`, GITHUB_KEPT, () => searchPulls(upstreams.github, `in:title "${name}"`)),
    );
    return { members: { data: { package: name, count: pulls.length, prs: pulls, partial: !complete } } };
  },
});

export const NIXPKGS_LIVE_ROUTES = [cveChannels, backports, containment, build, versions, packagePulls];
