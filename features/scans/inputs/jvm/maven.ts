// Reads pom.xml, with those of its parents that are among the files. It names only direct dependencies.
import { BadInput } from "../../../../domain/common/errors.js";
import { shorten } from "../../../../domain/common/text.js";
import { doubt, type Doubt } from "../../../../domain/coverage/doubt.js";
import { getOrCompute } from "../../../../domain/matching/memoize.js";
import type { FileSet, TextFile } from "../file-set.js";
import { lacks, type LockedPackage, type LockFileContents, type LockFormat, notFromRegistry } from "../format.js";
import { elementsAt, parseXml, textAt, type XmlElement } from "../syntax/xml.js";

const POM_PATH = /(^|\/)pom\.xml$/;
const MAX_PARENTS = 20;
/** A property may refer to others. These limits end a circle of them, and one that grows at each step. */
const MAX_EXPANSIONS = 10;
const MAX_VALUE_LENGTH = 1000;

const ONLY_DIRECT = doubt(
  "incomplete_file",
  "a pom.xml names no indirect dependencies; scan the SBOM of: mvn org.cyclonedx:cyclonedx-maven-plugin:makeAggregateBom",
);

interface Pom {
  file: TextFile;
  project: XmlElement;
}

const parsed = new WeakMap<TextFile, Pom>();

function parsePom(file: TextFile): Pom {
  const project = parseXml(file.text);
  if (project.name !== "project") throw lacks("<project> element");
  return { file, project };
}

/** Parses a file once, however many modules have it for a parent. Returns undefined if it is broken. */
function pomOrUndefined(file: TextFile | undefined): Pom | undefined {
  try {
    return file && getOrCompute(parsed, file, parsePom, null);
  } catch (error) {
    if (error instanceof BadInput) return undefined;
    throw error;
  }
}

/** Returns a project's own group or version, or else the one that it inherits. */
const inherited = (project: XmlElement, field: string): string | undefined =>
  textAt(project, field) ?? textAt(project, "parent", field);

const nameOf = (project: XmlElement): string =>
  `${inherited(project, "groupId") ?? ""}:${textAt(project, "artifactId") ?? ""}`;

function parentPath({ project }: Pom): string[] {
  if (elementsAt(project, "parent").length === 0) return [];
  const path = textAt(project, "parent", "relativePath") ?? "..";
  return [path.endsWith(".xml") ? path : `${path}/pom.xml`];
}

/** Returns a project with its ancestors, as far as they are among the files. */
function withParents(pom: Pom, others: FileSet): Pom[] {
  const chain = [pom];
  for (const child of chain) {
    const parent = pomOrUndefined(parentPath(child).map((path) => others.beside(child.file, path))[0]);
    const isNamedParent = textAt(parent?.project, "artifactId") === textAt(child.project, "parent", "artifactId");
    if (parent && isNamedParent && chain.length <= MAX_PARENTS) chain.push(parent);
  }
  return chain;
}

/** Returns the parts of a project that are in force without any option: itself, and its default profiles. */
function activeParts({ project }: Pom): XmlElement[] {
  const profiles = elementsAt(project, "profiles", "profile");
  return [...profiles.filter((profile) => textAt(profile, "activation", "activeByDefault") === "true"), project];
}

/** Returns the function that replaces each `${property}` in a value. One that is not defined stays as it is. */
function expanderOf(chain: readonly Pom[], { project }: Pom): (value: string | undefined) => string | undefined {
  const defined = chain.flatMap(activeParts).flatMap((part) => elementsAt(part, "properties"));
  const properties = new Map<string, string | undefined>(
    defined.toReversed().flatMap(({ children }) => children.map(({ name, text }) => [name, text.trim()])),
  );
  for (const field of ["groupId", "artifactId", "version"]) {
    properties.set(`project.${field}`, inherited(project, field)).set(`pom.${field}`, inherited(project, field));
    properties.set(`project.parent.${field}`, textAt(project, "parent", field));
  }
  const valueOf = (whole: string, name: string): string => properties.get(name)?.slice(0, MAX_VALUE_LENGTH) ?? whole;
  return (written) => {
    let value = written?.slice(0, MAX_VALUE_LENGTH);
    for (let round = 0; round < MAX_EXPANSIONS && value?.includes("${"); round++)
      value = value.replace(/\$\{([^${}]+)\}/g, valueOf).slice(0, MAX_VALUE_LENGTH);
    return value;
  };
}

