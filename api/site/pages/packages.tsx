// The page of a package, given by its name, its purl or its CPE. With a version it leads with the verdict.
import type { ComponentChildren } from "preact";
import { BadInput, messageOf, NotLoaded } from "../../../domain/common/errors.js";
import { counted, shorten } from "../../../domain/common/text.js";
import { distinctDoubts, type Doubt } from "../../../domain/coverage/doubt.js";
import { isStated, parseCpe, productOf } from "../../../domain/matching/cpe/cpe.js";
import { parsePurl } from "../../../domain/matching/ecosystems/purl.js";
import type { Finding } from "../../../domain/matching/findings.js";
import { intervalsOf } from "../../../domain/matching/ranges/intervals.js";
import type { ScannedComponent } from "../../../domain/scan/result.js";
import { labelOf } from "../../../domain/scan/rows.js";
import { targetOf } from "../../../domain/scan/targets.js";
import {
  isWorthDetail,
  packagesMeant,
  type ReleaseVerdict,
  releasesOf,
  verdictOnAll,
  verdictsByRelease,
} from "../../../features/packages/by-release.js";
import { findingsIn, type PackageRequest, type PackageResult, verdictOn } from "../../../features/packages/lookup.js";
import { verdictOfComponent } from "../../../features/scans/reports/verdicts.js";
import { scanTargets } from "../../../features/scans/scan.js";
import { matchingPackages } from "../../../features/search/packages.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { lookUpCpes } from "../../routes/cpe.js";
import { rangeDrawer } from "../charts.js";
import { fixedInText, FlawLinks, Urgency, Verdict, VERDICT_TONES } from "../findings.js";
import { definePage, type Page, type PageRequest, seeOther } from "../page.js";
import { Doubts, IdLinks, packagePath, PackageLinks, percentOf, Table } from "../parts.js";

const MAX_ROWS = 500;

interface FindingsProps {
  label: string;
  findings: readonly Finding[];
  /** The route that lists all of them. */
  json: string;
  /** Draws a finding's affected versions. */
  draw?: (finding: Finding) => ComponentChildren;
}

function Findings({ label, findings, json, draw }: FindingsProps) {
  const rows = findings.slice(0, MAX_ROWS).map((finding) => [
    <Urgency finding={finding} />,
    <FlawLinks finding={finding} withSummary />,
    <>
      {draw?.(finding)}
      <div class="muted">{finding.affectedRange === "*" ? "all versions" : shorten(finding.affectedRange, 120)}</div>
    </>,
    finding.epss === null ? null : percentOf(finding.epss),
    fixedInText(finding),
  ]);
  return (
    <>
      <Table label={label} headings={["Urgency", "Flaw", "Affected", "EPSS", "Fixed in"]} rows={rows} fold={15} />
      {findings.length > MAX_ROWS && (
        <p class="muted">
          These are the {MAX_ROWS} most urgent. <a href={json}>The JSON has all {findings.length}.</a>
        </p>
      )}
    </>
  );
}

const jsonPath = (name: string, ecosystem: string, version?: string | null): string =>
  `/api/v1/search${packagePath(name, ecosystem, version)}`;

/** Shows what was found for one component, and what may be missing from that. */
function Judged({
  component,
  doubts,
  label,
  json,
}: {
  component: ScannedComponent;
  doubts: Doubt[];
  label: string;
  json: string;
}) {
  const { status, findings, reason, undecided = [] } = component;
  return (
    <>
      <Verdict {...verdictOfComponent(component)} />
      {status === "affected" && reason && <p class="banner">There may be more: {reason}.</p>}
      {doubts
        .filter((doubt) => doubt.kind !== "stale" && doubt.reason !== reason)
        .map((doubt) => (
          <p class="banner">Note: {doubt.reason}.</p>
        ))}
      <Findings label={label} findings={findings} json={json} />
      {undecided.length > 0 && (
        <div class="tight">
          {counted(undecided.length, "CVE")} could not be decided:{" "}
          <IdLinks ids={undecided.map(({ id }) => id)} most={8} />
        </div>
      )}
    </>
  );
}

