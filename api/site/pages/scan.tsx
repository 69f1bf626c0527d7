import { badRequest } from "../../../domain/common/errors.js";
import { groupBy } from "../../../domain/common/lists.js";
import { counted, shorten } from "../../../domain/common/text.js";
import { applyGate, type Gated } from "../../../domain/policy/gate.js";
import type { SbomScan } from "../../../domain/scan/result.js";
import { type FindingRow, findingRows, labelOf, severityNote } from "../../../domain/scan/rows.js";
import { envelopeChunks } from "../../http/rendering.js";
import { definePage, pageReply, parseForm } from "../page.js";
import { Badge, dayOf, Doubts, IdLinks, percentOf, Table } from "../parts.js";
import { totalLength } from "../../../domain/common/json-chunks.js";
import { parseDocument } from "../../../domain/sbom/document.js";
import { scanSbom } from "../../../features/scans/scan.js";
import type { DocumentHandler } from "../../http/route.js";
import { readPolicy, readScanRequest } from "../../wire/scan-request.js";

const MAX_ROWS = 2000;
/** The page carries its own JSON, because the file is not kept, unless that is larger than this. */
const MAX_EMBEDDED_BYTES = 2 << 20;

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

function Report({ scan, json }: { scan: Gated<SbomScan>; json: Uint8Array[] }) {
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

interface Upload {
  fileName: string;
  document: unknown;
  wantsJson: boolean;
}

/** Answers the submitted form. It runs on a thread, as the API's scans do. */
export const SCAN_FORM: DocumentHandler = {
  operationId: "scanForm",

  async parseBody(bytes, contentType): Promise<Upload> {
    const form = await parseForm(bytes, contentType);
    const file = form.get("sbom");
    if (file === null || typeof file === "string") throw badRequest("Choose a file to scan.");
    const document = parseDocument(new Uint8Array(await file.arrayBuffer()));
    return { fileName: file.name, document, wantsJson: form.has("download") };
  },

  onDocument({ body, context, limits }) {
    const { fileName, document, wantsJson } = body as Upload;
    const { sbom, vex } = readScanRequest(document, limits);
    const scan = applyGate(
      scanSbom(context, sbom, { vex, plan: true }),
      readPolicy(document, context.now),
      context.now,
    );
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
    title: "Scan an SBOM",
    body: (
      <>
        <h1>Scan an SBOM</h1>
        <p>The file is scanned, and is not kept.</p>
        <UploadForm />
      </>
    ),
  })),
  definePage({ path: "/scan", method: "POST", limit: "status" }, (request) => {
    const { documents, settings } = request.services;
    return documents.answer(SCAN_FORM.operationId, { ...request, query: {} }, settings.limits);
  }),
];
