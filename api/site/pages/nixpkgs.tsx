import { isPresent } from "../../../domain/common/lists.js";
import { counted, shorten } from "../../../domain/common/text.js";
import { instant } from "../../../domain/common/time.js";
import { upstreamChannel } from "../../../domain/nixpkgs/channels.js";
import { CANDIDATE_NOTE, isInRange } from "../../../domain/nixpkgs/packages.js";
import { readAheadList } from "../../../features/nixpkgs/ahead.js";
import { readStoredChannels } from "../../../features/nixpkgs/channels.js";
import {
  explainNoPackages,
  readExposureList,
  type ExposureRequest,
  type ExposureRow,
} from "../../../features/nixpkgs/exposure.js";
import { readComputedAnswer } from "../../../features/statistics/computed.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { queryParser } from "../../http/validation.js";
import { ExposureQuery } from "../../routes/mappings.js";
import { definePage, type PageRequest, unlessUnloaded } from "../page.js";
import { attributePath, Badge, dayOf, FirstFew, IdLink, Outside, Paging, Table } from "../parts.js";

const parseExposure = queryParser({ query: ExposureQuery });
const ROWS = 100;

const attributeLink = (attribute: string) => <a href={attributePath(attribute)}>{attribute}</a>;

/** Says how many rows a table leaves out, and links to the route that has them. */
function Rest({ total, route }: { total: number; route: string }) {
  return total <= ROWS ? null : (
    <p class="muted">
      These are the first {ROWS} of {total.toLocaleString("en-US")}. <a href={`/api/v1/${route}`}>The JSON has all.</a>
    </p>
  );
}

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

async function aheadTable(context: ReadContext, query: PageRequest["query"]) {
  const { offset } = parseExposure(() => ({ offset: query.offset ?? "0" })) as ExposureRequest;
  const list = await readAheadList(context, {
    tracked: "all",
    inRange: true,
    since: instant(query.since),
    limit: ROWS,
    offset,
  });
  const rows = list.entries.map(({ cveId: id, publishedAt, severity, candidates, tracker }) => [
    <IdLink id={id} />,
    <time>{dayOf(publishedAt)}</time>,
    <Badge word={severity} />,
    <FirstFew
      items={[...new Set(candidates.filter(isInRange).map(({ attr }) => attr))].map((attr) => (
        <>{attributeLink(attr)} </>
      ))}
      most={3}
    />,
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
      <Paging query={query} offset={offset} limit={ROWS} total={list.total} />
    </>
  );
}

function healthTable(context: ReadContext) {
  const all = Object.entries(readComputedAnswer(context, "package-health", ["tracker", "pkgset"]).packages).sort(
    ([, a], [, b]) => a.score - b.score,
  );
  const rows = all
    .slice(0, ROWS)
    .map(([name, { grade, maintainerCount, openIssueCount }]) => [
      attributeLink(name),
      grade,
      maintainerCount,
      openIssueCount,
    ]);
  return (
    <>
      <p class="muted">Only the packages that a Nixpkgs security issue names are graded.</p>
      <Table
        label="Health"
        headings={["Package", "Grade", "Maintainers", "Open issues"]}
        rows={rows}
        fold={10}
        empty="No issue names a known package."
      />
      <Rest total={all.length} route="package-health" />
    </>
  );
}

function impactTable(context: ReadContext) {
  const all = Object.entries(readComputedAnswer(context, "rebuild-impact", ["tracker"]).packages).sort(
    ([, a], [, b]) => b.riskScore - a.riskScore || b.impactScore - a.impactScore,
  );
  const rows = all
    .slice(0, ROWS)
    .map(([name, { rdeps, issueCount, riskScore }]) => [attributeLink(name), rdeps, issueCount, riskScore]);
  return (
    <>
      <p class="muted">
        The risk goes by open Nixpkgs issues. A package may have CVEs without one, which its link lists.
      </p>
      <Table label="Rebuild impact" headings={["Package", "Dependents", "Open issues", "Risk"]} rows={rows} fold={10} />
      <Rest total={all.length} route="rebuild-impact" />
    </>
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
    <FirstFew
      items={packages.map(({ attr, version, channel, verdict }) => (
        <div>
          {attr} {version} in {upstreamChannel(channel)} <Badge word={verdict} />
        </div>
      ))}
      most={4}
    />,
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
        {await unlessUnloaded(() => aheadTable(context, query))}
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
            <p class="banner">
              {subject === ""
                ? "Give an attribute such as openssl, a GitHub login, or a channel."
                : await explainNoPackages(context, request)}
            </p>
          )}
          <FirstFew
            items={(found?.knownVulnerabilities ?? []).map(({ attr, channel, notes }) => (
              <p class="banner">
                {attr} is marked insecure in {upstreamChannel(channel)}: {shorten(notes.join(" "), 300)}
              </p>
            ))}
            most={3}
          />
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
