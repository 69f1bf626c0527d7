import { isPresent } from "../../../domain/lists.js";
import { CANDIDATE_NOTE, isInRange } from "../../../domain/pkgset/packages.js";
import { counted, shorten } from "../../../domain/text.js";
import { instant } from "../../../domain/time.js";
import { upstreamChannel } from "../../../domain/wire-names.js";
import { computedAnswer } from "../../../warehouse/answers/computed.js";
import type { View } from "../../../warehouse/answers/coverage.js";
import { aheadList } from "../../../warehouse/answers/pkgset/ahead.js";
import { storedChannels } from "../../../warehouse/answers/pkgset/channels.js";
import { exposureList, type ExposureRequest, type ExposureRow } from "../../../warehouse/answers/pkgset/exposure.js";
import { ExposureQuery } from "../../routes/mappings.js";
import { queryParser } from "../../validation.js";
import { definePage, unlessUnloaded, type PageRequest } from "../page.js";
import { Badge, dayOf, IdLink, Outside, Paging, Table } from "../parts.js";

const parseExposure = queryParser({ query: ExposureQuery });

function channelTable(view: View) {
  const stored = storedChannels(view, "");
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

async function aheadTable(view: View, since: string | undefined) {
  const list = await aheadList(view, { tracked: "all", inRange: true, since: instant(since), limit: 100, offset: 0 });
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

function healthTable(view: View) {
  const all = Object.entries(computedAnswer(view, "package-health", ["tracker", "pkgset"]).packages).sort(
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

function impactTable(view: View) {
  const all = Object.entries(computedAnswer(view, "rebuild-impact", ["tracker"]).packages).sort(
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
  definePage({ path: "/nixpkgs", cacheSeconds: 300 }, async ({ view, query }) => ({
    title: "Nixpkgs",
    body: (
      <>
        <h1>Nixpkgs</h1>
        <ExposureForm query={{}} />
        <h2>Channels</h2>
        {channelTable(view)}
        <h2>New CVEs that concern a package</h2>
        {await unlessUnloaded(() => aheadTable(view, query.since))}
        <div class="columns">
          <section>
            <h2>Package health, weakest first</h2>
            {await unlessUnloaded(() => healthTable(view))}
          </section>
          <section>
            <h2>Rebuild impact, estimated</h2>
            {await unlessUnloaded(() => impactTable(view))}
          </section>
        </div>
      </>
    ),
  })),
  definePage({ path: "/nixpkgs/cves", cacheSeconds: 300 }, async ({ view, query }) => {
    const request = parseExposure(() => query) as ExposureRequest;
    const subject = [request.attribute, request.maintainer, request.channel].filter(isPresent).join(", ");
    const found = subject === "" ? null : await exposureList(view, request);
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