function Verdicts({
  verdicts,
  request,
}: {
  verdicts: ReleaseVerdict[];
  request: PackageRequest & { version: string };
}) {
  const { ecosystem, version } = request;
  const meant = verdicts.filter(({ isMeant }) => isMeant);
  const others = verdicts.filter(({ isMeant }) => !isMeant);
  const inDetail = ({ where, name, ...judged }: ReleaseVerdict) => (
    <>
      <h2>
        {name} {version} in {where}
      </h2>
      <Judged {...judged} label={`${name} in ${where}`} json={jsonPath(name, where, version)} />
    </>
  );
  const rows = others.map(({ where, name, component }) => {
    const { status, words } = verdictOfComponent(component);
    const label = name === request.name ? where : `${name} (${where})`;
    return [
      <a href={packagePath(name, where, version)}>{label}</a>,
      <span class={VERDICT_TONES[status]}>{words}</span>,
    ];
  });
  return (
    <>
      {meant.map(inDetail)}
      {others.length > 0 &&
        (meant.length > 0 ? <h2>If yours is from another release</h2> : <Verdict {...verdictOnAll(others)} />)}
      <Table label="By release" headings={["From", "Verdict"]} rows={rows} fold={8} />
      {verdicts.length > 0 && ecosystem === undefined && (
        <p class="muted">
          These are packages. A distribution patches its own, so give the whole installed version. For a program that no
          package manager installed, paste its CPE into <a href="/search">the search</a>.
        </p>
      )}
      {others.filter(isWorthDetail).map(inDetail)}
    </>
  );
}

/** Lists every flaw of a package, whatever the version. */
function AllFlaws({ context, result }: { context: ReadContext; result: PackageResult }) {
  const { selection, ecosystem, name } = result;
  if (!selection) return null;
  const { scheme } = selection.ecosystem;
  const intervals = new Map(
    selection.candidates.map(({ advisory, entries }) => [
      advisory.id,
      entries.flatMap((entry) => intervalsOf(entry, scheme)),
    ]),
  );
  const releases = selection.label === ecosystem ? releasesOf(selection) : [];
  const drawIntervals = releases.length > 1 ? null : rangeDrawer([...intervals.values()].flat(), scheme);
  const findings = findingsIn(context, result);
  return (
    <>
      <h2>
        {selection.name} in {selection.label}: {counted(findings.length, "known flaw")}
      </h2>
      {findings.some(({ malicious }) => malicious) && (
        <Verdict status="affected" words="Malware has been published under this name." />
      )}
      {releases.length > 1 && (
        <p>
          These are of all releases together, and each has its own fixes. Choose yours:{" "}
          {releases.map((release) => (
            <>
              <a href={packagePath(name, `${ecosystem}:${release}`)}>{release}</a>{" "}
            </>
          ))}
        </p>
      )}
      <Doubts doubts={result.doubts} />
      <Findings
        label={`${name} in ${ecosystem}`}
        findings={findings}
        json={jsonPath(name, selection.label)}
        draw={({ id }) => drawIntervals?.(intervals.get(id) ?? [])}
      />
    </>
  );
}

function VersionForm({ name, ecosystem, version }: PackageRequest) {
  return (
    <form class="row" action={packagePath(name)} autocomplete="off">
      <label>
        Ecosystem
        <input name="ecosystem" value={ecosystem} placeholder="npm, Debian:12, …" />
      </label>
      <label>
        Your version
        <input name="version" value={version} />
      </label>
      <button>Check</button>
      <a href={`/digest?follow=${encodeURIComponent(`${name} ${ecosystem ?? ""}`.trim())}`}>Follow</a>
    </form>
  );
}

