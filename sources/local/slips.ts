// Finds the slips in an advisory that a person wrote. A feed's would be tolerated. These are refused, because the
// advisory would otherwise match nothing, or everything, and nobody would notice.
import type { AffectedEntry } from "../../domain/claims/claims.js";
import { type JsonObject, object, objects, text } from "../../domain/common/json.js";
import { nearest, shorten } from "../../domain/common/text.js";
import {
  type Ecosystem,
  knownEcosystem,
  packageKey,
  splitEcosystem,
} from "../../domain/matching/ecosystems/ecosystems.js";
import { purlOrNull } from "../../domain/matching/ecosystems/purl.js";
import { queryOfPurl } from "../../domain/matching/ecosystems/query.js";
import { releaseKey } from "../../domain/matching/ranges/bounds.js";

const KEYS = {
  entry: ["package", "severity", "ranges", "versions", "ecosystem_specific", "database_specific"],
  package: ["ecosystem", "name", "purl"],
  range: ["type", "repo", "events", "database_specific"],
  event: ["introduced", "fixed", "last_affected", "limit"],
};

const quoted = (value: string): string => JSON.stringify(shorten(value, 60));
const asObjects = (value: unknown): JsonObject[] => objects([value].flat());

function checkKeys(value: JsonObject, kind: keyof typeof KEYS): void {
  const unknown = Object.keys(value).find((key) => !KEYS[kind].includes(key));
  if (unknown === undefined) return;
  const meant = nearest(unknown, KEYS[kind]);
  throw new Error(`${quoted(unknown)} is not a key of an OSV ${kind}${meant ? `; did you mean "${meant}"?` : ""}`);
}

/** Throws for a key that OSV does not have, or for a purl that names another package than its entry does. */
export function checkWrittenEntry(entry: JsonObject): void {
  const named = object(entry.package);
  checkKeys(entry, "entry");
  checkKeys(named, "package");
  for (const range of asObjects(entry.ranges)) {
    checkKeys(range, "range");
    for (const event of asObjects(range.events)) checkKeys(event, "event");
  }

  const name = text(named.name);
  const purl = purlOrNull(text(named.purl));
  const query = purl && queryOfPurl(purl);
  if (name === null || !query || "kind" in query) return;
  const keyOf = (one: string): string => packageKey(query.ecosystem, one).toLowerCase();
  if (!query.names.some((other) => keyOf(other.name) === keyOf(name)))
    throw new Error(
      `the name ${quoted(name)} and the purl ${quoted(text(named.purl) ?? "")} are of different packages`,
    );
}

export const isValidName = (name: string, { validName }: Ecosystem): boolean => validName?.test(name) ?? true;

function checkVersions({ versions, ranges }: AffectedEntry, { scheme }: Ecosystem): void {
  const keyOf = (version: string): unknown => (scheme ? releaseKey(version, scheme) : null);
  const notVersion = versions.find((version) => (scheme ? keyOf(version) === null : /[<>=*,]/.test(version)));
  if (notVersion !== undefined)
    throw new Error(`${quoted(notVersion)} in "versions" is not one version; write a range under "ranges"`);

  for (const { events } of ranges) {
    const bounds = Object.fromEntries(events);
    const start = keyOf(bounds.introduced ?? "");
    const fix = keyOf(bounds.fixed ?? "");
    const isOneInterval = events.length === 2 && bounds.introduced !== "0" && start !== null && fix !== null;
    if (isOneInterval && scheme && scheme.compare(fix, start) <= 0)
      throw new Error(`it is fixed in ${bounds.fixed ?? ""}, which is not after it was introduced`);
  }
}

/** Throws for an entry that no installed package could match. */
export function checkEntry(entry: AffectedEntry): void {
  const { ecosystem, stream } = splitEcosystem(entry.ecosystem);
  if (!knownEcosystem(ecosystem.name)) throw new Error(`${quoted(entry.ecosystem)} is not an ecosystem of OSV`);
  if (!isValidName(entry.name, ecosystem))
    throw new Error(`${quoted(entry.name)} is not a ${ecosystem.name} package's name`);
  if (stream !== null && ecosystem.releases && !/\d/.test(stream) && ecosystem.releases.ofDistro(stream) !== null)
    throw new Error(`${quoted(entry.ecosystem)} must give its release by number, as in Debian:12`);
  checkVersions(entry, ecosystem);
}
