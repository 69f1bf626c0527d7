// Finds the commit that each channel points to, asking GitHub when the store has no current reading of the channels.
import { mapConcurrently } from "../../domain/common/lists.js";
import { MINUTE } from "../../domain/common/time.js";
import { inferredState, releaseByCalendar } from "../../domain/nixpkgs/channels.js";
import { commitNamed } from "../../sources/clients/github/nixpkgs.js";
import { Unreachable } from "../../sources/errors.js";
import type { ReadContext } from "../status/coverage.js";
import { channelRow } from "../wire/nixpkgs.js";
import { readStoredChannels } from "./channels.js";
import type { OnDemandUpstreams } from "./upstreams.js";

const BRANCH_TIPS_TTL = 15 * MINUTE;

/**
 * Reads from GitHub the newest commit of both unstable branches and of the two latest stable series, which are chosen
 * by the release calendar. A series whose branch does not exist yet is left out.
 */
export function readBranchTips(upstreams: OnDemandUpstreams, now: number) {
  return upstreams.remember("branch tips", BRANCH_TIPS_TTL, async () => {
    const stableBranches = [-1, -2].map((offset) => `nixos-${releaseByCalendar(now, offset).version}`);
    const branches = ["nixos-unstable", "nixpkgs-unstable", ...stableBranches];
    const tips = await mapConcurrently(branches, 1, async (channel) => ({
      channel,
      commit: await commitNamed(upstreams.github, channel),
    }));
    if (!tips[0]?.commit) throw new Unreachable("GitHub does not know the branch nixos-unstable");
    return tips.flatMap(({ channel, commit }) =>
      commit ? [{ ...channelRow(inferredState(channel, commit.sha)), commitDate: commit.date }] : [],
    );
  });
}

/** Returns the revision of unstable and of each stable series, by version. It prefers the store to GitHub. */
export async function readChannelRevisions(
  context: ReadContext,
  upstreams: OnDemandUpstreams,
): Promise<Record<string, string | null>> {
  const rows = readStoredChannels(context, "")?.allChannels ?? (await readBranchTips(upstreams, context.now));
  const primaryChannels = rows.filter(({ variant }) => variant === "primary");
  return Object.fromEntries(primaryChannels.map(({ version, revision }) => [version, revision ?? null]));
}
