// Plans the upgrades of several packages. A release train is a set of packages that are released together under one
// version number, such as Jetty's modules. They work together only within one line, so a plan moves them together.
import { groupBy, sum } from "../../common/lists.js";
import { versionsFrom } from "./fixes.js";
import { majorOf, type Option, type Upgrade, type Upgrades } from "./upgrade.js";
import { countSteps } from "../../common/work.js";

/** Groups that hold many unrelated projects, whose version numbers agree only by chance. */
const UMBRELLAS =
  /^(org\.apache\.commons|org\.webjars.*|org\.jenkins-ci\.plugins|io\.jenkins\.plugins|org\.codehaus\.plexus|@types)$/;

/** RubyGems has no namespaces. These gems require each other at exactly their own version. */
const RAILS = /^(rails|railties|action(pack|view|mailer|mailbox|cable|text)|active(support|record|model|job|storage))$/;

/** Returns what the members of a train share: a Maven group, an npm scope, a Composer vendor or a NuGet prefix. */
function publisherOf({ selection: { ecosystem, name } }: Upgrades): string | undefined {
  if (ecosystem.name === "Maven") {
    const steps = name.replace(/:.*/, "").split(".");
    // Under GitHub's domain, the third step is only the account.
    return steps.slice(0, /^(com|io)\.github\./.test(name) ? 4 : 3).join(".");
  }
  if (ecosystem.name === "RubyGems") return RAILS.test(name) ? "rails" : undefined;
  if (ecosystem.name === "NuGet") return name.toLowerCase().split(".", 2).join(".");
  return ["npm", "Packagist"].includes(ecosystem.name) ? /^[^/]+(?=\/)/.exec(name)?.[0] : undefined;
}

/**
 * Returns a key that is equal for a publisher's packages whose first two version numbers agree. Returns null for a
 * package that is on no train.
 */
function trainOf(member: Upgrades): string | null {
  const publisher = publisherOf(member);
  const series = /^v?\d+\.\d+/.exec(member.version)?.[0];
  if (publisher === undefined || series === undefined || UMBRELLAS.test(publisher)) return null;
  return `${member.selection.ecosystem.name} ${publisher} ${series}`;
}

/** Splits packages into release trains. A package that is on none is a train of its own. */
function trainsAmong(packages: readonly Upgrades[]): Upgrades[][] {
  const releaseOf = (member: Upgrades): string => `${trainOf(member) ?? ""} ${member.version}`;
  const affectedReleases = new Set(packages.filter(({ findings }) => findings.length > 0).map(releaseOf));
  // Outside Maven a publisher's packages are seldom all released together. One without findings joins only at the very
  // version of one with findings, and not at a first version, which any two share.
  const joins = (member: Upgrades): boolean =>
    member.selection.ecosystem.name === "Maven" ||
    member.findings.length > 0 ||
    (affectedReleases.has(releaseOf(member)) && !/^v?(0\.|1\.0\.)/.test(member.version));
  return [...groupBy(packages, (member) => (joins(member) ? trainOf(member) : null) ?? member).values()];
}

/** Returns the line of a version: its first two numbers in Maven and RubyGems, and its major version elsewhere. */
function lineOf({ selection }: Upgrades, version: string): string {
  const line = ["Maven", "RubyGems"].includes(selection.ecosystem.name) ? /\d+(\.\d+)?/ : /\d+/;
  return line.exec(version)?.[0] ?? version;
}

/** Returns the versions that some options upgrade to, lowest first. */
function sortedTargets({ selection, version }: Upgrades, options: Option[]): string[] {
  const targets = options.flatMap(({ target }) => target ?? []);
  return versionsFrom(selection, targets, version);
}

/**
 * Returns a member's best option on a line, or null if it cannot move there. On a line other than its own, it goes
 * where the others go, unless a fix of its own clears more.
 */
function optionOnLine(member: Upgrades, line: string, trainFixes: readonly string[]): Option | null {
  const isOnLine = (version: string): boolean => lineOf(member, version) === line;
  const own = member.bestAmong(member.statedFixes().filter(isOnLine));
  if (isOnLine(member.version)) {
    return own && member.wantedLeftBy(own) < member.wantedLeftBy(member.staying) ? own : member.staying;
  }
  // A new major version often drops or renames members. Where a member's records name no fix there, it may not exist.
  const isKnownThere = member.statedFixes().some((fix) => majorOf(fix) === majorOf(line));
  if (majorOf(line) !== majorOf(member.version) && member.findings.length > 0 && !isKnownThere) return null;
  const ofTrain = member.bestAmong(
    trainFixes.filter(isOnLine).map((fix) => fix.replace(/^(\d+\.\d+\.\d+)\.\d+$/, "$1")),
  );
  return own && (!ofTrain || own.left.length < ofTrain.left.length) ? own : ofTrain;
}

/**
 * Returns the members' options on the lowest line that leaves the fewest wanted findings, among the lines that all of
 * them can move to. `alone` has the option that each would choose by itself.
 */
function optionsOnOneLine(members: [Upgrades, ...Upgrades[]], alone: Option[]): Option[] {
  const [first] = members;
  const linesAlone = new Set(members.map((member, at) => lineOf(member, alone[at]?.target ?? member.version)));
  if (linesAlone.size === 1) return alone;

  const stated = members.flatMap((member) => member.statedFixes());
  const fixes = versionsFrom(first.selection, stated, first.version);
  // The highest version that a member needs is tried first, so that the others meet it there.
  const needed = sortedTargets(first, alone).reverse();
  const wantedLeft = (options: Option[]): number =>
    sum(members.map((member, at) => member.wantedLeftBy(options[at] ?? member.staying)));
  let best = members.map(({ staying }) => staying);
  for (const line of new Set([first.version, ...fixes].map((version) => lineOf(first, version)))) {
    const options = members.map((member) => optionOnLine(member, line, [...needed, ...fixes]));
    const possible = options.filter((option) => option !== null);
    if (possible.length === members.length && wantedLeft(possible) < wantedLeft(best)) best = possible;
  }
  return best;
}

/**
 * Moves all members to the highest of their targets, if all can go there. This is for a train whose members require
 * each other at exactly their own version.
 */
function optionsAtOneVersion(members: [Upgrades, ...Upgrades[]], options: Option[]): Option[] {
  const [first] = members;
  const highest = sortedTargets(first, options).at(-1);
  if (highest === undefined) return options;
  const aligned = members.flatMap((member) => member.optionAt(highest) ?? []);
  return aligned.length === members.length ? aligned : options;
}

/** Plans each package's upgrade: the lowest version that clears the most, with each release train on one line. */
export function planUpgrades(packages: readonly Upgrades[]): Map<Upgrades, Upgrade> {
  const plan = new Map<Upgrades, Upgrade>();
  for (const [first, ...others] of trainsAmong(packages)) {
    if (!first) continue;
    const members: [Upgrades, ...Upgrades[]] = [first, ...others];
    const alone = members.map((member) => member.best());
    const onOneLine = optionsOnOneLine(members, alone);
    const together = publisherOf(first) === "rails" ? optionsAtOneVersion(members, onOneLine) : onOneLine;
    const leaders = [...new Set(members.filter((_, at) => alone[at]?.target).map(({ selection }) => selection.name))];
    for (const [at, member] of members.entries()) {
      const own = alone[at] ?? member.staying;
      const chosen = together[at] ?? own;
      const movesWith =
        chosen.target === own.target ? undefined : leaders.filter((name) => name !== member.selection.name);
      countSteps(movesWith?.length ?? 0);
      plan.set(member, { ...member.describe(chosen, own), movesWith });
    }
  }
  return plan;
}
