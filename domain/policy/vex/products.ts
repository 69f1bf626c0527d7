// Finds the entries of the scanned SBOM that a VEX statement names.
import { architectureName } from "../../matching/ecosystems/distributions.js";
import { type Ecosystem, packageKey } from "../../matching/ecosystems/ecosystems.js";
import type { Hints } from "../../matching/ecosystems/identity.js";
import { type Purl, purlOrNull } from "../../matching/ecosystems/purl.js";
import { queryOfPurl } from "../../matching/ecosystems/query.js";
import { memoize } from "../../matching/memoize.js";
import type { Sbom, Subject } from "../../sbom/component.js";
import type { VexProduct } from "./statement.js";
import { isSameVersion } from "./versions.js";
import { countSteps } from "../../common/work.js";
import { groupBy } from "../../common/lists.js";

/** A purl in the one spelling that the matcher uses, so that `std@go1.21.5` equals `stdlib@v1.21.5`. */
export interface PackageId {
  key: string;
  version: string | null;
  ecosystem?: Ecosystem;
  qualifiers: Purl["qualifiers"];
}

export function packageIdOf(purl: Purl, hints: Hints = {}): PackageId {
  const { type, namespace, name, version, subpath, qualifiers } = purl;
  // A statement about a distribution's package names the binary, so its source is left out.
  const query = queryOfPurl(
    { ...purl, qualifiers: { ...qualifiers, upstream: undefined } },
    { version: hints.version },
  );
  if ("kind" in query) {
    const key = `${type}/${namespace}/${name}#${subpath ?? ""}`.toLowerCase();
    return { key, version: version ?? hints.version ?? null, qualifiers };
  }
  const { ecosystem, names } = query;
  const key = packageKey(ecosystem, names[0].name);
  return {
    key: ecosystem.name === "Maven" ? key.toLowerCase() : key,
    version: names[0].version,
    ecosystem,
    qualifiers,
  };
}

/** Red Hat may clear a package in one minor release, and not in another. */
function areOtherMinorsOfRhel(...distros: [string, string]): boolean {
  const [first, second] = distros.map((distro) => /^(?:rhel|redhat)-(\d+\.\d+)/i.exec(distro)?.[1]);
  return first !== undefined && second !== undefined && first !== second;
}

/** Tells whether no qualifier of a stated purl contradicts those of an actual one. */
function qualifiersAgree(stated: PackageId, actual: PackageId): boolean {
  return Object.entries(stated.qualifiers).every(([name, value = ""]) => {
    const own = actual.qualifiers[name];
    // Where the statement has no digest, an image's tag and repository are all that tell two images apart.
    // The same goes for the module of an RPM.
    if (own === undefined) return !["tag", "repository_url", "rpmmod"].includes(name) || stated.version !== null;
    if (name === "arch") return architectureName(own) === architectureName(value);
    if (own === value) return true;
    if (name === "distro" && stated.version === null && areOtherMinorsOfRhel(own, value)) return false;
    const releases = name === "distro" ? actual.ecosystem?.releases : undefined;
    const release = releases?.ofDistro(own);
    return Boolean(release) && release === releases?.ofDistro(value);
  });
}

/** Tells whether a stated purl includes an actual one. What it leaves out, such as a version, it does not restrict. */
export function purlCovers(stated: PackageId, actual: PackageId): boolean {
  if (stated.key !== actual.key || !qualifiersAgree(stated, actual)) return false;
  if (stated.version === null) return true;
  return actual.version !== null && isSameVersion(stated.version, actual.version, actual.ecosystem?.scheme);
}

function decoded(fragment: string): string {
  return new URLSearchParams(`ref=${fragment.replace(/[+&]/g, encodeURIComponent)}`).get("ref") ?? fragment;
}

const serialOf = (id: string | undefined): string | undefined => id?.replace(/^urn:uuid:/i, "").toLowerCase();

