// Reads the `affected` list of an OSV record, with what each provider adds to it.
import type { Advisory, AffectedEntry, AffectedRange, Binary } from "../../domain/claims/claims.js";
import { cveId } from "../../domain/claims/ids.js";
import { worstRating } from "../../domain/claims/severity.js";
import { isObject, type JsonObject, list, object, objects, text, texts } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { parsePurl } from "../../domain/matching/ecosystems/purl.js";
import { queryOfPurl } from "../../domain/matching/ecosystems/query.js";

const EVENT_KINDS = ["introduced", "fixed", "last_affected", "limit"];
/** These values of a purl's `arch` restrict nothing. */
const EVERY_ARCHITECTURE = ["source", "src", "noarch", "all", "any"];

/** Takes a lone value where the schema wants a list, since what it means is plain. */
function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [value].filter(isPresent);
}

/**
 * Reads a record's affected packages. To save memory, `withVersions: false` leaves out the binaries, and the list of
 * versions wherever an ordered range says the same.
 */
export function readAffected(
  record: JsonObject,
  withVersions: boolean,
): Pick<Advisory, "affected" | "hasUnnamedEntry"> {
  const affected: AffectedEntry[] = [];
  let hasUnnamedEntry: true | undefined;
  for (const entry of list(record.affected)) {
    const named = packageOf(object(entry));
    if (named) affected.push(readEntry(named, object(entry), record, withVersions));
    else if (shouldNamePackage(entry)) hasUnnamedEntry = true;
  }
  return { affected, hasUnnamedEntry };
}

type Package = Pick<AffectedEntry, "ecosystem" | "name">;

/** Returns the entry's package, by its ecosystem and name or else by its purl. Returns null when it names none. */
function packageOf(entry: JsonObject): Package | null {
  const stated = object(entry.package);
  const ecosystem = text(text(stated.ecosystem)?.trim());
  const name = text(text(stated.name)?.trim());
  if (ecosystem !== null && name !== null) return { ecosystem, name };
  const purl = text(stated.purl) ?? text(entry.package);
  if (purl === null) return null;
  try {
    const query = queryOfPurl(parsePurl(purl));
    return "kind" in query ? null : { ecosystem: ecosystem ?? query.ecosystem.name, name: query.names[0].name };
  } catch {
    return null;
  }
}

/**
 * Whether an entry that names no package should have named one. An entry about a repository's commits or tags rightly
 * has none; any other is damaged.
 */
function shouldNamePackage(entry: unknown): boolean {
  if (!isObject(entry)) return true;
  const hasPackage = isObject(entry.package) ? Object.keys(entry.package).length > 0 : isPresent(entry.package);
  return hasPackage || objects(asList(entry.ranges)).some(({ type }) => type === "ECOSYSTEM");
}

function readEntry(named: Package, entry: JsonObject, record: JsonObject, withVersions: boolean): AffectedEntry {
  const lastKnownAffected = text(object(entry.database_specific).last_known_affected_version_range) ?? undefined;
  const ranges = objects(asList(entry.ranges)).map((range) => readRange(range, lastKnownAffected));
  const hasOrder = ranges.some(({ type }) => type !== "GIT");
  const purl = text(object(entry.package).purl) ?? "";
  const arch = /[?&]arch=(\w+)/.exec(purl)?.[1];
  const cves = cvesOfEntry(entry).flatMap(({ id }) => cveId(id) ?? []);
  return {
    ecosystem: named.ecosystem,
    name: named.name,
    ranges,
    versions: withVersions || !hasOrder ? texts(asList(entry.versions)) : [],
    rating: ratingOf(entry, record),
    arch: arch === undefined || EVERY_ARCHITECTURE.includes(arch) ? undefined : arch,
    modules: modulesOf(ranges, purl, record),
    cves: cves.length > 0 ? cves : undefined,
    binaries: withVersions ? binariesOf(entry, ranges) : undefined,
    malformed: isMalformed(entry) ? true : undefined,
  };
}