function doubtOnVersion(version: string | undefined): Doubt | undefined {
  if (version === undefined || version.includes("${"))
    return doubt("no_version", "its version is decided by a parent or a bill of materials that is not among the files");
  const isOpen = /[,[(]/.test(version) || version === "LATEST" || version === "RELEASE";
  return isOpen ? doubt("no_version", "it is not pinned to one version") : undefined;
}

const modulesBySet = new WeakMap<FileSet, Set<string>>();

/** Returns the `name version` of every project among the files. */
function ownModules(others: FileSet): Set<string> {
  const files = others.files.filter(({ path }) => POM_PATH.test(path.toLowerCase()));
  const poms = files.flatMap((file) => pomOrUndefined(others.textOf(file)) ?? []);
  return new Set(
    poms.map((pom) => {
      const expand = expanderOf(withParents(pom, others), pom);
      return `${expand(nameOf(pom.project)) ?? ""} ${expand(inherited(pom.project, "version")) ?? ""}`;
    }),
  );
}

function read(file: TextFile, others: FileSet): LockFileContents {
  const pom = getOrCompute(parsed, file, parsePom, null);
  const chain = withParents(pom, others);
  const expand = expanderOf(chain, pom);
  // The nearest declaration of a dependency overrides those of the ancestors, so it is entered last.
  const declaredUnder = (...path: string[]) =>
    chain.toReversed().flatMap((owner) =>
      activeParts(owner)
        .toReversed()
        .flatMap((part) => elementsAt(part, ...path, "dependencies", "dependency"))
        .map((element) => {
          const name = expand(`${textAt(element, "groupId") ?? ""}:${textAt(element, "artifactId") ?? ""}`) ?? "";
          const key = `${name} ${textAt(element, "type") ?? "jar"} ${textAt(element, "classifier") ?? ""}`;
          return [key, { name, element, path: owner.file.path }] as const;
        }),
    );
  const managed = new Map(declaredUnder("dependencyManagement"));
  const modules = getOrCompute(modulesBySet, others, ownModules, null);

  const packages = [...new Map(declaredUnder())].flatMap(([id, { name, element, path }]): LockedPackage[] => {
    const field = (child: string) => expand(textAt(element, child) ?? textAt(managed.get(id)?.element, child));
    // A range of one version, `[1.2]`, pins it.
    const version = field("version")?.replace(/^\[([^,]+)\]$/, "$1");
    if (modules.has(`${name} ${version ?? ""}`)) return [];
    const unknown = doubtOnVersion(version);
    const origin = field("scope") === "system" ? notFromRegistry("a path") : undefined;
    const about = { id, name, path, line: element.line, direct: true, dev: field("scope") === "test" };
    return [{ ...about, version: unknown ? null : (version ?? null), doubt: origin ?? unknown }];
  });
  return { packages, doubts: [...(packages.length > 0 ? [ONLY_DIRECT] : []), ...doubtsOnProfiles(pom)] };
}

/** Returns a doubt that names the profiles with dependencies which are not active by default. */
function doubtsOnProfiles(pom: Pom): Doubt[] {
  const active = new Set(activeParts(pom));
  const skipped = elementsAt(pom.project, "profiles", "profile")
    .filter((profile) => !active.has(profile) && elementsAt(profile, "dependencies", "dependency").length > 0)
    .map((profile) => textAt(profile, "id") ?? "default");
  return skipped.length === 0
    ? []
    : [
        doubt(
          "incomplete_file",
          `the dependencies of its profiles were not read (${shorten(skipped.join(", "), 100)})`,
        ),
      ];
}

export const maven: LockFormat = {
  name: "Maven",
  purlType: "maven",
  path: POM_PATH,
  start: /<modelVersion>|<project [^>]*maven\.apache\.org/,
  related: (file) => parentPath(parsePom(file)),
  read,
  upgradeCommand: ({ name, to }) => ["mvn", "versions:use-dep-version", `-Dincludes=${name}`, `-DdepVersion=${to}`],
};
