import type { ComponentChildren } from "preact";
import { totalLength } from "../../../domain/common/json-chunks.js";
import { groupBy } from "../../../domain/common/lists.js";
import { counted, shorten } from "../../../domain/common/text.js";
import { byUrgency } from "../../../domain/matching/findings.js";
import { lookUpKey } from "../../../domain/scan/result.js";
import { type FindingRow, findingRows, labelOf } from "../../../domain/scan/rows.js";
import { keepResult, readResult } from "../../../features/scans/kept-results.js";
import { type AffectedPackage, affectedPackages, tally } from "../../../features/scans/reports/packages.js";
import type { Report as ScanReport } from "../../../features/scans/reports/report.js";
import { dataSentences, summarySentences } from "../../../features/scans/reports/sentences.js";
import { verdictOfScan } from "../../../features/scans/reports/verdicts.js";
import { ApiError } from "../../http/errors.js";
import { envelopeChunks } from "../../http/rendering.js";
import type { DocumentHandler } from "../../http/route.js";
import { scanUpload } from "../../routes/scan.js";
import { readUpload, type Upload } from "../../wire/files-request.js";
import { fixedInText, FlawLinks, Urgency, Verdict } from "../findings.js";
import { definePage, PAGE_HEADERS, pageReply, seeOther } from "../page.js";
import { Doubts, FirstFew, percentOf, Table } from "../parts.js";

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

const listed = (names: readonly string[], most: number) => (
  <FirstFew
    items={names.slice(0, MAX_ROWS).map((name) => (
      <div>{name}</div>
    ))}
    most={most}
  />
);

/** A table of the first rows, which says how many more there are. */
function LongTable(props: Parameters<typeof Table>[0] & { total: number }) {
  return (
    <>
      <Table {...props} />
      {props.total > MAX_ROWS && (
        <p class="muted">
          These are the first {counted(MAX_ROWS, "row")} of {props.total.toLocaleString("en-US")}. The JSON has all.
        </p>
      )}
    </>
  );
}

function section<Item>(
  label: string,
  headings: string[],
  items: readonly Item[],
  cells: (item: Item) => ComponentChildren[],
  fold: number,
) {
  if (items.length === 0) return null;
  const rows = items.slice(0, MAX_ROWS).map(cells);
  return (
    <>
      <h2>{label}</h2>
      <LongTable label={label} headings={headings} rows={rows} total={items.length} fold={fold} />
    </>
  );
}

function findingCells({ label, finding }: FindingRow) {
  return [
    <Urgency finding={finding} />,
    label,
    <FlawLinks finding={finding} />,
    finding.epss === null ? null : percentOf(finding.epss),
    fixedInText(finding),
    finding.lowestClearVersion ?? "none known",
  ];
}

function packageCells({ label, findings, places, via, fix, command }: AffectedPackage) {
  return [
    label,
    tally(findings),
    <>
      {listed(places, 2)}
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

/** Returns the planned upgrades, in the order of their most urgent findings. */
function upgradesByUrgency({ plan = [], components }: ScanReport) {
  const affected = components.flatMap((component) =>
    component.findings.slice(0, 1).map((worst) => ({ component, worst })),
  );
  const keys = affected.sort((a, b) => byUrgency(a.worst, b.worst)).map(({ component }) => lookUpKey(component));
  const ranks = new Map([...new Set(keys)].map((key, rank) => [key, rank]));
  const rankOf = (upgrade: (typeof plan)[number]): number => ranks.get(lookUpKey(upgrade)) ?? ranks.size;
  return plan
    .filter(({ status, target }) => status === "affected" || target !== null)
    .sort((a, b) => rankOf(a) - rankOf(b));
}

function Download({ json }: { json: Uint8Array[] }) {
  if (totalLength(json) > MAX_EMBEDDED_BYTES)
    return <span class="muted">For the JSON, scan it again with “Download the result as JSON”.</span>;
  return (
    <a
      class="button"
      download="scan.json"
      href={`data:application/json;base64,${Buffer.concat(json).toString("base64")}`}
    >
      Download as JSON
    </a>
  );
}

function Report({ scan, json }: { scan: ScanReport; json: Uint8Array[] }) {
  const { components, doubts, unappliedVex = [] } = scan;
  const packages = affectedPackages(scan);
  const unchecked = groupBy(
    components.filter(({ reason }) => reason),
    ({ reason }) => reason,
  );
  return (
    <>
      <Verdict {...verdictOfScan(scan, packages)} />
      <p>{summarySentences(scan).join(" ")}</p>
      <Doubts doubts={doubts} />
      {section("What to do", ["Package", "Findings", "Where", "Fix"], packages, packageCells, 10)}
      {section(
        "Findings, most urgent first",
        ["Urgency", "Component", "Flaw", "EPSS", "Fixed in", "All clear in"],
        findingRows(components),
        findingCells,
        25,
      )}
      {section(
        "Not checked, or not fully",
        ["Count", "Why", "Components"],
        [...unchecked].sort(([, a], [, b]) => b.length - a.length),
        ([reason, some]) => [some.length, reason, listed(some.map(labelOf), 3)],
        10,
      )}
      {section(
        "VEX statements that were not applied",
        ["Flaw", "Why"],
        unappliedVex,
        ({ vulnerability, reason }) => [vulnerability, reason],
        10,
      )}
      {section(
        "Upgrade plan",
        ["Component", "Upgrade to", "Clears", "Cannot fix"],
        upgradesByUrgency(scan),
        (upgrade) => [
          labelOf(upgrade),
          upgrade.target && `${upgrade.target}${upgrade.crossesMajor ? " (major)" : ""}`,
          upgrade.clears.length,
          upgrade.unfixable.length,
        ],
        25,
      )}
      <p class="row">
        <Download json={json} />
        <a href="/scan">Scan another</a>
      </p>
      <p class="muted">{dataSentences(scan).join(" ")}</p>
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
        <p>
          Add a lock file's manifest to learn which packages are direct. The files are not kept. The result is kept for
          a day, for whoever has its address.
        </p>
        <UploadForm />
      </>
    ),
  })),
  definePage({ path: "/scan", method: "POST", limit: "status" }, async (request) => {
    const { documents, store, log } = request.services;
    const reply = await documents.answer(SCAN_FORM, request);
    if (reply.type !== "text/html") return reply;
    try {
      return seeOther(`/scan/results/${await keepResult(store.bucket, Buffer.concat(reply.chunks), Date.now())}`);
    } catch (error) {
      // A server that may only read its bucket still shows the result.
      log.warn({ err: error }, "A scan's result could not be kept, so it has no address");
      return reply;
    }
  }),
  definePage({ path: "/scan/results/:id" }, async ({ params, services }) => {
    const page = await readResult(services.store.bucket, params.id ?? "", Date.now());
    if (!page)
      throw new ApiError(404, "A scan's result is kept for a day, and this one is gone. Scan the files again.");
    return { text: page, type: "text/html", headers: PAGE_HEADERS };
  }),
];
