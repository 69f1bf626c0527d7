// The pages about all of a person's projects: the portfolio, the exposure to one flaw, and the use of one package.
import { hasRoleAnywhere } from "../../../../domain/access/roles.js";
import { counted, shorten } from "../../../../domain/common/text.js";
import { labelOf } from "../../../../domain/scan/rows.js";
import type { ProjectExposure } from "../../../../features/projects/exposure.js";
import { callerOf } from "../../../http/access.js";
import { exposureFor, portfolioFor, usageFor } from "../../../routes/projects/portfolio.js";
import { TrendPlot } from "../../charts.js";
import { definePage, type Page, type PageRequest, unlessUnloaded } from "../../page.js";
import { dayOf, IdLink, Paging, Table } from "../../parts.js";
import { DateField, PastBanner, ProjectLink, StateBadge, UploadForm } from "./parts.js";

const PER_PAGE = 100;

function pageIn<T>(all: readonly T[], query: PageRequest["query"]) {
  const offset = Math.max(0, Math.trunc(Number(query.offset)) || 0);
  return {
    shown: all.slice(offset, offset + PER_PAGE),
    paging: <Paging query={query} offset={offset} limit={PER_PAGE} total={all.length} />,
  };
}

function Questions({ query }: Pick<PageRequest, "query">) {
  return (
    <>
      <form class="row" action="/exposure">
        <label class="wide">
          Which projects does a CVE or an advisory affect?
          <input name="id" placeholder="CVE-2021-44228" required />
        </label>
        <button>Check</button>
      </form>
      <form class="row" action="/usage">
        <label class="wide">
          Which projects use a package?
          <input name="package" placeholder="log4j-core" required />
        </label>
        <button class="plain">Find</button>
      </form>
      <form class="row" action="/projects">
        <label>
          Name
          <input name="name" value={query.name} />
        </label>
        <label>
          Tag
          <input name="tag" value={query.tag} />
        </label>
        <label>
          Owner
          <input name="owner" value={query.owner} />
        </label>
        <DateField at={query.at} />
        <button class="plain">Show</button>
      </form>
    </>
  );
}

async function portfolioPage(request: PageRequest): Promise<Page> {
  const { query } = request;
  const caller = callerOf(request);
  const { at, totals, projects, trend, doubts } = await portfolioFor(request, query);
  const { shown, paging } = pageIn(projects, query);
  const rows = shown.map(({ name, version, owner, findings, notChecked, uploadedAt }) => [
    <ProjectLink name={name} at={query.at} />,
    version,
    owner,
    findings.open,
    findings.critical,
    findings.high,
    findings.kev,
    findings.overdue,
    notChecked,
    <time>{dayOf(uploadedAt)}</time>,
  ]);
  const body = (
    <>
      <h1>Projects</h1>
      <PastBanner at={at} />
      <p class="lead">
        {counted(projects.length, "project")} with {counted(totals.open, "open finding")}: {totals.critical} critical,{" "}
        {totals.kev} known to be exploited, {totals.overdue} overdue.
      </p>
      {doubts.map(({ reason }) => (
        <p class="banner">Note that {reason}.</p>
      ))}
      <Questions query={query} />
      <Table
        label="Projects"
        headings={[
          "Project",
          "Version",
          "Owner",
          "Open",
          "Critical",
          "High",
          "In KEV",
          "Overdue",
          "Not checked",
          "Uploaded",
        ]}
        rows={rows}
        empty="None. Upload one here, or with: vulnlake scan . --project NAME"
      />
      {paging}
      {projects.length > 0 && trend.length > 0 && (
        <>
          <h2>Open findings by day</h2>
          <TrendPlot days={trend} />
        </>
      )}
      {hasRoleAnywhere(caller, "uploader") && (
        <>
          <h2>Upload an inventory</h2>
          <UploadForm />
        </>
      )}
      <p>
        Signed in as {caller.name}. <a href="/account">Your account and alerts</a>
      </p>
    </>
  );
  return { title: "Projects", body };
}

