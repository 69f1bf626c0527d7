import { EXPLOIT_INDEXES } from "../../../domain/claims/exploits.js";
import { cvePage } from "../../../domain/claims/ids.js";
import { shorten } from "../../../domain/common/text.js";
import { upstreamChannel } from "../../../domain/nixpkgs/channels.js";
import { byConcern, verdictsByChannel } from "../../../domain/nixpkgs/packages.js";
import { clearVersionsText } from "../../../features/cves/dossier/advice.js";
import { type Dossier, readDossier } from "../../../features/cves/dossier/index.js";
import { lifeEvents } from "../../../features/cves/lifecycle.js";
import { findCve } from "../../../features/cves/lookup.js";
import { describeAvailability } from "../../../features/cves/status.js";
import { gatherEvidence } from "../../../features/cves/stored/evidence.js";
import { NO_FACTS } from "../../../features/cves/stored/facts.js";
import { readFacts } from "../../../features/cves/stored/read.js";
import { authorName, MATURITY_LABELS, SEVERITY_GRADES } from "../../../features/cves/wording.js";
import { readEpssSeries } from "../../../features/exploitation/epss.js";
import { advisoriesNaming } from "../../../features/packages/advisories.js";
import { wireName } from "../../../features/wire/names.js";
import { EXPLOIT_TERMS } from "../../../sources/exploits/record.js";
import { requireCveId } from "../../http/validation.js";
import { requireCve } from "../../routes/cve-lookup.js";
import { EpssPlot } from "../charts.js";
import { definePage, type Page } from "../page.js";
import {
  attributePath,
  Badge,
  dayOf,
  Facts,
  IdLinks,
  Outside,
  packagePath,
  percentOf,
  Prose,
  References,
  Table,
} from "../parts.js";
import { hasPage } from "../stored-ids.js";
import { FixCard } from "./cve-fixes.js";
import { pastCve, Timeline } from "./cve-history.js";
import { yourProjects } from "./projects/portfolio.js";
import { Vendors } from "./cve-vendors.js";

const MAX_CANDIDATE_ROWS = 200;
const MAX_EXPLOIT_LINKS = 3;

function describeKev({ kev, exploitMaturity }: Dossier["canonical"]): string {
  if (kev) return `In KEV since ${kev.dateAdded}${kev.dueDate ? `, due ${kev.dueDate} for US agencies` : ""}.`;
  return exploitMaturity.kev === null ? "KEV could not tell." : "Not in KEV.";
}

function Verdict({ dossier: { canonical, pkgset, vendors } }: { dossier: Dossier }) {
  const { severity, cvssScore, cvssSource, evidenceStatus, exploitMaturity: maturity, epss } = canonical;
  const channels = Object.entries(verdictsByChannel({ candidates: pkgset.candidates ?? [] }));
  return (
    <div class="cards">
      <section>
        <h2>Severity</h2>
        <p>
          <Badge word={severity} label={`${severity === "unknown" ? "unrated" : severity} ${cvssScore ?? ""}`} />
        </p>
        <p class="muted">
          {cvssSource && `Scored by ${authorName(cvssSource)}. `}
          {severity === "unknown" && vendors.statements.some(({ rating }) => rating) ? (
            <a href="#vendors">Vendors rate it for their own products.</a>
          ) : (
            SEVERITY_GRADES[evidenceStatus.severity.status]
          )}
        </p>
      </section>
      <section>
        <h2>Exploitation</h2>
        <p>
          <Badge word={maturity.level} label={MATURITY_LABELS[maturity.level]} />
        </p>
        <p class="muted">
          {describeKev(canonical)} {epss && `EPSS ${percentOf(epss.epss)}.`}
        </p>
      </section>
      <FixCard canonical={canonical} />
      <section>
        <h2>Nixpkgs</h2>
        {channels.map(([channel, verdict]) => (
          <p>
            {upstreamChannel(channel)}{" "}
            <Badge word={verdict} label={verdict.replace("_affected", "").replaceAll("_", " ")} />
          </p>
        ))}
        {channels.length === 0 && (
          <p class="muted">
            {pkgset.candidates === null
              ? "Could not tell."
              : "No attribute was identified, which is no proof that none is affected."}
          </p>
        )}
      </section>
    </div>
  );
}

