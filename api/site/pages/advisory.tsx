import { advisorySeverity, reportsMalware } from "../../../domain/claims/advisory.js";
import type { Advisory } from "../../../domain/claims/claims.js";
import { bestScore } from "../../../domain/claims/cvss.js";
import { recordPage } from "../../../domain/claims/ids.js";
import { isCarriedByOsv } from "../../../domain/claims/providers.js";
import { groupBy } from "../../../domain/common/lists.js";
import { shorten } from "../../../domain/common/text.js";
import { knownEcosystem, splitEcosystem } from "../../../domain/matching/ecosystems/ecosystems.js";
import { describeInterval, intervalsOf } from "../../../domain/matching/ranges/intervals.js";
import { findAdvisory, knownUnder } from "../../../features/packages/advisories.js";
import { currentAdvisoryIndex } from "../../../features/packages/advisory-index.js";
import { isRelationId } from "../../../features/relations/roots.js";
import { cvesOfAdvisory } from "../../../features/search/documents.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { requireAdvisory } from "../../routes/advisories.js";
import { Verdict } from "../findings.js";
import { Markdown } from "../markdown.js";
import { definePage, seeOther } from "../page.js";
import {
  advisoryPath,
  Badge,
  dayOf,
  Facts,
  IdLinks,
  Outside,
  packagePath,
  percentOf,
  References,
  Table,
} from "../parts.js";
import { hasPage } from "../stored-ids.js";

const MAX_ROWS = 500;
const FIXES_SHOWN = 3;

function packageRows({ affected }: Advisory) {
  return affected.slice(0, MAX_ROWS).map(({ ecosystem, name, ranges, versions }) => {
    const intervals = intervalsOf({ ranges }, splitEcosystem(ecosystem).ecosystem.scheme);
    return {
      ecosystem,
      name,
      range: intervals.map(describeInterval).join("; ") || shorten(versions.join(", "), 200) || "commits only",
      fixes: intervals.flatMap(({ fixed }) => fixed?.text ?? []).join(", ") || null,
    };
  });
}

function Exploitation({ context, advisory }: { context: ReadContext; advisory: Advisory }) {
  const { factsOf } = currentAdvisoryIndex(context.generation);
  const cves = cvesOfAdvisory(advisory).map((id) => ({ id, ...factsOf(id) }));
  const inKev = cves.filter(({ kev }) => kev).map(({ id }) => id);
  const scores = cves.flatMap(({ epss }) => epss ?? []);
  if (cves.length === 0) return <p class="muted">It names no CVE, and KEV and EPSS cover only CVEs.</p>;
  return (
    <>
      {inKev.length > 0 ? (
        <div class="tight">
          <Badge word="active" label="in KEV" /> <IdLinks ids={inKev} most={3} />
        </div>
      ) : (
        <p>{cves.every(({ kev }) => kev === false) ? "Not in KEV." : "KEV could not tell."}</p>
      )}
      {scores.length > 0 && (
        <p class="muted">
          EPSS {percentOf(Math.max(...scores))}
          {cves.length > 1 && `, the highest of ${cves.length} CVEs`}.
        </p>
      )}
    </>
  );
}

function Cards({ context, advisory }: { context: ReadContext; advisory: Advisory }) {
  const withFix = packageRows(advisory).filter(({ fixes }) => fixes !== null);
  const fixed = [...groupBy(withFix, ({ name, ecosystem }) => `${shorten(name, 60)} (${ecosystem})`)];
  const severity = advisorySeverity(advisory);
  return (
    <div class="cards">
      <section>
        <h2>Severity</h2>
        <p>
          <Badge
            word={severity}
            label={`${severity === "unknown" ? "unrated" : severity} ${bestScore(advisory.scores)?.score ?? ""}`}
          />
        </p>
      </section>
      <section>
        <h2>Exploitation</h2>
        <Exploitation context={context} advisory={advisory} />
      </section>
      <section>
        <h2>Fixed in</h2>
        {fixed.slice(0, FIXES_SHOWN).map(([label, rows]) => (
          <p>
            <b>{shorten(rows.map(({ fixes }) => fixes).join(", "), 70)}</b> <span class="muted">{label}</span>
          </p>
        ))}
        {fixed.length > FIXES_SHOWN && <a href="#packages">{fixed.length - FIXES_SHOWN} more</a>}
        {fixed.length === 0 && <p class="muted">It names no fixed version.</p>}
      </section>
    </div>
  );
}

function Packages({ context, advisory }: { context: ReadContext; advisory: Advisory }) {
  const index = currentAdvisoryIndex(context.generation);
  const canLookUp = (written: string): boolean => {
    const { ecosystem } = splitEcosystem(written);
    return knownEcosystem(ecosystem.name) !== undefined && index.hasAdvisoriesFor(ecosystem);
  };
  const rows = packageRows(advisory).map(({ ecosystem, name, range, fixes }) => [
    ecosystem,
    canLookUp(ecosystem) ? <a href={packagePath(name, ecosystem)}>{name}</a> : name,
    range,
    fixes,
  ]);
  const total = advisory.affected.length;
  return (
    <>
      {total > 0 && <h2 id="packages">What it affects</h2>}
      <Table label="Packages" headings={["Ecosystem", "Package", "Affected", "Fixed in"]} rows={rows} fold={12} />
      {total > MAX_ROWS && (
        <p class="muted">
          These are the first {MAX_ROWS} of {total}. The JSON has all.
        </p>
      )}
    </>
  );
}

export const advisoryPage = definePage({ path: "/advisory/:id", cacheSeconds: 300 }, ({ params, context }) => {
  const asked = params.id ?? "";
  const [sameFlaw] = findAdvisory(context.generation, asked) ? [] : knownUnder(context.generation, asked);
  if (sameFlaw) return seeOther(advisoryPath(sameFlaw.id));
  const { advisory } = requireAdvisory(context, asked);
  const { id, title, withdrawnAt } = advisory;
  const others = [...new Set([...advisory.aliases, ...advisory.upstream, ...advisory.related])];
  return {
    title: id,
    body: (
      <>
        <h1>{id}</h1>
        {title && <p class="lead">{title}</p>}
        {withdrawnAt && <p class="banner">Withdrawn on {dayOf(withdrawnAt)}. It matches no package any more.</p>}
        {!withdrawnAt && reportsMalware(advisory) ? (
          <Verdict status="affected" words="Malware. Remove the package, and treat what ran it as compromised." />
        ) : (
          <Cards context={context} advisory={advisory} />
        )}
        <Facts
          facts={{
            Published: advisory.publishedAt && dayOf(advisory.publishedAt),
            Modified: advisory.updatedAt && dayOf(advisory.updatedAt),
            "Related ids": others.length > 0 && <IdLinks ids={others} hasPage={(other) => hasPage(context, other)} />,
          }}
        />
        <p class="row">
          {isRelationId(id) && <a href={`/explore/${encodeURIComponent(id)}`}>Relations</a>}
          <a href={`/v1/vulns/${encodeURIComponent(id)}`}>JSON</a>
          {isCarriedByOsv(advisory.provider) && <Outside url={recordPage(advisory.provider, id)}>Its source</Outside>}
        </p>
        <Packages context={context} advisory={advisory} />
        {advisory.description && <h2>Details</h2>}
        <Markdown>{advisory.description}</Markdown>
        <References references={advisory.references} />
      </>
    ),
  };
});