function exposureCells({ name, version, owner, status, components, doubts }: ProjectExposure, at: string | undefined) {
  const packages = components.map((one) => (
    <div>
      {labelOf(one)},{" "}
      {(one.lowestClearVersion ?? one.fixedIn)
        ? `upgrade to ${one.lowestClearVersion ?? one.fixedIn ?? ""}`
        : "no fix known"}{" "}
      {one.state !== "open" && <StateBadge state={one.state} />}
    </div>
  ));
  const reasons = status === "unknown" && (
    <div class="muted">{shorten(doubts.map(({ reason }) => reason).join("; "), 240)}</div>
  );
  const details = packages.length > 0 || reasons ? [packages, reasons] : null;
  return [<ProjectLink name={name} at={at} />, <StateBadge state={status} />, version, owner, details];
}

const EXPOSURE_HEADINGS = ["Project", "Status", "Version", "Owner", "Why"];

function verdictOf({ affected, unknown, not_affected: clear }: Record<ProjectExposure["status"], number>): string {
  return `Of your ${counted(affected + unknown + clear, "project")}, ${affected} affected, ${unknown} could not be told, and ${clear} not affected.`;
}

async function exposurePage(request: PageRequest): Promise<Page> {
  const { query, params } = request;
  const { id, at, summary, projects, doubts } = await exposureFor(request, params.id ?? query.id ?? "", query);
  const { shown, paging } = pageIn(projects, query);
  const body = (
    <>
      <h1>
        Your projects and <IdLink id={id} />
      </h1>
      <PastBanner at={at} />
      <p class="lead">{verdictOf(summary)}</p>
      {doubts.map(({ reason }) => (
        <p class="banner">Note: {reason}.</p>
      ))}
      <form class="row" action={`/exposure/${encodeURIComponent(id.toWellFormed())}`}>
        <DateField at={query.at} />
        <button class="plain">Show</button>
      </form>
      <Table label="Projects" headings={EXPOSURE_HEADINGS} rows={shown.map((one) => exposureCells(one, query.at))} />
      {paging}
    </>
  );
  return { title: `Your projects and ${id}`, body };
}

const SHOWN_ON_CARD = 5;

/** Renders the card that a CVE's page has for a signed-in person. */
export function yourProjects(request: PageRequest, id: string) {
  if (!request.identity) return null;
  return unlessUnloaded(async () => {
    const { summary, projects } = await exposureFor(request, id);
    const affected = projects.slice(0, Math.min(SHOWN_ON_CARD, summary.affected));
    return (
      projects.length > 0 && (
        <div class="cards">
          <section>
            <h2>Your projects</h2>
            <p>
              {verdictOf(summary)} <a href={`/exposure/${id}`}>See each</a>
            </p>
            <Table
              label="Your affected projects"
              headings={EXPOSURE_HEADINGS}
              rows={affected.map((one) => exposureCells(one, undefined))}
            />
          </section>
        </div>
      )
    );
  });
}

async function usagePage(request: PageRequest): Promise<Page> {
  const { query } = request;
  const name = query.package ?? "";
  const { at, projects, incomplete } = await usageFor(request, { ...query, package: name });
  const { shown, paging } = pageIn(projects, query);
  const rows = shown.map((one) => [
    <ProjectLink name={one.name} at={query.at} />,
    one.owner,
    shorten(one.components.map(labelOf).join(", "), 400),
  ]);
  const body = (
    <>
      <h1>Who uses {shorten(name, 100)}?</h1>
      <PastBanner at={at} />
      <p class="lead">It is in {counted(projects.length, "project")} of yours.</p>
      {incomplete > 0 && (
        <p class="banner">It may also be in {counted(incomplete, "other project")}, whose inventory is incomplete.</p>
      )}
      <form class="row" action="/usage">
        <label class="wide">
          Package
          <input name="package" value={name} required />
        </label>
        <DateField at={query.at} />
        <button class="plain">Find</button>
      </form>
      <Table label="Projects" headings={["Project", "Owner", "Uses"]} rows={rows} />
      {paging}
    </>
  );
  return { title: "Who uses a package", body };
}

export const PORTFOLIO_PAGES = [
  definePage({ path: "/projects", role: "viewer" }, portfolioPage),
  definePage({ path: "/exposure", role: "viewer" }, exposurePage),
  definePage({ path: "/exposure/:id", role: "viewer" }, exposurePage),
  definePage({ path: "/usage", role: "viewer" }, usagePage),
];