function Disagreements({ dossier: { canonical, quality } }: { dossier: Dossier }) {
  const rows = canonical.scores.map(({ source, score, severity, version, vector }) => [
    authorName(source),
    <Badge word={severity} label={`${severity} ${score}`} />,
    version,
    <code>{vector}</code>,
  ]);
  return (
    <>
      <h2>{quality.conflicts.length > 0 ? "Where sources disagree" : "Who says so"}</h2>
      {quality.conflicts.map(({ field, source, chosen, stated }) => (
        <p>
          On the {field === "cwe" ? "weakness" : field}, {authorName(source)} says {stated.join(", ")}, against{" "}
          {chosen.join(", ")}.
        </p>
      ))}
      <Table
        label="Scores"
        headings={["Author", "Score", "CVSS", "Vector"]}
        rows={rows}
        empty="Nobody has scored it."
      />
    </>
  );
}

/** Records fill a name that they do not know with a placeholder. */
const isNamed = (name: string | undefined): boolean => !/^(unknown|n\/a|unspecified|)$/i.test(name ?? "");

function Affected({ dossier: { canonical, pkgset, vendors } }: { dossier: Dossier }) {
  const { affectedPackages, totalAffectedPackages } = canonical;
  const packages = affectedPackages.map((one) => [
    one.ecosystem ?? (isNamed(one.vendor) ? one.vendor : null),
    one.ecosystem === null ? (
      isNamed(one.name) ? (
        one.name
      ) : (
        "not named"
      )
    ) : (
      <a href={packagePath(one.name, one.ecosystem)}>{one.name}</a>
    ),
    <>
      {shorten(one.ranges.join("; "), 200)}
      {one.platforms && <div class="muted">Only on {shorten(one.platforms.join(", "), 120)}</div>}
    </>,
    shorten(one.fixedVersions.join(", "), 200) || null,
    clearVersionsText(one) ?? (one.lowestClearVersions ? "the same" : null),
  ]);
  const all = (pkgset.candidates ?? []).flatMap(({ channels }) => channels).sort(byConcern);
  const candidates = all
    .slice(0, MAX_CANDIDATE_ROWS)
    .map(({ attr, channel, version, verdict, override }) => [
      <a href={attributePath(attr)}>{attr}</a>,
      upstreamChannel(channel),
      version,
      <Badge word={override?.status ?? verdict.status} />,
      override?.reason ?? verdict.reason ?? verdict.range,
    ]);
  return (
    <>
      <h2 id="affected">What it affects</h2>
      <Table
        label="Packages"
        headings={["From", "Name", "Affected", "Fixed in", "All clear in"]}
        rows={packages}
        fold={8}
        empty={
          vendors.total > 0 ? "Only the vendors below name products." : "No stored record names a product or package."
        }
      />
      {totalAffectedPackages > packages.length && (
        <p class="muted">
          These are {packages.length} of {totalAffectedPackages}. The advisories above name the rest.
        </p>
      )}
      {all.length > 0 && (
        <>
          <h2>In Nixpkgs</h2>
          <p class="muted">
            {pkgset.note}
            {all.length > candidates.length && ` The first ${candidates.length} of ${all.length} are shown.`}
          </p>
        </>
      )}
      <Table
        label="Nixpkgs"
        headings={["Attribute", "Channel", "Version", "Verdict", "Why"]}
        rows={candidates}
        fold={8}
      />
    </>
  );
}

/** Returns links to the first few entries that one exploit index has for the CVE, or says why there are none. */
function exploitLinks({ exploitMaturity }: Dossier["canonical"], index: (typeof EXPLOIT_INDEXES)[number]) {
  const found = exploitMaturity[wireName(index) as "repoPoc"];
  if (!found) return "could not tell";
  if (found.total === 0) return "none";
  const items = found.items as { name: string; url: string }[] | undefined;
  return (
    <>
      {items?.slice(0, MAX_EXPLOIT_LINKS).map(({ name, url }) => (
        <div>
          <Outside url={url}>{shorten(name, 70)}</Outside>
        </div>
      ))}
      {found.total > MAX_EXPLOIT_LINKS && `and ${found.total - MAX_EXPLOIT_LINKS} more`}
    </>
  );
}

