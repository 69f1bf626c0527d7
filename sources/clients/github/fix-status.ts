// Finds out whether a pull request that mentions a CVE has reached each channel.
import { messageOf } from "../../../domain/common/errors.js";
import type { GitHub } from "./client.js";
import {
  backportsOf,
  fetchIsContained,
  type Pull,
  type PullBrief,
  pullNumbered,
  searchPulls,
  seriesOfBranch,
} from "./nixpkgs.js";

interface ChannelFix {
  fixed: boolean;
  /** Is false when a fix could not be ruled out, and `reason` then says why. */
  checked: boolean;
  pr: PullBrief | null;
  revision: string | null;
  reason?: string;
}

interface MergedPulls {
  merged: Pull[];
  /** Why the list may be incomplete. */
  doubt: string | undefined;
}

const MAX_PULLS = 10;
/** Matches the title of a pull request that only marks a package as insecure, and so fixes nothing. */
const MARKS_AS_INSECURE = /\bmark\w*\b.*\b(insecure|vulnerable|broken)|knownVulnerabilities|known vulnerabilit/i;

/**
 * Searches for the pull requests that mention a CVE, and checks each channel's revision for their commits.
 * The keys of `revisions` are a series or `unstable`. Throws only when the search itself fails.
 */
export async function fixStatus(github: GitHub, cve: string, revisions: Record<string, string | null>) {
  const { pulls: fixPRs, complete } = await searchPulls(github, `"${cve}"`);
  const pulls = await fetchMergedPulls(github, fixPRs, complete);
  const channelStatus: Record<string, ChannelFix> = {};
  for (const [series, revision] of Object.entries(revisions))
    channelStatus[series] = await fetchChannelFix(github, pulls, series, revision);
  return {
    cveId: cve,
    basis: "mention",
    fixPRs,
    channelStatus,
    partial: Object.values(channelStatus).some(({ checked }) => !checked),
  };
}

/** Fetches those of the found pull requests that were merged, and their merged backports. A failure becomes a doubt. */
async function fetchMergedPulls(github: GitHub, found: PullBrief[], isSearchComplete: boolean): Promise<MergedPulls> {
  const closed = found.filter(({ state, title }) => state === "closed" && !MARKS_AS_INSECURE.test(title));
  let doubt: string | undefined;
  if (!isSearchComplete) doubt = "GitHub's search was incomplete";
  else if (closed.length > MAX_PULLS) doubt = `only ${MAX_PULLS} of the closed pull requests were read`;

  const merged: Pull[] = [];
  const isListed = ({ number }: Pull): boolean => merged.some((pull) => pull.number === number);
  try {
    for (const { number } of closed.slice(0, MAX_PULLS)) {
      const pull = await pullNumbered(github, number);
      if (pull?.mergeCommit) merged.push(pull);
    }
    const originals = merged.filter(({ targetBranch }) => seriesOfBranch(targetBranch) === null);
    for (const original of originals) {
      const { backports, complete } = await backportsOf(github, original);
      merged.push(...backports.filter((backport) => backport.mergeCommit && !isListed(backport)));
      if (!complete) doubt = "GitHub's search for backports was incomplete";
    }
  } catch (error) {
    doubt = messageOf(error);
  }
  return { merged, doubt };
}

/** Asks GitHub whether a channel's revision contains one of the merged pull requests. */
async function fetchChannelFix(
  github: GitHub,
  { merged, doubt }: MergedPulls,
  series: string,
  revision: string | null,
): Promise<ChannelFix> {
  if (revision === null)
    return { fixed: false, checked: false, pr: null, revision, reason: "the channel's revision is not known" };
  // A series holds what master had when it branched off, and its own backports.
  const candidates = merged.filter(({ targetBranch }) => (seriesOfBranch(targetBranch) ?? series) === series);
  let reason = doubt;
  for (const { number, title, state, url, createdAt, mergeCommit } of candidates) {
    try {
      const contained = await fetchIsContained(github, mergeCommit ?? "", revision);
      if (contained)
        return { fixed: true, checked: true, pr: { number, title, state, url, createdAt, merged: true }, revision };
      if (contained === null) reason = "GitHub could not compare the commits";
    } catch (error) {
      reason = messageOf(error);
    }
  }
  return { fixed: false, checked: reason === undefined, pr: null, revision, reason };
}
