// Checks that must hold for every record of a store. Each gives the number of things checked, and the exceptions.
import { matchStatus } from "../../domain/coverage/doubt.js";
import { affectedBy } from "../../domain/cve/affected.js";
import { isBelow } from "../../domain/cve/spans.js";
import { spansInText } from "../../domain/cve/version-text.js";
import { queryOfFiledName } from "../../domain/matching/ecosystems/query.js";
import { match } from "../../domain/matching/matcher.js";
import { select } from "../../domain/matching/selection.js";
import { rangeJudge } from "../../domain/nixpkgs/verdict.js";
import { gatherEvidence } from "../../features/cves/stored/evidence.js";
import { currentAdvisoryIndex } from "../../features/packages/advisory-index.js";
import { resolveQuery } from "../../features/packages/lookup.js";
import { readCurrentRecord } from "../../warehouse/ledger/records.js";

async function idsIn(generation, query) {
  return (await generation.query(query)).map(({ id }) => id);
}

/** Each entry of each standing OSV record that names a package. `ownHit` judges a version by that record alone. */
async function* osvEntries(generation) {
  const selections = new Map();
  for (const id of await idsIn(generation, "SELECT id FROM advisories WHERE withdrawn_at IS NULL ORDER BY id")) {
    for (const entry of readCurrentRecord(generation, "osv", id).affected ?? []) {
      const { ecosystem, name } = entry.package ?? {};
      if (!ecosystem || !name) continue;
      const key = `${ecosystem} ${name}`;
      if (!selections.has(key))
        selections.set(key, select(currentAdvisoryIndex(generation), queryOfFiledName(ecosystem, name, null)).value);
      const selection = selections.get(key);
      const candidates = selection?.candidates.filter(({ advisory }) => advisory.id === id);
      const ownHit = (version) => selection && match({ ...selection, candidates }, version).hits[0];
      yield { entry, key, label: `${id} ${key}`, ownHit };
    }
  }
}

/** No version that an advisory lists as affected is `no_match`. */
export async function listedButClear(generation) {
  const clear = [];
  const seen = new Set();
  for await (const { entry, key, label, ownHit } of osvEntries(generation)) {
    for (const version of entry.versions ?? []) {
      if (seen.has(`${key} ${version}`)) continue;
      seen.add(`${key} ${version}`);
      if (ownHit(version)) continue;
      const query = queryOfFiledName(entry.package.ecosystem, entry.package.name, version);
      const { hits, doubts } = resolveQuery({ generation, now: Date.now() }, query);
      if (matchStatus({ value: hits, doubts }) === "no_match") clear.push(`${label} ${version}`);
    }
  }
  return { checked: seen.size, clear };
}

/** A fix that a scan shows for an advisory is not itself affected by that advisory. */
export async function affectedAdvisoryFixes(generation) {
  const inRange = [];
  let checked = 0;
  for await (const { entry, label, ownHit } of osvEntries(generation)) {
    const events = (entry.ranges ?? []).filter(({ type }) => type !== "GIT").flatMap((range) => range.events);
    const starts = events.flatMap(({ introduced }) => (introduced === "0" ? "0.0.0" : (introduced ?? [])));
    for (const fix of starts.flatMap((start) => ownHit(start)?.fixedIn ?? [])) {
      checked++;
      if (ownHit(fix)) inRange.push(`${label} ${fix}`);
    }
  }
  return { checked, inRange };
}

/** A fix that a dossier shows for a CNA's product is outside that product's range, and above some affected version. */
export async function unsoundCveFixes(generation) {
  const [inRange, tooOld] = [[], []];
  let checked = 0;
  for (const id of await idsIn(generation, "SELECT id FROM cves WHERE state = 'PUBLISHED' ORDER BY id")) {
    const evidence = { ...gatherEvidence(generation, id), mentions: [] };
    for (const { name, vendor, ranges, fixedVersions } of affectedBy(evidence).packages) {
      const entries = (evidence.cvelist?.affected ?? []).filter(
        (one) => one.product === name && (vendor ?? one.vendor) === one.vendor,
      );
      const starts = ranges.map((range) => spansInText(range)?.[0]?.from);
      for (const fix of fixedVersions) {
        checked++;
        if (rangeJudge([entries])(fix).status === "in_affected_range") inRange.push(`${id} ${name} ${fix}`);
        if (starts.every((start) => start !== undefined && isBelow(fix, start))) tooOld.push(`${id} ${name} ${fix}`);
      }
    }
  }
  return { checked, inRange, tooOld };
}