function Exploits({ dossier: { canonical } }: { dossier: Dossier }) {
  const facts = EXPLOIT_INDEXES.map((index) => [EXPLOIT_TERMS[index].title, exploitLinks(canonical, index)] as const);
  return <Facts facts={Object.fromEntries(facts)} />;
}

/** Returns the page of a CVE that advisories name, and that has no stored record. */
function onlyNamed(id: string, advisories: string[]): Page {
  const body = (
    <>
      <h1>{id}</h1>
      <p class="banner">
        No record of this CVE is stored here. <Outside url={cvePage(id)}>cve.org</Outside> may have one.
      </p>
      <Facts facts={{ "Named by": <IdLinks ids={advisories} /> }} />
    </>
  );
  return { title: id, body };
}

export const cvePageRoute = definePage({ path: "/cve/:id", cacheSeconds: 300, personal: true }, async (request) => {
  const { params, query, context, services } = request;
  const id = requireCveId(params.id ?? "");
  if (query.at !== undefined) return pastCve(context, id, query.at);
  const naming = findCve(context, id) ? [] : advisoriesNaming(context.generation, id);
  if (naming.length > 0)
    return onlyNamed(
      id,
      naming.map(({ advisory }) => advisory.id),
    );
  const cve = await requireCve(context, services, id);
  const dossier = readDossier(context, cve, "");
  const evidence = gatherEvidence(context.generation, id);
  const advisories = evidence.mentions.map(({ advisory }) => advisory.id).filter((other) => other !== id);
  const { canonical } = dossier;
  const points = readEpssSeries(context.generation, id);
  const status = describeAvailability(cve.availability, false);
  return {
    title: id,
    body: (
      <>
        <h1>{id}</h1>
        {canonical.title && <p class="lead">{canonical.title}</p>}
        {status && (
          <div class="banner">
            {status.note}{" "}
            <IdLinks ids={canonical.rejection?.consultIds ?? []} hasPage={(other) => hasPage(context, other)} />
          </div>
        )}
        <Verdict dossier={dossier} />
        {await yourProjects(request, id)}
        <Prose>{canonical.description}</Prose>
        <p class="row">
          <a class="button" href={`/digest?follow=${id}`}>
            Follow
          </a>
          <a href={`/explore/${id}`}>Relations</a>
          <a href={`/api/v1/cve/${id}/dossier`}>JSON</a>
          <Outside url={cvePage(id)}>cve.org</Outside>
        </p>
        <Facts
          facts={{
            Published:
              canonical.publishedAt &&
              `${dayOf(canonical.publishedAt)}${canonical.assigner?.shortName ? ` by ${canonical.assigner.shortName}` : ""}`,
            Weakness: canonical.cwes.map((cwe) => `${cwe.id} ${cwe.name ?? ""}`.trim()).join("; "),
            Advice: canonical.solution,
            Tags: canonical.tags.join(", "),
            Advisories: advisories.length > 0 && <IdLinks ids={advisories} most={12} />,
          }}
        />
        <Disagreements dossier={dossier} />
        <Affected dossier={dossier} />
        <Vendors dossier={dossier} />
        <div class="columns">
          <section>
            <h2>Chance of exploitation (EPSS)</h2>
            {points.length > 0 ? <EpssPlot points={points} /> : <p class="muted">No stored day scores it.</p>}
          </section>
          <section>
            <h2>Public exploits</h2>
            <Exploits dossier={dossier} />
          </section>
        </div>
        <Timeline
          context={context}
          id={id}
          events={lifeEvents(evidence, readFacts(context.generation, id) ?? NO_FACTS)}
        />
        <References references={(evidence.cvelist ?? evidence.nvd)?.references ?? []} />
      </>
    ),
  };
});
