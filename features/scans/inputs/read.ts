// Reads the files of a scan into inventories, and accounts for each file: read, partly read, or not read and why.
import { posix } from "node:path";
import { BadInput } from "../../../domain/common/errors.js";
import { compareText, sum } from "../../../domain/common/lists.js";
import { shorten } from "../../../domain/common/text.js";
import { countSteps, TooMuchWork } from "../../../domain/common/work.js";
import { doubt, type Doubt } from "../../../domain/coverage/doubt.js";
import { embeddedVex } from "../../../domain/policy/vex/read.js";
import type { VexStatement } from "../../../domain/policy/vex/statement.js";
import { checkCount, type Inventory } from "../../../domain/sbom/component.js";
import { refuseBinary } from "../../../domain/sbom/document.js";
import { checkSubject, hasNamedSubject, readSbom, withSubject } from "../../../domain/sbom/read.js";
import type { FilesScan, ScannedFile } from "../../../domain/scan/result.js";
import { withSubjectListed } from "../../../domain/scan/targets.js";
import { FileSet, type InputFile, projectFolder } from "./file-set.js";
import type { LockFileContents, LockFormat } from "./format.js";
import { type InputKind, kindOf } from "./kinds.js";
import { LockInventory } from "./lock-inventory.js";
import { type Manifest, nameFinder, namesOfWorkspaces } from "./manifests.js";
import { readNixClosure } from "./nix/closure.js";
import { readFlakeLock } from "./nix/flake.js";
import { parseSbomDocument, unpacked } from "./sbom/document.js";

export interface InputOptions {
  maxComponents: number;
  /** The limit on what all the gzip files together unpack to. */
  maxBytes: number;
  /** The purl of what is scanned, for an input that names none. */
  subject: string | null;
  now: number;
}

export interface Inputs extends Pick<FilesScan, "format" | "specVersion" | "files" | "doubts"> {
  inventories: Inventory[];
  /** The statements that the SBOMs carry themselves. */
  vex: VexStatement[];
  /** Whether an SBOM names its own subject, so that the option is not used for it. */
  ignoresSubject: boolean;
}

interface ReadLock extends Pick<LockFileContents, "locksMember"> {
  path: string;
  format: string;
  /** Tells whether it mentions a package's name. It is left out for a file that could not be read. */
  mentions?: (name: string) => boolean;
}

/** Parsing this many bytes takes about as long as one comparison of a scan. */
const BYTES_PER_STEP = 20;
const CONFLICT_MARKER = /^(<{7}|>{7})( |$)/m;

function refuseConflicts(text: string): void {
  const found = CONFLICT_MARKER.exec(text);
  if (!found) return;
  const line = text.slice(0, found.index).split("\n").length;
  throw new BadInput("malformed", `It has a merge-conflict marker on line ${line}.`);
}

function accounted(path: string, format: string | null, components: number, doubts: Doubt[] = []): ScannedFile {
  const worst = doubts.find(({ kind }) => kind === "unreadable_file") ?? doubts[0];
  if (!worst) return { path, format, status: "read", components };
  const reason = doubts.map((one) => one.reason).join("; ");
  return { path, format, status: "partly_read", components, reason, reasonKind: worst.kind };
}

function notRead(path: string, format: string | null, { kind, reason }: Doubt): ScannedFile {
  return { path, format, status: "not_read", components: 0, reason, reasonKind: kind };
}

/** Turns an error's sentence into a doubt's clause. */
const asClause = (sentence: string): string =>
  sentence.replace(/^[A-Z](?=[a-z])/, (c) => c.toLowerCase()).replace(/\.$/, "");

class InputReader {
  readonly files = new Map<string, ScannedFile>();
  readonly inventories: Inventory[] = [];
  readonly vex: VexStatement[] = [];
  readonly locks: LockInventory;
  specVersion: string | null = null;
  ignoresSubject = false;
  private readonly locksByFolder = new Map<string, ReadLock[]>();
  private bytesLeft: number;
  private workspaces: Set<string> | undefined;

