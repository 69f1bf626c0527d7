import { isPresent } from "../../../domain/common/lists.js";
import { counted, shorten } from "../../../domain/common/text.js";
import { instant } from "../../../domain/common/time.js";
import { upstreamChannel } from "../../../domain/nixpkgs/channels.js";
import { CANDIDATE_NOTE, isInRange } from "../../../domain/nixpkgs/packages.js";
import { readAheadList } from "../../../features/nixpkgs/ahead.js";
import { readStoredChannels } from "../../../features/nixpkgs/channels.js";
import { readExposureList, type ExposureRequest, type ExposureRow } from "../../../features/nixpkgs/exposure.js";
import { readComputedAnswer } from "../../../features/statistics/computed.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { queryParser } from "../../http/validation.js";
import { ExposureQuery } from "../../routes/mappings.js";
import { definePage, type PageRequest, unlessUnloaded } from "../page.js";
import { Badge, dayOf, IdLink, Outside, Paging, Table } from "../parts.js";

const parseExposure = queryParser({ query: ExposureQuery });

function channelTable(context: ReadContext) {
  const stored = readStoredChannels(context, "");
  const rows = (stored?.allChannels ?? []).map(({ upstreamName, latestCommit, status }) => [
    <a href={`/nixpkgs/cves?channel=${upstreamName}`}>{upstreamName}</a>,
    latestCommit && <code>{latestCommit}</code>,
    status ?? "inferred",
  ]);
  return (
    <Table
      label="Channels"
      headings={["Channel", "Revision", "Status"]}
      rows={rows}
      empty="No current reading of the channels is held."
    />
  );
}

async function aheadTable(context: ReadContext, since: string | undefined) {
  const list = await readAheadList(context, {
    tracked: "all",
    inRange: true,
    since: instant(since),
    limit: 100,
    offset: 0,
  });
  const rows = list.entries.map(({ cveId: id, publishedAt, severity, candidates, tracker }) => [
    <IdLink id={id} />,
    <time>{dayOf(publishedAt)}</time>,
    <Badge word={severity} />,
    [...new Set(candidates.filter(isInRange).map(({ attr }) => attr))].slice(0, 3).join(", "),
    tracker && <Outside url={tracker.url}>#{tracker.number}</Outside>,
  ]);
  return (
    <>
      <form class="row">
        <label>
          Published since
          <input type="date" name="since" value={dayOf(list.since)} />
        </label>
        <button>Show</button>
      </form>
      <p class="muted">
        {counted(list.total, "CVE")} with a channel's version in range. {CANDIDATE_NOTE}
      </p>
      <Table
        label="New CVEs"
        headings={["CVE", "Published", "Severity", "Attributes", "Issue"]}
        rows={rows}
        fold={15}
      />
    </>
  );
}

function healthTable(context: ReadContext) {
  const all = Object.entries(readComputedAnswer(context, "package-health", ["tracker", "pkgset"]).packages).sort(
    ([, a], [, b]) => a.score - b.score,
  );
  return (
    <Table
      label="Health"
      headings={["Package", "Grade", "Maintainers", "Open issues"]}
      rows={all
        .slice(0, 100)
        .map(([name, { grade, maintainerCount, openIssueCount }]) => [name, grade, maintainerCount, openIssueCount])}
      fold={10}
      empty="No issue names a known package."
    />
  );
}

function impactTable(context: ReadContext) {
  const all = Object.entries(readComputedAnswer(context, "rebuild-impact", ["tracker"]).packages).sort(
    ([, a], [, b]) => b.riskScore - a.riskScore || b.impactScore - a.impactScore,
  );
  return (
    <Table
      label="Rebuild impact"
      headings={["Package", "Dependents", "Open CVEs", "Risk"]}
      rows={all.slice(0, 100).map(([name, { rdeps, cveCount, riskScore }]) => [name, rdeps, cveCount, riskScore])}
      fold={10}
    />
  );
}

function ExposureForm({ query }: Pick<PageRequest, "query">) {
  return (
    <form class="row" action="/nixpkgs/cves">
      {["attribute", "maintainer", "channel"].map((name) => (
        <label>
          By {name}
          <input name={name} value={query[name]} />
        </label>
      ))}
      <button>List CVEs</button>
    </form>
  );
}

function exposureRows(cves: (Omit<ExposureRow, "kev"> & { kev: boolean | null })[]) {
  return cves.map(({ cve, severity, kev, title, packages }) => [
    <>
      <IdLink id={cve} />
      <div class="muted">{shorten(title ?? "", 90)}</div>
    </>,
    <>
      <Badge word={severity} /> {kev && <Badge word="active" label="in KEV" />}
    </>,
    packages.slice(0, 4).map(({ attr, version, channel, verdict }) => (
      <div>
        {attr} {version} in {upstreamChannel(channel)} <Badge word={verdict} />
      </div>
    )),
  ]);
}

export const NIXPKGS_PAGES = [
  definePage({ path: "/nixpkgs", cacheSeconds: 300 }, async ({ context, query }) => ({
    title: "Nixpkgs",
    body: (
      <>
        <h1>Nixpkgs</h1>
        <ExposureForm query={{}} />
        <h2>Channels</h2>
        {channelTable(context)}
        <h2>New CVEs that concern a package</h2>
        {await unlessUnloaded(() => aheadTable(context, query.since))}
        <div class="columns">
          <section>
            <h2>Package health, weakest first</h2>
            {await unlessUnloaded(() => healthTable(context))}
          </section>
          <section>
            <h2>Rebuild impact, estimated</h2>
            {await unlessUnloaded(() => impactTable(context))}
          </section>
        </div>
      </>
    ),
  })),
  definePage({ path: "/nixpkgs/cves", cacheSeconds: 300 }, async ({ context, query }) => {
    const request = parseExposure(() => query) as ExposureRequest;
    const subject = [request.attribute, request.maintainer, request.channel].filter(isPresent).join(", ");
    const found = subject === "" ? null : await readExposureList(context, request);
    const unconfirmed = found?.unconfirmed;
    return {
      title: "Nixpkgs CVEs",
      body: (
        <>
          <h1>CVEs of {subject || "Nixpkgs"}</h1>
          <ExposureForm query={query} />
          {found ? (
            <p class="muted">
              {counted(found.total, "CVE")} in range or undecided. {found.note}
            </p>
          ) : (
            <p>
              No stored channel has a package that fits. Give an attribute such as openssl, a GitHub login, or a
              channel.
            </p>
          )}
          {found?.knownVulnerabilities.slice(0, 10).map(({ attr, notes }) => (
            <p class="banner">
              {attr} is marked insecure: {shorten(notes.join(" "), 300)}
            </p>
          ))}
          <Table label="CVEs" headings={["CVE", "Severity", "Packages"]} rows={exposureRows(found?.cves ?? [])} />
          {unconfirmed && unconfirmed.total > 0 && (
            <>
              <h2>{counted(unconfirmed.total, "unconfirmed CVE")}</h2>
              <p class="muted">{unconfirmed.note}</p>
              <Table
                label="Unconfirmed CVEs"
                headings={["CVE", "Severity", "Packages"]}
                rows={exposureRows(unconfirmed.cves)}
                fold={10}
              />
            </>
          )}
          <Paging
            query={query}
            offset={request.offset}
            limit={request.limit}
            total={Math.max(found?.total ?? 0, unconfirmed?.total ?? 0)}
          />
        </>
      ),
    };
  }),
];
