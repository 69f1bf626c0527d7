// Reads pip's requirements files, with the files that they include.
import { counted } from "../../../../domain/common/text.js";
import { doubt, type Doubt } from "../../../../domain/coverage/doubt.js";
import type { FileSet, TextFile } from "../file-set.js";
import { badLine, type LockedPackage, type LockFileContents, type LockFormat, notFromRegistry } from "../format.js";
import { normalName } from "./names.js";

interface Statement {
  text: string;
  line: number;
  /** What pip-compile and uv say asks for it, in `# via` comments. */
  via: string[];
}

const INCLUDE = /^(-r|--requirement|-c|--constraint)[\s=]*(\S.*)$/;
const EDITABLE = /^(-e|--editable)[\s=]*/;
const REQUIREMENT = /^([a-z\d][\w.-]*)\s*(?:\[[^\]]*\]\s*)?([(<>=!~@].*)?$/i;
const ARCHIVE = /\.(whl|zip|tgz|tar\.\w+)$/i;
const UNPINNED = doubt("no_version", "it is not pinned to one version");

/** Returns a file's statements, with continued lines joined and comments taken off. */
function statementsOf({ text }: TextFile): Statement[] {
  const statements: Statement[] = [];
  let isContinued = false;
  let isInVia = false;
  text.split("\n").forEach((line, index) => {
    const commentStart = line.search(/(^|\s)#/);
    const code = (commentStart < 0 ? line : line.slice(0, commentStart)).trim();
    const comment = commentStart < 0 ? "" : line.slice(commentStart).trim();
    const last = statements.at(-1);
    const piece = code.replace(/\\$/, "");
    if (isContinued && last) last.text += ` ${piece}`;
    else if (code !== "") statements.push({ text: piece, line: index + 1, via: [] });
    isContinued = code.endsWith("\\");
    isInVia = /^# via\b/.test(comment) || (isInVia && comment.startsWith("#   "));
    const parents = isInVia ? comment.replace(/^#( via)?/, "").split(",") : [];
    for (const parent of parents) if (parent.trim() !== "") statements.at(-1)?.via.push(parent.trim());
  });
  return statements.map((statement) => ({ ...statement, text: statement.text.trim() }));
}

function doubtOnAddress(address: string): Doubt {
  if (/^(git|hg|svn|bzr)[+:@]/.test(address)) return notFromRegistry("git");
  return notFromRegistry(/^https?:/.test(address) ? "a URL" : "a path");
}

type Requirement = Pick<LockedPackage, "name" | "version" | "doubt">;

/** Reads one requirement, or returns null if the text is none. */
function requirementOf(text: string): Requirement | null {
  const [target = ""] = text.replace(EDITABLE, "").split(/;|\s--/, 1);
  const written = target.trim();
  const [, name, specifiers = ""] = REQUIREMENT.exec(written) ?? [];
  if (name !== undefined && specifiers.startsWith("@"))
    return { name, version: null, doubt: doubtOnAddress(specifiers.slice(1).trim()) };
  if (name === undefined || EDITABLE.test(text) || ARCHIVE.test(written)) {
    if (!/^\.|[/\\]/.test(written) && name === undefined) return null;
    // An address may have a password in it, which must not reach a report.
    const label = /[#&]egg=([\w.-]+)/.exec(written)?.[1] ?? written.replace(/\/\/[^/]*@/, "//").split(/[?[]/)[0];
    return { name: label ?? written, version: null, doubt: doubtOnAddress(written) };
  }
  const clauses = specifiers.replace(/[\s()]/g, "").split(",");
  const pinned = clauses.map((clause) => /^===?([^*]+)$/.exec(clause)?.[1]).find(Boolean);
  return pinned === undefined ? { name, version: null, doubt: UNPINNED } : { name, version: pinned };
}

function includeIn({ text }: Statement): { path: string; isConstraint: boolean } | undefined {
  const [, option = "", path] = INCLUDE.exec(text) ?? [];
  return path === undefined ? undefined : { path: path.replace(/^["']|["']$/g, ""), isConstraint: /^-+c/.test(option) };
}

/** Collects the requirements of a file and of all that it includes. */
class Collector {
  readonly listed: (Requirement & Statement & { path: string })[] = [];
  /** The versions that constraints files pin, by name. */
  readonly pins = new Map<string, Set<string>>();
  readonly doubts: Doubt[] = [];
  readonly unreadable: (Statement & { path: string })[] = [];
  readonly files = new Map<string, { file: TextFile; isConstraint: boolean }>();

  constructor(
    top: TextFile,
    private readonly others: FileSet,
  ) {
    this.files.set(top.path, { file: top, isConstraint: false });
    // The loop also visits the files that it adds.
    for (const { file, isConstraint } of this.files.values())
      for (const statement of statementsOf(file)) this.add(statement, file, isConstraint);
  }

  private add(statement: Statement, file: TextFile, isConstraint: boolean): void {
    const include = includeIn(statement);
    if (include) {
      const included = this.others.beside(file, include.path);
      if (!included && !include.isConstraint)
        this.doubts.push(doubt("incomplete_file", `the file that it includes on line ${statement.line} was not found`));
      if (!included) return;
      // A file that was met as a constraint is read again once something requires it.
      if (!include.isConstraint && this.files.get(included.path)?.isConstraint) this.files.delete(included.path);
      if (!this.files.has(included.path))
        this.files.set(included.path, { file: included, isConstraint: include.isConstraint });
      return;
    }
    const isOption = statement.text.startsWith("-") && !EDITABLE.test(statement.text);
    if (isOption) return;
    const requirement = requirementOf(statement.text);
    if (!requirement) {
      this.unreadable.push({ ...statement, path: file.path });
    } else if (!isConstraint) {
      this.listed.push({ ...requirement, ...statement, path: file.path });
    } else if (requirement.version !== null) {
      const name = normalName(requirement.name);
      this.pins.set(name, (this.pins.get(name) ?? new Set<string>()).add(requirement.version));
    }
  }
}

function read(file: TextFile, others: FileSet): LockFileContents {
  const { listed, pins, doubts, unreadable, files } = new Collector(file, others);
  const [bad] = unreadable;
  if (bad && listed.every(({ version }) => version === null)) throw badLine(bad.line, bad.text);
  if (bad) {
    const lines = `${counted(unreadable.length, "line")} could not be read, first line ${bad.line} of ${bad.path}`;
    doubts.push(doubt("unreadable_file", lines));
  }
  const packages = listed.flatMap(({ name, version, doubt: own, line, path, via }): LockedPackage[] => {
    // A comment names an input file as `-r FILE` or `PROJECT (FILE)`, and a package by its bare name.
    const direct = via.length > 0 ? via.some((parent) => /^-r |\(/.test(parent)) : undefined;
    const locked = { id: `${path}:${line}`, name, line, path, direct };
    const pinned = own === UNPINNED ? pins.get(normalName(name)) : undefined;
    if (!pinned) return [{ ...locked, version, doubt: own }];
    return [...pinned].map((one) => ({ ...locked, id: `${locked.id} ${one}`, version: one }));
  });
  const byName = new Map(packages.map((one) => [normalName(one.name), one]));
  for (const { via, path, line } of listed) {
    for (const parent of via.flatMap((name) => byName.get(normalName(name)) ?? []))
      (parent.needs ??= []).push(`${path}:${line}`);
  }
  const onlyPinned = [...pins.keys()].filter((name) => !byName.has(name));
  // A file that pip-compile wrote lists every package, whatever else its constraints pin.
  if (onlyPinned.length > 0 && listed.every(({ via }) => via.length === 0)) {
    const reason = `its constraints pin ${counted(onlyPinned.length, "more package")}, which may be indirect dependencies; scan the output of: pip freeze`;
    doubts.push(doubt("incomplete_file", reason));
  }
  const included = [...files.keys()].filter((path) => path !== file.path);
  return { packages, doubts, included };
}

export const requirements: LockFormat = {
  name: "pip requirements",
  purlType: "pypi",
  path: /(^|[/_.-])requirements[^/]*\.(txt|lock|pip)$|(^|\/)requirements\/([^/]+\/)?[^/]+\.txt$/,
  start: /^[a-z\d][\w.-]*(\[[\w, -]*\])? ?[=>~]= ?\d/im,
  related: (file) => statementsOf(file).flatMap((statement) => includeIn(statement)?.path ?? []),
  read,
  upgradeCommand: ({ name, to }) => ["pip", "install", `${name}==${to}`],
};