/** Returns the body for a package's name. An ecosystem that cannot be asked is a verdict too, and no error. */
function answerByName(context: ReadContext, request: PackageRequest) {
  const { name, ecosystem, version } = request;
  let packages: PackageResult[];
  try {
    packages = packagesMeant(context, request);
  } catch (error) {
    if (!(error instanceof BadInput || error instanceof NotLoaded)) throw error;
    return <Verdict status="not_checked" words={error.message} />;
  }
  const found = packages.filter(({ selection }) => selection);
  const ofOthers = packages.filter(({ selection }) => !selection).flatMap(({ doubts }) => doubts);
  const overall = found.length > 0 ? [] : verdictOn(context, request, packages).doubts;
  const isCertain = ecosystem !== undefined && found.some((one) => one.name === name && one.hits.length > 0);
  const similar = isCertain
    ? []
    : matchingPackages(context, name).filter((one) => found.every((shown) => shown.name !== one.name));
  const alternatives = similar.length > 0 && (
    <details open={!found.some((one) => one.name === name && !one.selection?.ecosystem.filedUnder)}>
      <summary>
        Did you mean another package? {similar.length === 1 ? "One has" : `${similar.length} have`} a similar name
      </summary>
      <PackageLinks packages={similar} version={version} />
    </details>
  );
  return (
    <>
      {found.length === 0 && (
        <>
          <Verdict
            status="not_checked"
            words="Could not tell: no stored advisory names a package of exactly this name."
          />
          <p>
            Name its ecosystem if the name is right. For a program that no package manager installed, paste its CPE, or{" "}
            <a href={`/search?q=${encodeURIComponent(shorten(name, 200))}`}>search the CVEs for its name</a>.
          </p>
        </>
      )}
      {version === undefined && alternatives}
      {version === undefined ? (
        found.map((result) => <AllFlaws context={context} result={result} />)
      ) : (
        <Verdicts
          verdicts={verdictsByRelease(context, { ...request, version }, found)}
          request={{ ...request, version }}
        />
      )}
      {version !== undefined && alternatives}
      <Doubts doubts={distinctDoubts([...ofOthers, ...overall])} />
    </>
  );
}

function componentPage(written: string, component: ScannedComponent, doubts: Doubt[], links: ComponentChildren): Page {
  const title = labelOf(component);
  const json = `/api/v1/${/^cpe/i.test(written) ? "cpe" : "purl"}/${encodeURIComponent(written)}`;
  const body = (
    <>
      <h1>{title}</h1>
      <p class="muted prose">{written}</p>
      <Judged component={component} doubts={doubts} label="Findings" json={json} />
      <p class="row">
        {links}
        <a href={json}>JSON</a>
      </p>
    </>
  );
  return { title, body };
}

function purlPage(context: ReadContext, purl: string) {
  try {
    parsePurl(purl);
  } catch (error) {
    throw new BadInput("malformed", `${messageOf(error)}. One looks like pkg:npm/lodash@4.17.15.`);
  }
  const { components, doubts } = scanTargets(context, [targetOf({ purl, name: null, version: null, ref: null })]);
  const [component] = components;
  if (!component) throw new Error("A scan of one purl gave no component.");
  const { name, ecosystem, reasonKind } = component;
  const allVersions =
    name !== null && ecosystem !== null && reasonKind !== "not_loaded" ? packagePath(name, ecosystem) : null;
  if (allVersions !== null && reasonKind === "no_version") return seeOther(allVersions);
  return componentPage(purl, component, doubts, allVersions && <a href={allVersions}>All versions</a>);
}

async function cpePage(request: PageRequest, written: string): Promise<Page> {
  const { chunks } = await lookUpCpes(request, [written]);
  const { data, doubts } = JSON.parse(Buffer.concat(chunks).toString()) as { data: ScannedComponent; doubts: Doubt[] };
  const cpe = parseCpe(written);
  const links = cpe && (
    <>
      <a href={`/digest?follow=${encodeURIComponent(`product ${productOf(cpe)}`)}`}>Follow</a>
      {isStated(cpe.product) && <a href={`/search?q=${encodeURIComponent(cpe.product)}`}>Search for the product</a>}
    </>
  );
  return componentPage(written, data, doubts, links);
}

export const packagePage = definePage({ path: "/package/*name", cacheSeconds: 300 }, (request) => {
  const { params, query, context } = request;
  const name = params.name?.trim() ?? "";
  if (/^pkg:/i.test(name)) return purlPage(context, name);
  if (/^cpe:/i.test(name)) return cpePage(request, name);
  const ecosystem = query.ecosystem?.trim();
  // A version never holds a space, but an unencoded plus sign arrives as one.
  const version = query.version?.trim().replaceAll(" ", "+");
  const asked = { name, ecosystem: ecosystem?.toLowerCase() === "all" ? undefined : ecosystem, version };
  return {
    title: version === undefined ? name : `${name} ${version}`,
    body: (
      <>
        <h1>{name}</h1>
        <VersionForm {...asked} />
        {answerByName(context, asked)}
      </>
    ),
  };
});