  constructor(
    private readonly set: FileSet,
    private readonly options: InputOptions,
  ) {
    this.locks = new LockInventory(options.maxComponents);
    this.bytesLeft = options.maxBytes;
  }

  /** Reads one file. If it is broken, that is noted, unless it is the only one: then its error is the scan's. */
  read(file: InputFile, found: InputKind, isOnlyFile: boolean): void {
    const format = found.kind === "lock" ? found.format.name : null;
    try {
      if (file.problem !== undefined) throw new BadInput("malformed", file.problem);
      countSteps(Math.ceil(file.bytes.length / BYTES_PER_STEP));
      const result = this.readByKind(file, found);
      if (result) this.files.set(file.path, result);
    } catch (error) {
      if (!(error instanceof BadInput)) throw error;
      if (error instanceof TooMuchWork) throw new TooMuchWork(`${file.path}: ${error.message}`);
      if (isOnlyFile) throw new BadInput(error.kind, `${file.path}: ${error.message}`);
      this.files.set(file.path, notRead(file.path, format, doubt("unreadable_file", asClause(error.message))));
    }
  }

  private readByKind(file: InputFile, found: InputKind): ScannedFile | null {
    switch (found.kind) {
      case "lock":
        refuseBinary(this.set.textOf(file).text);
        return this.readLock(file, found.format);
      case "manifest":
        return this.readManifest(file, found.manifest);
      case "sbom":
        return this.readSbom(file);
      case "nix_closure":
        return this.addInventory(
          file,
          "Nix closure",
          readNixClosure(this.set.textOf(file).text, this.options.maxComponents),
        );
      case "flake": {
        const { text } = this.set.textOf(file);
        refuseConflicts(text);
        const { pins, doubt: onlyPins } = readFlakeLock(text, this.options.now);
        return { ...accounted(file.path, "Nix flake", 0, [onlyPins]), pins };
      }
      case "unsupported":
        return notRead(file.path, null, doubt("unsupported", found.reason));
      case "other":
        return null;
    }
  }

  private readLock(input: InputFile, format: LockFormat): ScannedFile {
    const file = this.set.textOf(input);
    const { path } = file;
    // A broken lock file is reported itself, so its manifest is not also said to lack one.
    const lock: ReadLock = { path, format: format.name };
    this.locksByFolder.set(projectFolder(path), [...(this.locksByFolder.get(projectFolder(path)) ?? []), lock]);
    refuseConflicts(file.text);
    const contents = format.read(file, this.set);
    lock.locksMember = contents.locksMember;
    lock.mentions = nameFinder(file.text);
    for (const included of contents.included ?? [])
      if (!this.files.has(included))
        this.files.set(included, { ...accounted(included, format.name, 0), readWith: path });
    return accounted(path, format.name, this.locks.add(path, format, contents), contents.doubts);
  }

