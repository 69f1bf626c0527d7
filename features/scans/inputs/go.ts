// Reads go.mod, which since Go 1.17 lists every module of a build.
import { doubt, type Doubt } from "../../../domain/coverage/doubt.js";
import type { FileSet, TextFile } from "./file-set.js";
import { badLine, lacks, type LockedPackage, type LockFileContents, type LockFormat } from "./format.js";
import { notFromRegistry } from "./format.js";

interface Directive {
  verb: string;
  words: string[];
  line: number;
  isIndirect: boolean;
}

function directivesOf({ text }: TextFile): Directive[] {
  const directives: Directive[] = [];
  let block: string | undefined;
  for (const [index, line] of text.split("\n").entries()) {
    const commentStart = line.indexOf("//");
    const code = commentStart < 0 ? line : line.slice(0, commentStart);
    const words = (code.match(/=>|[()]|[^\s()"`]+/g) ?? []) as string[];
    if (words.length === 0) continue;
    if (words[0] === ")" || words[1] === "(") {
      block = words[1] === "(" && words[2] !== ")" ? words[0] : undefined;
      continue;
    }
    const verb = block ?? words.shift() ?? "";
    const isIndirect = commentStart >= 0 && /^\/\/\s*indirect\b/.test(line.slice(commentStart));
    directives.push({ verb, words, line: index + 1, isIndirect });
  }
  if (block !== undefined) throw lacks(`end to its ${block} block`);
  return directives;
}

/** Returns the replacements, each under its module's path or, if it is for one version, under `path version`. */
function replacementsIn(directives: readonly Directive[]): Map<string, { target: string[]; line: number }> {
  const replacements = directives.filter(({ verb }) => verb === "replace");
  return new Map(
    replacements.map(({ words, line }) => {
      const arrow = words.indexOf("=>");
      if (arrow < 1 || arrow === words.length - 1) throw badLine(line, words.join(" "));
      return [words.slice(0, arrow).join(" "), { target: words.slice(arrow + 1), line }];
    }),
  );
}

/** Returns the standard library at the release that builds the module, or at the oldest one that may. */
function standardLibrary(directives: readonly Directive[]): LockedPackage[] {
  const toolchain = directives.find(({ verb, words }) => verb === "toolchain" && words[0] !== "default");
  const stating = toolchain ?? directives.find(({ verb }) => verb === "go");
  if (!stating) return [];
  const release = (stating.words[0] ?? "").replace(/^go/, "");
  const library = { id: "stdlib", name: "stdlib", line: stating.line, direct: true };
  if (toolchain || !/^\d+\.\d+$/.test(release)) return [{ ...library, version: release }];
  const reason = "go.mod names a language version and no release of Go; add a toolchain line";
  return [{ ...library, version: null, doubt: doubt("no_version", reason) }];
}

function doubtsOnLanguageVersion(directives: readonly Directive[]): Doubt[] {
  const minor = /^1\.(\d+)/.exec(directives.find(({ verb }) => verb === "go")?.words[0] ?? "")?.[1];
  if (Number(minor) >= 17) return [];
  return [doubt("incomplete_file", "before Go 1.17 it leaves out indirect dependencies; run: go mod tidy -go=1.17")];
}

const WORK_FILES = ["go.work", "../go.work", "../../go.work", "../../../go.work"];

/** Returns the replacements of the workspace that a module is used in. They win over the module's own. */
function workspaceReplacements(file: TextFile, others: FileSet): ReturnType<typeof replacementsIn> {
  const work = WORK_FILES.map((path) => others.beside(file, path)).find(Boolean);
  const directives = work ? directivesOf(work) : [];
  const isUsed = directives.some(
    ({ verb, words }) => work && verb === "use" && others.beside(work, `${words[0] ?? ""}/go.mod`) === file,
  );
  return replacementsIn(isUsed ? directives : []);
}

function read(file: TextFile, others: FileSet): LockFileContents {
  const directives = directivesOf(file);
  if (!directives.some(({ verb }) => verb === "module")) throw lacks("module line");
  const replacements = replacementsIn(directives);
  const ofWorkspace = workspaceReplacements(file, others);
  const required = directives.filter(({ verb }) => verb === "require");
  const modules = required.flatMap(({ words, line, isIndirect }): LockedPackage[] => {
    const [name, version] = words;
    if (name === undefined || version === undefined) throw badLine(line, words.join(" "));
    const locked = { id: `${name} ${version}`, name, version, line, direct: !isIndirect };
    const inWorkspace = ofWorkspace.get(locked.id) ?? ofWorkspace.get(name);
    const replacement = inWorkspace ?? replacements.get(locked.id) ?? replacements.get(name);
    if (!replacement) return [locked];
    const [target = "", targetVersion] = replacement.target;
    if (targetVersion !== undefined)
      return [
        {
          ...locked,
          name: target,
          version: targetVersion,
          declaredAs: name,
          line: inWorkspace ? line : replacement.line,
        },
      ];
    return !inWorkspace && isOwnModule(file, target, others) ? [] : [{ ...locked, doubt: notFromRegistry("a path") }];
  });
  return { packages: [...modules, ...standardLibrary(directives)], doubts: doubtsOnLanguageVersion(directives) };
}

const modulePathOf = ({ text }: TextFile): string => /^module\s+"?([^\s"]+)/m.exec(text)?.[1] ?? "";

/** Tells whether a folder holds a module of the same repository, and not a copy of someone else's. */
function isOwnModule(file: TextFile, folder: string, others: FileSet): boolean {
  const other = others.beside(file, `${folder}/go.mod`);
  const repositoryOf = (module: TextFile): string => modulePathOf(module).split("/", 3).join("/");
  if (!other) return false;
  return repositoryOf(other) === repositoryOf(file) || modulePathOf(other).startsWith(`${modulePathOf(file)}/`);
}

function foldersReplacedIn(file: TextFile): string[] {
  const targets = [...replacementsIn(directivesOf(file)).values()].map(({ target }) => target);
  return targets.flatMap(([folder = "", version]) => (version === undefined ? [`${folder}/go.mod`] : []));
}

export const goModules: LockFormat = {
  name: "Go modules",
  purlType: "golang",
  path: /(^|\/)go\.mod$/,
  start: /^module \S+$/m,
  related: (file) => [...WORK_FILES, ...foldersReplacedIn(file)],
  read,
  upgradeCommand: ({ name, to, declaredAs }) => {
    const number = to.replace(/^(v|go)/, "");
    if (declaredAs !== undefined) return ["go", "mod", "edit", `-replace=${declaredAs}=${name}@v${number}`];
    return ["go", "get", name === "stdlib" ? `toolchain@go${number}` : `${name}@v${number}`];
  },
};
