import { groupBy } from "../../../domain/lists.js";
import { byUrgency } from "../../../domain/packages/findings.js";
import { counted, shorten } from "../../../domain/text.js";
import type { SbomScan, ScannedComponent } from "../../../warehouse/answers/scan.js";
import { badRequest } from "../../errors.js";
import { DOCUMENT_LIMITS } from "../../limits.js";
import { bodyOfReply, render } from "../../rendering.js";
import { definePage, formOf } from "../page.js";
import { Badge, dayOf, IdLinks, percentOf, Table } from "../parts.js";

const MAX_ROWS = 2000;

function UploadForm() {
  return (
    <form method="post" action="/scan" enctype="multipart/form-data">
      <label class="drop">
        Drop a CycloneDX or SPDX file in JSON here, or choose one
        <input type="file" name="sbom" required />
      </label>
      <p class="row">
        <button>Scan</button>
        <button name="download" value="json" class="plain">
          Download the result as JSON
        </button>
      </p>
    </form>
  );
}

const componentName = ({ name, version, purl }: Pick<ScannedComponent, "name" | "version" | "purl">): string =>
  `${name ?? purl ?? "(unnamed)"} ${version ?? ""}`;

function Report({ scan: { summary, components, plan = [], coverage }, json }: { scan: SbomScan; json: string }) {
  const pairs = components.flatMap((component) => component.findings.map((finding) => ({ component, finding })));
  const distinct = [
    ...new Map(pairs.map((pair) => [`${componentName(pair.component)} ${pair.finding.id}`, pair])).values(),
  ].sort((a, b) => byUrgency(a.finding, b.finding));
  const findings = distinct
    .slice(0, MAX_ROWS)
    .map(({ component, finding: { id, cves, severity, malicious, kev, epss, fixedIn, vex } }) => [
      <>
        <Badge word={malicious ? "critical" : severity} label={malicious ? "malicious" : severity} />{" "}
        {kev && <Badge word="active" label="in KEV" />} {vex && <Badge word={vex.status} />}
      </>,
      componentName(component),
      <IdLinks ids={[...new Set([...cves.slice(0, 1), id])]} />,
      percentOf(epss),
      fixedIn,
    ]);
  const unchecked = [
    ...groupBy(
      components.filter(({ reason }) => reason),
      ({ reason }) => reason,
    ),
  ].map(([reason, some]) => [some.length, reason, shorten(some.map(componentName).join(", "), 160)]);
  const upgrades = plan
    .filter(({ status }) => status === "affected")
    .map((upgrade) => [
      componentName(upgrade),
      upgrade.target && `${upgrade.target}${upgrade.crossesMajor ? " (major)" : ""}`,
      upgrade.clears.length,
      upgrade.unfixable.length,
    ]);
  const ages = Object.entries(coverage.ecosystems).map(
    ([name, { dataAsOf }]) => `${name} ${dataAsOf === null ? "not loaded" : dayOf(dataAsOf)}`,
  );
  return (
    <>
      <p class="lead">
        {counted(summary.components, "component")}: {summary.affected.toLocaleString("en-US")} affected,{" "}
        {summary.noMatch.toLocaleString("en-US")} with no match, {summary.notChecked.toLocaleString("en-US")} not
        checked.
      </p>
      {summary.affected + summary.noMatch === 0 && (
        <p class="banner">Nothing could be checked, so this is no clean result.</p>
      )}
      <p class="row">
        <a
          class="button"
          download="scan.json"
          href={`data:application/json;base64,${Buffer.from(json).toString("base64")}`}
        >
          Download as JSON
        </a>
        <a href="/scan">Scan another</a>
      </p>
      {ages.length > 0 && <p class="muted">Data: {ages.join(", ")}.</p>}
      <h2>Findings, most urgent first</h2>
      <Table
        label="Findings"
        headings={["Urgency", "Component", "Flaw", "EPSS", "Fixed in"]}
        rows={findings}
        fold={25}
        empty="None in what was checked."
      />
      {distinct.length > MAX_ROWS && <p class="muted">The download has all {distinct.length}.</p>}
      <h2>Not checked, or not fully</h2>
      <Table
        label="Not checked"
        headings={["Count", "Why", "Components"]}
        rows={unchecked.slice(0, MAX_ROWS)}
        fold={10}
        empty="Everything was checked."
      />
      <h2>Upgrade plan</h2>
      <Table
        label="Upgrades"
        headings={["Component", "Upgrade to", "Clears", "Cannot fix"]}
        rows={upgrades.slice(0, MAX_ROWS)}
        fold={25}
        empty="Nothing to upgrade."
      />
    </>
  );
}

export const SCAN_PAGES = [
  definePage({ path: "/scan" }, () => ({
    title: "Scan an SBOM",
    body: (
      <>
        <h1>Scan an SBOM</h1>
        <p>The file is scanned, and is not kept.</p>
        <UploadForm />
      </>
    ),
  })),
  definePage({ path: "/scan", method: "POST", limit: "status" }, async (request) => {
    const { documents, routes, settings } = request.services;
    const form = await formOf(request, DOCUMENT_LIMITS[settings.limits].bytes);
    const [file, route] = [form.get("sbom"), routes.find(({ operationId }) => operationId === "scanSbom")];
    if (!route || file === null || typeof file === "string") throw badRequest("Choose a file to scan.");
    const reply = await documents.answer(
      route,
      async () => Buffer.from(await file.arrayBuffer()),
      { plan: true },
      request.view,
      settings.limits,
    );
    const json = bodyOfReply(render(reply, "no-store"), request.view.now).toString();
    if (form.has("download"))
      return {
        text: json,
        type: "application/json",
        headers: { "Content-Disposition": 'attachment; filename="scan.json"' },
      };
    return {
      title: "Scan result",
      body: (
        <>
          <h1>{shorten(file.name, 80)}</h1>
          <Report scan={(JSON.parse(json) as { data: SbomScan }).data} json={json} />
        </>
      ),
    };
  }),
];