  /** Returns the lock file of a manifest: one in its folder, or one above that has it for a workspace member. */
  private lockOf(file: InputFile, { lockedBy }: Manifest): ReadLock | undefined {
    const own = posix.dirname(file.path);
    for (let folder = own; ; folder = posix.dirname(folder)) {
      const locks = (this.locksByFolder.get(folder) ?? []).filter(({ format }) => lockedBy.includes(format));
      const member = folder === "." ? own : own.slice(folder.length).replace(/^\//, "");
      const lock = folder === own ? locks[0] : locks.find((one) => one.locksMember?.(member, this.set.textOf(file)));
      if (lock || folder === posix.dirname(folder)) return lock;
    }
  }

  /** Returns a doubt if a manifest asks for a package that its lock file does not know. */
  private doubtsOnLock(file: InputFile, { howToLock, namesIn }: Manifest, { mentions }: ReadLock): Doubt[] {
    const names = namesIn && this.set.parseBeside(file, posix.basename(file.path), namesIn);
    // Yarn classic does not list the workspaces that others depend on.
    const missing = (names ?? []).filter(
      (name) => mentions?.(name) === false && !(this.workspaces ??= namesOfWorkspaces(this.set)).has(name),
    );
    if (missing.length === 0) return [];
    return [
      doubt(
        "incomplete_file",
        `its lock file lacks ${shorten(missing.join(", "), 100)}; update it, as with: ${howToLock}`,
      ),
    ];
  }

  private readManifest(file: InputFile, manifest: Manifest): ScannedFile {
    const { path } = file;
    try {
      const lock = this.lockOf(file, manifest);
      if (lock)
        return { ...accounted(path, "manifest", 0, this.doubtsOnLock(file, manifest, lock)), readWith: lock.path };
      if (!manifest.hasDependencies(this.set.textOf(file).text)) return accounted(path, "manifest", 0);
    } catch (error) {
      // A template or a test's fixture often does not parse. It has no lock file either way.
      if (!(error instanceof BadInput)) throw error;
    }
    const reason = `it has no lock file, so the versions are not known; run: ${manifest.howToLock}`;
    return notRead(path, "manifest", doubt("no_lock_file", reason));
  }

  private readSbom(file: InputFile): ScannedFile {
    const { maxComponents, subject } = this.options;
    const bytes = unpacked(file.bytes, this.bytesLeft);
    if (bytes !== file.bytes) this.bytesLeft -= bytes.length;
    const document = parseSbomDocument(bytes, 0);
    const sbom = readSbom(document, maxComponents);
    for (const statement of embeddedVex(document)) this.vex.push(statement);
    this.specVersion = sbom.specVersion;
    this.ignoresSubject ||= subject !== null && hasNamedSubject(sbom);
    return this.addInventory(file, sbom.format, withSubjectListed(withSubject(sbom, subject)));
  }

  private addInventory({ path }: InputFile, format: string, inventory: Inventory): ScannedFile {
    const packages = inventory.components.filter(({ notPackage }) => !notPackage);
    // A component keeps the places that its generator found it in, after the file that lists it.
    for (const component of packages) component.locations = [{ path }, ...(component.locations ?? [])];
    this.inventories.push(inventory);
    // Where it is the only file, the gate says so. Among others it must not pass unnoticed.
    const isEmptyAmongOthers = packages.length === 0 && this.set.files.filter(({ isContext }) => !isContext).length > 1;
    return accounted(
      path,
      format,
      packages.length,
      isEmptyAmongOthers ? [doubt("incomplete_file", "it lists no packages")] : [],
    );
  }
}

export function readInputs(given: readonly InputFile[], options: InputOptions): Inputs {
  if (options.subject !== null) checkSubject(options.subject);
  const set = new FileSet(given);
  const reader = new InputReader(set, options);
  const scanned = given.filter(({ isContext }) => !isContext);
  const found = scanned.map((file) => ({ file, kind: kindOf(file, () => set.textOf(file)) }));
  // The manifests come last, since each asks whether a lock file covers it.
  found.sort((a, b) => Number(a.kind.kind === "manifest") - Number(b.kind.kind === "manifest"));
  for (const { file, kind } of found) reader.read(file, kind, scanned.length === 1 && file.isNamed === true);

  const inventories = [...reader.inventories, reader.locks.build(options.subject)];
  checkCount(sum(inventories.map(({ components }) => components.length)), options.maxComponents);
  const files = [...reader.files.values()].sort((a, b) => compareText(a.path, b.path));
  const doubts = files.flatMap(({ path, reason, reasonKind }) =>
    reasonKind === undefined ? [] : [doubt(reasonKind, `${path}: ${reason ?? ""}`)],
  );
  const [only, ...others] = files.filter(({ format, readWith }) => format !== "manifest" && readWith === undefined);
  const isOneFile = only !== undefined && others.length === 0;
  const { vex, ignoresSubject } = reader;
  const about = {
    format: (isOneFile ? only.format : null) ?? "files",
    specVersion: isOneFile ? reader.specVersion : null,
  };
  return { ...about, files, doubts, inventories, vex, ignoresSubject };
}
