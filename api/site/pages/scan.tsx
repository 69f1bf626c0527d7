import { groupBy } from "../../../domain/common/lists.js";
import { counted, shorten } from "../../../domain/common/text.js";
import { type FindingRow, findingRows, labelOf, severityNote } from "../../../domain/scan/rows.js";
import { envelopeChunks } from "../../http/rendering.js";
import { definePage, pageReply } from "../page.js";
import { Badge, dayOf, Doubts, IdLinks, percentOf, Table } from "../parts.js";
import { totalLength } from "../../../domain/common/json-chunks.js";
import { type AffectedPackage, affectedPackages, firstFew, tally } from "../../../features/scans/reports/packages.js";
import type { Report as ScanReport } from "../../../features/scans/reports/report.js";
import { scanUpload } from "../../routes/scan.js";
import type { DocumentHandler } from "../../http/route.js";
import { readUpload, type Upload } from "../../wire/files-request.js";

const MAX_ROWS = 2000;
/** The page carries its own JSON, because the file is not kept, unless that is larger than this. */
const MAX_EMBEDDED_BYTES = 2 << 20;

function UploadForm() {
  return (
    <form method="post" action="/scan" enctype="multipart/form-data">
      <label class="drop">
        Drop lock files or an SBOM here, or choose them
        <input type="file" name="sbom" multiple required />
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

function findingCells({ label, finding }: FindingRow) {
  const { id, cves, severity, malicious, kev, epss, fixedIn, lowestClearVersion, vex, exemption } = finding;
  const notes = [severityNote(finding), exemption?.reason].filter(Boolean).join("; ");
  return [
    <>
      <Badge word={malicious ? "critical" : severity} label={malicious ? "malicious" : severity} />{" "}
      {kev && <Badge word="active" label="in KEV" />} {vex && <Badge word={vex.status} />}
      {notes && <div class="muted">{notes}</div>}
    </>,
    label,
    <IdLinks ids={[...new Set([...cves.slice(0, 1), id])]} />,
    percentOf(epss),
    fixedIn,
    lowestClearVersion ?? "none known",
  ];
}

function packageCells({ label, findings, places, via, fix, command }: AffectedPackage) {
  return [
    label,
    tally(findings),
    <>
      {firstFew(places, 2)}
      {via && <div class="muted">via {via}</div>}
    </>,
    <>
      {fix}
      {command && (
        <div>
          <code>{command}</code>
        </div>
      )}
    </>,
  ];
}

function Report({ scan, json }: { scan: ScanReport; json: Uint8Array[] }) {
  const { summary, components, plan = [], coverage, doubts, gate, unappliedVex = [] } = scan;
  const distinct = findingRows(components);
  const findings = distinct.slice(0, MAX_ROWS).map(findingCells);
  const unchecked = [
    ...groupBy(
      components.filter(({ reason }) => reason),
      ({ reason }) => reason,
    ),
  ].map(([reason, some]) => [some.length, reason, shorten(some.map(labelOf).join(", "), 160)]);
  const upgrades = plan
    .filter(({ status, target }) => status === "affected" || target !== null)
    .map((upgrade) => [
      labelOf(upgrade),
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
      {gate.exitCode === 2 && <p class="banner">This is no clean result: {gate.reason.replace(/; --.*/, "")}.</p>}
      <Doubts doubts={doubts} />
      <p class="row">
        {totalLength(json) <= MAX_EMBEDDED_BYTES ? (
          <a
            class="button"
            download="scan.json"
            href={`data:application/json;base64,${Buffer.concat(json).toString("base64")}`}
          >
            Download as JSON
          </a>
        ) : (
          <span class="muted">For the JSON, scan it again with “Download the result as JSON”.</span>
        )}
        <a href="/scan">Scan another</a>
      </p>
      {ages.length > 0 && <p class="muted">Data: {ages.join(", ")}.</p>}
      <h2>What to do</h2>
      <Table
        label="What to do"
        headings={["Package", "Findings", "Where", "Fix"]}
        rows={affectedPackages(scan).slice(0, MAX_ROWS).map(packageCells)}
        fold={10}
        empty="Nothing in what was checked."
      />
      <h2>Findings, most urgent first</h2>
      <Table
        label="Findings"
        headings={["Urgency", "Component", "Flaw", "EPSS", "Fixed in", "All clear in"]}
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
        empty="Every package was checked."
      />
      {unappliedVex.length > 0 && <h2>VEX statements that were not applied</h2>}
      <Table
        label="VEX"
        headings={["Flaw", "Why"]}
        rows={unappliedVex.slice(0, MAX_ROWS).map(({ vulnerability, reason }) => [vulnerability, reason])}
        fold={10}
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

/** Answers the submitted form. It runs on a thread, as the API's scans do. */
export const SCAN_FORM: DocumentHandler = {
  operationId: "scanForm",
  parseBody: (bytes, { contentType }) => readUpload(bytes, contentType),

  onDocument(request) {
    const { context } = request;
    const upload = request.body as Upload;
    const scan = scanUpload(upload, { plan: true }, request);
    const wantsJson = upload.members.download !== undefined;
    const fileName = upload.files.map(({ path }) => path).join(", ");
    const json = envelopeChunks(scan, context.now);
    const attachment = { "Content-Disposition": 'attachment; filename="scan.json"' };
    if (wantsJson) return { chunks: json, type: "application/json", headers: attachment };

    const report = (
      <>
        <h1>{shorten(fileName, 80)}</h1>
        <Report scan={scan} json={json} />
      </>
    );
    const { text, type, headers } = pageReply({ title: "Scan result", body: report }, context);
    return { chunks: [new TextEncoder().encode(text)], type, headers };
  },
};

export const SCAN_PAGES = [
  definePage({ path: "/scan" }, () => ({
    title: "Scan lock files or an SBOM",
    body: (
      <>
        <h1>Scan lock files or an SBOM</h1>
        <p>The files are scanned, and are not kept. Add a lock file's manifest to learn which packages are direct.</p>
        <UploadForm />
      </>
    ),
  })),
  definePage({ path: "/scan", method: "POST", limit: "status" }, (request) =>
    request.services.documents.answer(SCAN_FORM, request),
  ),
];
