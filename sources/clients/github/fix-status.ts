// Whether a pull request that mentions a CVE has reached each channel.
import { messageOf } from "../../../domain/common/errors.js";
import type { GitHub } from "./client.js";
import {
  backportsOf,
  isContained,
  type Pull,
  type PullBrief,
  pullNumbered,
  searchPulls,
  seriesOfBranch,
} from "./nixpkgs.js";

interface ChannelFix {
  fixed: boolean;
  checked: boolean;
  pr: PullBrief | null;
  revision: string | null;
  reason?: string;
}

const MAX_PULLS = 10;
const ONLY_MARKS = /\bmark\w*\b.*\b(insecure|vulnerable|broken)|knownVulnerabilities|known vulnerabilit/i;

/** `revisions` are by series, or `unstable`. Throws only when the search itself fails. */
export async function fixStatus(github: GitHub, cve: string, revisions: Record<string, string | null>) {
  const { pulls: fixPRs, complete } = await searchPulls(github, `"${cve}"`);
  const closed = fixPRs.filter(({ state, title }) => state === "closed" && !ONLY_MARKS.test(title));
  let doubt = !complete
    ? "GitHub's search was incomplete"
    : closed.length > MAX_PULLS
      ? `only ${MAX_PULLS} of the closed pull requests were read`
      : undefined;
  const merged: Pull[] = [];
  try {
    for (const { number } of closed.slice(0, MAX_PULLS)) {
      const pull = await pullNumbered(github, number);
      if (pull?.mergeCommit) merged.push(pull);
    }
    for (const original of merged.filter(({ targetBranch }) => seriesOfBranch(targetBranch) === null)) {
      const found = await backportsOf(github, original);
      merged.push(
        ...found.backports.filter(
          ({ number, mergeCommit }) => mergeCommit && !merged.some((pull) => pull.number === number),
        ),
      );
      if (!found.complete) doubt = "GitHub's search for backports was incomplete";
    }
  } catch (error) {
    doubt = messageOf(error);
  }

  async function statusIn(series: string, revision: string | null): Promise<ChannelFix> {
    let reason = revision === null ? "the channel's revision is not known" : doubt;
    // A series holds what master had when it branched off, and its own backports.
    for (const pull of revision === null
      ? []
      : merged.filter(({ targetBranch }) => (seriesOfBranch(targetBranch) ?? series) === series)) {
      const contained = await isContained(github, pull.mergeCommit ?? "", revision ?? "").catch((error: unknown) =>
        messageOf(error),
      );
      const { number, title, state, url, createdAt } = pull;
      if (contained === true)
        return { fixed: true, checked: true, pr: { number, title, state, url, createdAt, merged: true }, revision };
      if (contained !== false) reason = contained ?? "GitHub could not compare the commits";
    }
    return { fixed: false, checked: reason === undefined, pr: null, revision, reason };
  }

  const channelStatus: Record<string, ChannelFix> = {};
  for (const [series, revision] of Object.entries(revisions)) channelStatus[series] = await statusIn(series, revision);
  return {
    cveId: cve,
    basis: "mention",
    fixPRs,
    channelStatus,
    partial: Object.values(channelStatus).some(({ checked }) => !checked),
  };
}