function readRange(range: JsonObject, lastKnownAffected: string | undefined): AffectedRange {
  const events = objects(asList(range.events)).flatMap((event) =>
    // A bound that is not text is kept as an empty one, which cannot be ordered.
    EVENT_KINDS.filter((kind) => kind in event).map((kind): [string, string] => [
      kind,
      text(event[kind])?.trim() ?? "",
    ]),
  );
  return { type: text(range.type)?.trim().toUpperCase() ?? "untyped", events, lastKnownAffected };
}

/** Whether reading the entry loses a range, an event or a version. */
function isMalformed({ ranges, versions }: JsonObject): boolean {
  const isEvent = (event: unknown): boolean => isObject(event) && EVENT_KINDS.some((kind) => kind in event);
  const isRange = (range: unknown): boolean => isObject(range) && asList(range.events).every(isEvent);
  const hasVersionList = Array.isArray(versions ?? []) && list(versions).every((one) => typeof one === "string");
  return !hasVersionList || !asList(ranges).every(isRange);
}

/** Returns the CVEs that an Ubuntu notice lists for one release, each with Ubuntu's rating. */
function cvesOfEntry(entry: JsonObject): JsonObject[] {
  return objects(object(object(entry.database_specific).cves_map).cves);
}

/** Returns the provider's worst rating of the package or, when there is none, of the whole record. */
function ratingOf(entry: JsonObject, record: JsonObject): string | undefined {
  const scoresIn = (severity: unknown): (string | null)[] => objects(severity).map(({ score }) => text(score));
  const { urgency, ubuntu_priority: priority, severity } = object(entry.ecosystem_specific);
  const ofPackage = [
    ...texts([urgency, priority, severity]),
    ...scoresIn(entry.severity),
    ...cvesOfEntry(entry).flatMap((cve) => scoresIn(cve.severity)),
  ];
  // AlmaLinux and Rocky Linux open the summary with it, as in "Important: polkit security update".
  const inSummary = /^(\w+): /.exec(text(record.summary) ?? "")?.[1];
  const ofRecord = [...scoresIn(record.severity), text(object(record.database_specific).severity), inSummary];
  return worstRating(ofPackage) ?? worstRating(ofRecord);
}

/**
 * Returns the module streams that an entry is limited to. A notice names them in its purls or in its summary, as in
 * "nginx:1.20 security update".
 */
function modulesOf(ranges: AffectedRange[], purl: string, record: JsonObject): string[] | undefined {
  const inPurl = /[?&]rpmmod=([\w.-]+)(?::|%3A)([\w.-]+)/i.exec(purl);
  if (inPurl) return [inPurl.slice(1).join(":")];
  const isModular = ranges.some(({ events }) => events.some(([, version]) => version.includes(".module")));
  if (!isModular) return undefined;
  return text(record.summary)?.match(/\b[a-z\d][\w.-]*:\w(?:[\w.-]*\w)?/gi) ?? undefined;
}

/** Returns the binary packages that the provider lists for an entry. */
function binariesOf(entry: JsonObject, ranges: AffectedRange[]): Binary[] | undefined {
  const listed = objects(object(entry.ecosystem_specific).binaries);
  if (listed.length === 0) return undefined;
  const fixes = ranges.flatMap(({ events }) =>
    events.flatMap(([kind, version]) => (kind === "fixed" ? [version] : [])),
  );
  return listed.flatMap((binary): Binary[] => {
    const name = text(binary.binary_name);
    if (name !== null) return [{ name, version: text(binary.binary_version) }];
    // SUSE maps names to versions, and repeats the binaries of the whole notice in each entry. An entry's own are those
    // at one of its fixed versions.
    return Object.entries(binary).flatMap(([key, version]) =>
      typeof version === "string" && fixes.includes(version) ? [{ name: key, version }] : [],
    );
  });
}
