// GitHub's own advisory API, for what OSV has not exported yet.
import { cveId, recordPage } from "../../domain/ids.js";
import { object, objects, text, type JsonObject } from "../../domain/json.js";
import { knownEcosystem } from "../../domain/packages/ecosystems.js";
import { severityOfLabel, type Severity } from "../../domain/severity.js";
import { instant } from "../../domain/time.js";
import { Unreachable } from "../errors.js";
import type { GitHub } from "./client.js";

export interface ForgeAdvisory {
  id: string;
  cve: string | null;
  summary: string | null;
  severity: Severity;
  publishedAt: string | null;
  withdrawnAt: string | null;
  url: string;
  packages: { ecosystem: string; name: string; range: string | null; fixedVersion: string | null }[];
}

function readAdvisory(given: JsonObject): ForgeAdvisory {
  const id = text(given.ghsa_id);
  if (id === null) throw new Unreachable("GitHub answered with an advisory that has no id");
  const packages = objects(given.vulnerabilities).map((entry) => {
    const [ecosystem = "", name = ""] = ["ecosystem", "name"].map((field) => text(object(entry.package)[field]) ?? "");
    return {
      ecosystem: knownEcosystem(ecosystem)?.name ?? ecosystem,
      name,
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

export async function recentForgeAdvisories(github: GitHub, limit: number): Promise<ForgeAdvisory[]> {
  const { body } = await github.ask(`/advisories?sort=published&direction=desc&per_page=${limit}`);
  if (!Array.isArray(body)) throw new Unreachable("GitHub did not answer with a list of advisories");
  return objects(body).map(readAdvisory);
}

export async function forgeAdvisory(github: GitHub, id: string): Promise<ForgeAdvisory | null> {
  const { status, body } = await github.ask(`/advisories/${encodeURIComponent(id)}`, { answersOn: [404] });
  return status === 404 ? null : readAdvisory(object(body));
}
