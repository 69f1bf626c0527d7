// The routes that ask GitHub, Hydra or Repology. None of them turns a failure into "no".
import { Type } from "@sinclair/typebox";
import { badRequest } from "../../domain/common/errors.js";
import { readChannelRevisions } from "../../features/nixpkgs/channel-revisions.js";
import { readBackports, readFixStatus, readPullsNaming } from "../../features/nixpkgs/pull-requests/lookups.js";
import { findFirstRelease } from "../../features/nixpkgs/releases.js";
import { readBuilds, readVersions } from "../../features/nixpkgs/versions.js";
import { CONTAINMENTS } from "../../sources/clients/github/containment.js";
import { defineRoute } from "../http/route.js";
import { requireCveId } from "../http/validation.js";
import { Count, Coverage, envelope, mapOf, MaybeText, nullable, oneOf, Text, Texts, Time } from "../wire/common.js";
import { CveParams } from "../wire/cve.js";
import { AttributeName, LIVE_ERRORS, PullRequest } from "../wire/nixpkgs.js";
import { NOT_LOADED } from "./cve-lookup.js";

const live = { method: "GET", errors: LIVE_ERRORS, cacheSeconds: 900 } as const;

function requireMatch(value: string, pattern: RegExp, what: string): string {
  if (!pattern.test(value.trim())) throw badRequest(`That is not ${what}`);
  return value.trim();
}

const requireAttribute = (value: string): string =>
  requireMatch(value, /^[\w+-][\w.+-]{0,200}$/, "a Nixpkgs attribute");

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
    const data = await readFixStatus(services.upstreams, id, () => readChannelRevisions(context, services.upstreams));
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
  async handle({ params, services: { upstreams } }) {
    const prNumber = requireMatch(params.number, /^[1-9]\d{0,8}$/, "a pull request's number");
    const data = await readBackports(upstreams, prNumber);
    return { members: { data }, transient: data.partial };
  },
});

const ReleaseRow = nullable(Type.Object({ release: Text, revision: Text, publishedAt: nullable(Time) }));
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
  async handle({ params, context, services: { upstreams } }) {
    const series = requireMatch(params.series, /^\d\d\.\d\d$/, "a series such as 24.05");
    const commit = requireMatch(params.sha, /^[\da-f]{7,40}$/i, "a commit hash").toLowerCase();
    return { members: await findFirstRelease(context, upstreams, series, commit) };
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
  async handle({ params, services: { upstreams } }) {
    return { members: { data: await readBuilds(upstreams, requireAttribute(params.package)) } };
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
  async handle({ params, context, services: { upstreams } }) {
    const { data, hasFailed } = await readVersions(context, upstreams, requireAttribute(params.package));
    return { members: { data }, transient: hasFailed };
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
  async handle({ params, services: { upstreams } }) {
    const name = requireMatch(params.name, /^[\w.@/+-]{1,200}$/, "a package's name");
    const { pulls, complete } = await readPullsNaming(upstreams, name);
    return { members: { data: { package: name, count: pulls.length, prs: pulls, partial: !complete } } };
  },
});

export const NIXPKGS_LIVE_ROUTES = [cveChannels, backports, containment, build, versions, packagePulls];
