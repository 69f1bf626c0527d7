// Reads Gemfile.lock.
import { groupBy } from "../../../domain/common/lists.js";
import type { TextFile } from "./file-set.js";
import { badLine, lacks, type LockFileContents, type LockFormat, notFromRegistry } from "./format.js";

interface Gem {
  name: string;
  version: string;
  line: number;
  /** The heading of its section: GEM, GIT or PATH. */
  source: string;
  remote: string;
  dependencies: string[];
}

const SOURCES = ["GEM", "GIT", "PATH", "PLUGIN SOURCE"];

function parse({ text }: TextFile): { gems: Gem[]; declared: string[] } {
  const gems: Gem[] = [];
  const declared: string[] = [];
  const sections = new Set<string>();
  let section = "";
  let remote = "";
  for (const [index, line] of text.split("\n").entries()) {
    const content = line.trim();
    if (content === "" || content.startsWith("#")) continue;
    const indent = line.length - line.trimStart().length;
    const [name = ""] = content.split(/[ !]/, 1);
    if (indent === 0) {
      section = content;
      sections.add(section);
    } else if (section === "DEPENDENCIES") {
      declared.push(name);
    } else if (!SOURCES.includes(section)) {
      continue;
    } else if (name.endsWith(":")) {
      if (name === "remote:") remote = content.slice(name.length).trim();
    } else if (indent > 4) {
      gems.at(-1)?.dependencies.push(name);
    } else {
      // A platform follows the version after a hyphen, as in `1.15.4-x86_64-linux`.
      const version = /^\S+ \(([^-)]+)[^)]*\)/.exec(content)?.[1];
      if (version === undefined) throw badLine(index + 1, line);
      gems.push({ name, version, line: index + 1, source: section, remote, dependencies: [] });
    }
  }
  if (!sections.has("DEPENDENCIES")) throw lacks("DEPENDENCIES section");
  return { gems, declared };
}

function read(file: TextFile): LockFileContents {
  const { gems, declared } = parse(file);
  const byName = groupBy(gems, ({ name }) => name);
  const idsOf = (name: string): string[] => (byName.get(name) ?? []).slice(0, 20).map(({ line }) => String(line));
  // The gem that a project builds is listed with its own folder, which is above that of an extra Gemfile.
  const isOwn = ({ source, remote }: Gem): boolean => source === "PATH" && /^[./]+$/.test(remote);
  const packages = gems
    .filter((gem) => !isOwn(gem))
    .map(({ name, version, line, source, dependencies }) => {
      const doubt = source === "GEM" ? undefined : notFromRegistry(source === "GIT" ? "git" : "a path");
      return { id: String(line), name, version, line, needs: dependencies.flatMap(idsOf), doubt };
    });
  const asked = [...declared, ...gems.filter(isOwn).flatMap(({ dependencies }) => dependencies)];
  return { packages, roots: asked.flatMap(idsOf).map((id) => ({ id })) };
}

export const bundler: LockFormat = {
  name: "Bundler",
  purlType: "gem",
  path: /(^|[/.])gemfile[^/]*\.lock$|(^|\/)gems\.locked$/,
  start: /^(GEM|GIT|PATH)\n {2}remote:/m,
  read,
  upgradeCommand: ({ name }) => ["bundle", "update", "--conservative", name],
};
