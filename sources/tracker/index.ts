import { readFile } from "node:fs/promises";
import { object, text } from "../../domain/common/json.js";
import { DAY, instant, latest, MINUTE } from "../../domain/common/time.js";
import { NIXPKGS } from "../../domain/nixpkgs/issues.js";
import { GitHub, GitHubLimited, type GitHubReply } from "../clients/github/client.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import type { FileVersion } from "../http/download.js";
import { planSingleFile } from "../http/mirror.js";
import { type PartOutcome, rawRecord, type RawRecord, type Source } from "../source.js";
import { identifyIssue, readIssue } from "./record.js";

interface Cursor {
  stamp?: FileVersion;
  /** Every update before this time has been read. */
  since?: string;
  /** The list has been read to its end once. */
  whole?: boolean;
}

const FILE = "issues.json";
/** The first load leaves this many of the hour's requests, of which there are 60 without a token, to the CVE List. */
const REQUESTS_LEFT_TO_OTHERS = 20;
const LABEL = encodeURIComponent("1.severity: security");
const LIST = `/repos/${NIXPKGS}/issues?labels=${LABEL}&state=all&sort=updated&direction=asc&per_page=100`;

const listPath = (since: string | undefined): string =>
  since === undefined ? LIST : `${LIST}&since=${since.slice(0, 19)}Z`;

const entryOfIssue = (issue: unknown, index: number): RawRecord => {
  const { number } = object(issue);
  return rawRecord(typeof number === "number" ? String(number) : `entry ${index + 1}`, issue);
};

export const tracker: Source<{ url: string }, Cursor> = {
  name: "tracker",
  parserVersion: 1,
  claims: { issue: readIssue, issueText: (record) => text(object(record).body) ?? "" },
  about: {
    title: "Nixpkgs security issues",
    homepage: `https://github.com/${NIXPKGS}/issues`,
    licence: "Each text belongs to its author, under GitHub's terms",
    credit: "Issues and pull requests of the Nixpkgs contributors and the Nixpkgs security tracker.",
  },
  every: 30 * MINUTE,
  tolerance: { staleAfter: DAY, silentAfter: 30 * DAY },
  identify: identifyIssue,
  plan: (context) => planSingleFile(context, FILE, context.url("github")),

  async copy(folder, context) {
    const saved = await folder.readState<{ cursor: Cursor; issues: Record<string, unknown> }>(FILE);
    const { cursor = null, issues = {} } = saved ?? {};
    const github = new GitHub(context.fetcher, context.url("github"), context.access.githubToken);
    const next = await readLive(github, cursor, (entry) => {
      const issue: unknown = JSON.parse(entry.bytes().toString());
      issues[entry.name] = issue;
      return { modifiedAt: instant(object(issue).updated_at) };
    });
    await folder.saveState(FILE, { cursor: next.cursor, issues });
    if (!next.cursor.whole)
      throw new GitHubLimited("GitHub's rate limit was used up before the list's end; --github-token raises it");
    await folder.write(FILE, JSON.stringify(Object.values(issues)));
  },

  async read({ url }, context) {
    if (context.mirror === null) {
      const github = new GitHub(context.fetcher, url, context.access.githubToken);
      return readLive(github, context.cursor, (entry) => context.sink.update(entry));
    }
    const download = await context.fetcher.refresh(url, context.scratch(), context.cursor?.stamp ?? null);
    if (download.kind === "found") {
      const issues = parseJsonFile(FILE, await readFile(download.path));
      if (!Array.isArray(issues)) throw new BadDownload(`${FILE} is not a list of issues`);
      await context.sink.copy(FILE, issues.map(entryOfIssue), null);
    }
    return { cursor: { stamp: download.stamp } };
  },
};

/**
 * Gives `update` each issue that has changed since the cursor. It pages by time and not by page number, because an
 * issue that is updated meanwhile shifts every page after it.
 */
async function readLive(
  github: GitHub,
  cursor: Cursor | null,
  update: (entry: RawRecord) => { modifiedAt: string | null } | null,
): Promise<PartOutcome<Cursor>> {
  let since = cursor?.since;
  let path: string | null = listPath(since);
  while (path !== null) {
    let reply: GitHubReply;
    try {
      reply = await github.ask(path);
    } catch (error) {
      // Without a token the first load takes more than one hour's budget. It goes on at the next run.
      if (error instanceof GitHubLimited && !cursor?.whole && since !== cursor?.since) return { cursor: { since } };
      throw error;
    }
    if (!Array.isArray(reply.body)) throw new BadDownload("GitHub did not answer with a list of issues");
    const updateTimes = reply.body.map((issue, index) => update(entryOfIssue(issue, index))?.modifiedAt);
    const newest = latest([since, ...updateTimes]) ?? undefined;
    // When a whole page did not move the time on, only GitHub's own link leads past it.
    path = reply.next !== null && newest !== since ? listPath(newest) : reply.next;
    since = newest;
    const isSharingBudget = !cursor?.whole && github.remaining <= REQUESTS_LEFT_TO_OTHERS;
    if (path !== null && isSharingBudget && since !== cursor?.since) return { cursor: { since } };
  }
  if (since === undefined) throw new BadDownload("GitHub's list of security issues is empty");
  return { cursor: { since, whole: true }, whole: !cursor?.whole };
}