function append<Value>(lists: Map<string, Value[]>, key: string, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

/** Returns a version's numbers other than zero. Every scheme's spellings of one version agree in those. */
function numbersIn(version: string): string {
  return version.match(/[1-9]\d*/g)?.join() ?? "";
}

interface Listed {
  entry: Subject;
  id: PackageId;
}

/** Finds the entries of one SBOM that statements name. */
export class ProductFinder {
  private readonly byRef = new Map<string, Subject[]>();
  private readonly byKey = new Map<string, Listed[]>();
  private readonly byNumbers = memoize((key: string) =>
    groupBy(this.byKey.get(key) ?? [], ({ id }) => numbersIn(id.version ?? "")),
  );

  /** Returns the entries that a product names. The set is kept for later calls. */
  readonly entriesNamedBy = memoize((product: VexProduct): ReadonlySet<Subject> => new Set(this.find(product)));

  constructor(private readonly sbom: Pick<Sbom, "components" | "subject" | "id" | "revision">) {
    for (const entry of new Set<Subject>([...sbom.components, ...sbom.subject])) {
      if (entry.ref !== null) append(this.byRef, entry.ref, entry);
      for (const purl of [entry.purl, ...(entry.otherPurls ?? [])].flatMap((text) => purlOrNull(text) ?? [])) {
        const id = packageIdOf(purl, entry);
        append(this.byKey, id.key, { entry, id });
      }
    }
  }

  entriesWithRef(ref: string): readonly Subject[] {
    return this.byRef.get(ref) ?? [];
  }

  /** Returns a package's entries that may have a version, so that not every one of them has to be compared. */
  private entriesNear({ key, version }: PackageId): Listed[] {
    return version === null ? (this.byKey.get(key) ?? []) : (this.byNumbers(key).get(numbersIn(version)) ?? []);
  }

  /** Finds a product by the first of these that it has: an id or link, this SBOM's serial number, a purl, or a name. */
  private find(product: VexProduct): Subject[] {
    const { name, purl, foreign, called, statedIn } = product;
    const byRef = (foreign ? undefined : this.byRef.get(name)) ?? this.linkedBy(name);
    if (byRef) return byRef;
    // Some generators keep one serial number through a product's versions.
    const version = purl?.version ?? called?.version;
    const mayBeThatVersion = (subject: Subject): boolean =>
      !version || [purlOrNull(subject.purl)?.version ?? subject.version ?? version, subject.version].includes(version);
    if (statedIn !== undefined && serialOf(statedIn) === serialOf(this.sbom.id))
      return this.sbom.subject.filter(mayBeThatVersion);
    if (purl) {
      const stated = packageIdOf(purl);
      const near = this.entriesNear(stated);
      countSteps(near.length);
      return near.filter(({ id }) => purlCovers(stated, id)).map(({ entry }) => entry);
    }
    const isCalled = (subject: Subject): boolean =>
      subject.name === called?.name && (called?.version ?? subject.version) === subject.version;
    return called ? this.sbom.subject.filter(isCalled) : [];
  }

  /**
   * Returns the entries that a link names: a CycloneDX BOM-Link, or an SPDX element's address. Returns undefined for a
   * text that is neither, and no entries for a BOM-Link into another document.
   */
  private linkedBy(link: string): Subject[] | undefined {
    const { id, revision, subject } = this.sbom;
    const [, serial, version, fragment] = /^urn:cdx:([^/#]+)\/(\d+)(?:#(.*))?$/i.exec(link) ?? [];
    if (serial !== undefined) {
      if (serialOf(serial) !== serialOf(id) || (revision ?? version) !== version) return [];
      return fragment === undefined ? subject : (this.byRef.get(fragment) ?? this.byRef.get(decoded(fragment)) ?? []);
    }
    if (id !== undefined && link.startsWith(`${id}#`)) return this.byRef.get(link.slice(id.length + 1)) ?? [];
    // In SPDX 3 an element's id is an address, which means the same in every document.
    return /^https?:\/\//.test(link) ? this.byRef.get(link) : undefined;
  }
}
