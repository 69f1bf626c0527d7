// Asks GitHub's own advisory API for what OSV has not exported yet.
import { cveId, recordPage } from "../../../domain/claims/ids.js";
import { type Severity, severityOfLabel } from "../../../domain/claims/severity.js";
import { type JsonObject, object, objects, text } from "../../../domain/common/json.js";
import { instant } from "../../../domain/common/time.js";
import { knownEcosystem } from "../../../domain/matching/ecosystems/ecosystems.js";
import { Unreachable } from "../../errors.js";
import type { GitHub } from "./client.js";

export interface GitHubAdvisory {
  id: string;
  cve: string | null;
  summary: string | null;
  severity: Severity;
  publishedAt: string | null;
  withdrawnAt: string | null;
  url: string;
  packages: { ecosystem: string; name: string; range: string | null; fixedVersion: string | null }[];
}

function readAdvisory(given: JsonObject): GitHubAdvisory {
  const id = text(given.ghsa_id);
  if (id === null) throw new Unreachable("GitHub answered with an advisory that has no id");
  const packages = objects(given.vulnerabilities).map((entry) => {
    const affected = object(entry.package);
    const ecosystem = text(affected.ecosystem) ?? "";
    return {
      ecosystem: knownEcosystem(ecosystem)?.name ?? ecosystem,
      name: text(affected.name) ?? "",
      range: text(entry.vulnerable_version_range),
      fixedVersion: text(entry.first_patched_version),
    };
  });
  return {
    id,
    cve: cveId(given.cve_id),
    summary: text(given.summary),
    severity: severityOfLabel(given.severity) ?? "unknown",
    publishedAt: instant(given.published_at),
    withdrawnAt: instant(given.withdrawn_at),
    url: recordPage("forge", id),
    packages,
  };
}

/** Fetches the most recently published advisories, newest first. */
export async function recentGitHubAdvisories(github: GitHub, limit: number): Promise<GitHubAdvisory[]> {
  const { body } = await github.ask(`/advisories?sort=published&direction=desc&per_page=${limit}`);
  if (!Array.isArray(body)) throw new Unreachable("GitHub did not answer with a list of advisories");
  return objects(body).map(readAdvisory);
}

/** Fetches one advisory by its GHSA id. Returns null when GitHub does not have it. */
export async function gitHubAdvisory(github: GitHub, id: string): Promise<GitHubAdvisory | null> {
  const { status, body } = await github.ask(`/advisories/${encodeURIComponent(id)}`, { answersOn: [404] });
  return status === 404 ? null : readAdvisory(object(body));
}
