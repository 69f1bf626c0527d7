// Answers which projects one flaw affects. It judges anew only the packages that the flaw names, so the answer is as
// current as the server's data and does not wait for any workflow.
import { LRUCache } from "lru-cache";
import { groupBy, mapConcurrently, sortedSet, sum } from "../../domain/common/lists.js";
import { iso, MINUTE } from "../../domain/common/time.js";
import { distinctDoubts, doubt, type Doubt, preventsNoMatch } from "../../domain/coverage/doubt.js";
import { splitEcosystem, splitPackageKey } from "../../domain/matching/ecosystems/ecosystems.js";
import { idsOfFinding, type Triage } from "../../domain/matching/findings.js";
import { memoize } from "../../domain/matching/memoize.js";
import { stateOf } from "../../domain/projects/tracking.js";
import { triageMarker } from "../../domain/projects/triage.js";
import { doubtsHiding } from "../../domain/scan/exposure.js";
import { scannedComponent } from "../../domain/scan/report.js";
import { perGeneration } from "../../warehouse/generations/generation.js";
import { advisoryIndexAt } from "../history/advisory-index.js";
import { currentAdvisoryIndex } from "../packages/advisory-index.js";
import { doubtsOnEcosystems, packageCoverage } from "../packages/coverage.js";
import { judgeForFlaw } from "../scans/scan.js";
import { requireAdvisories } from "../status/coverage.js";
import { type Flaw, flawCalled } from "./flaws.js";
import { type Candidate, candidatesIn, PARALLEL_PROJECTS } from "./candidates.js";
import type { ProjectContext } from "./judge.js";
import type { Entry, Snapshot } from "./portfolio.js";
import { decodeInventory, entriesWith } from "./stored/inventory-file.js";
import { folderOf, readList } from "./stored/revisions.js";
import type { PackageAdvisory } from "../../domain/matching/package-advisory.js";

export const PROJECT_STATUSES = ["affected", "unknown", "not_affected"] as const;

export interface ExposedComponent {
  name: string | null;
  version: string | null;
  purl: string | null;
  projectVersion: string;
  finding: string;
  fixedIn: string | null;
  lowestClearVersion: string | null;
  state: Triage["state"];
}

export interface ProjectExposure {
  name: string;
  version: string;
  owner: string | null;
  status: (typeof PROJECT_STATUSES)[number];
  /** How many packages its uploads left out because only development needs them. */
  omitted?: number;
  /** The packages that have the flaw. One whose state is `not_affected` does not make the project affected. */
  components: ExposedComponent[];
  /** Why the status is `unknown`, or why there may be more. */
  doubts: Doubt[];
}

interface Exposures {
  summary: Record<ProjectExposure["status"], number>;
  projects: ProjectExposure[];
}

/** Describes the data that a flaw is judged by. Until an advisory ties it to a package, no project can be cleared of it. */
function describeData(context: ProjectContext, { ids, packages }: Flaw, at: string | undefined) {
  const { generation } = context;
  const names = sortedSet([...packages].map((key) => splitPackageKey(key).ecosystem));
  const ecosystems = names.map((name) => splitEcosystem(name).ecosystem);
  const past = at === undefined ? undefined : advisoryIndexAt(generation, at, ecosystems);
  const isAboutFlaw = ({ id, aliases, cves }: PackageAdvisory): boolean =>
    [id, ...aliases, ...cves].some((one) => ids.has(one.toUpperCase()));
  const index = past ?? currentAdvisoryIndex(generation);
  const packageData = [...packages].some((key) => index.advisoriesOf(key).some(isAboutFlaw));
  const coverage = packageCoverage(context, names);
  const { basis, doubts = doubtsOnEcosystems(generation, coverage) } = past?.describe() ?? {};
  return { packageData, basis, coverage: { ecosystems: coverage.ecosystems }, doubts };
}

/** Judges the projects for one flaw at one time, and remembers each verdict for as long as its project is unchanged. */
class FlawJudge {
  readonly data: ReturnType<typeof describeData>;
  private readonly flaw: Flaw;
  private readonly verdicts = new WeakMap<Entry, ProjectExposure | null>();
  private readonly answers = new WeakMap<Snapshot, Exposures>();
  private readonly noPackageData: Doubt;
  private readonly doubtsOnEcosystem: (name: string) => Doubt[];

  constructor(
    context: ProjectContext,
    id: string,
    private readonly at: string | undefined,
  ) {
    this.flaw = flawCalled(context.generation, id);
    this.data = describeData(context, this.flaw, at);
    this.noPackageData = doubt("unsupported", `no advisory ties ${id} to a package`);
    this.doubtsOnEcosystem = memoize((name: string) => {
      const onData = currentAdvisoryIndex(context.generation).doubtAbout(splitEcosystem(name).ecosystem);
      const onRecords = doubtsOnEcosystems(context.generation, packageCoverage(context, [name]));
      return [...(onData ? [onData] : []), ...onRecords].filter(preventsNoMatch);
    });
  }

  async judgeAll(context: ProjectContext, entries: Snapshot): Promise<Exposures> {
    const known = this.answers.get(entries);
    if (known) return known;
    const unjudged = entries.filter((entry) => !this.verdicts.has(entry));
    await mapConcurrently(unjudged, PARALLEL_PROJECTS, async (entry) => {
      this.verdicts.set(entry, await this.judge(context, entry));
    });
    const byStatus = groupBy(
      entries.flatMap((entry) => this.verdicts.get(entry) ?? []),
      ({ status }) => status,
    );
    const withStatus = (status: ProjectExposure["status"]): ProjectExposure[] => byStatus.get(status) ?? [];
    const summary = Object.fromEntries(PROJECT_STATUSES.map((status) => [status, withStatus(status).length]));
    const answer = { summary: summary as Exposures["summary"], projects: PROJECT_STATUSES.flatMap(withStatus) };
    this.answers.set(entries, answer);
    return answer;
  }

  /** Returns a project's exposure, or null if it had no upload yet. */
  private async judge(context: ProjectContext, entry: Entry): Promise<ProjectExposure | null> {
    const { name, owner } = entry.project;
    const candidates = await candidatesIn(context.bucket, entry, this.flaw.hashes, this.at);
    const [newest] = candidates;
    if (!newest) return null;
    const components: ExposedComponent[] = [];
    const doubts: Doubt[] = [];
    for (const candidate of candidates) {
      const found = candidate.mayHaveIt ? await this.judgeUpload(context, entry, candidate) : undefined;
      components.push(...(found?.components ?? []));
      if (!this.data.packageData && !found?.isNamedByCve) doubts.push(this.noPackageData);
      doubts.push(
        ...(found?.doubts ?? []),
        ...candidate.blindSpots.doubts,
        ...candidate.upload.ecosystems.flatMap(this.doubtsOnEcosystem),
      );
    }
    const unaffected = doubts.length > 0 ? "unknown" : "not_affected";
    const status = components.some(({ state }) => state !== "not_affected") ? "affected" : unaffected;
    const omitted = sum(candidates.map(({ upload }) => upload.omitted ?? 0)) || undefined;
    return { name, version: newest.upload.version, owner, status, omitted, components, doubts: distinctDoubts(doubts) };
  }

  private async judgeUpload(context: ProjectContext, { project }: Entry, { upload }: Candidate) {
    const { ids, hashes } = this.flaw;
    const bytes = await folderOf(context.bucket, project).read(upload.inventory);
    const named = entriesWith(bytes, hashes);
    // A VEX statement and a CPE's platform depend on the rest of the inventory.
    const needsWhole = upload.hasVex || named.some(({ cpes, purl }) => cpes && !purl?.startsWith("pkg:"));
    const whole = needsWhole ? decodeInventory(bytes) : { inventories: [{ components: named, subject: [] }], vex: [] };
    const wanted = new Set(named.map((component) => JSON.stringify([component.ref, component.purl, component.name])));
    const isNamed = (one: (typeof named)[number]): boolean => wanted.has(JSON.stringify([one.ref, one.purl, one.name]));
    const judged = judgeForFlaw(context, whole.inventories, isNamed, { vex: whole.vex, at: this.at, onlyCves: ids });

    const hasFlaw = judged.some(({ value }) =>
      value.some((finding) => idsOfFinding(finding).some((id) => ids.has(id))),
    );
    const log = hasFlaw ? await readList(context.bucket, project, "triage") : [];
    const mark = triageMarker(log, this.at ?? iso(context.now));
    const components: ExposedComponent[] = [];
    const doubts: Doubt[] = [];
    for (const one of judged) {
      const component = scannedComponent(one, false);
      const { name, version, purl } = component;
      const findings = mark(component).filter((finding) => idsOfFinding(finding).some((id) => ids.has(id)));
      for (const finding of findings) {
        const { id, fixedIn, lowestClearVersion } = finding;
        components.push({
          name,
          version,
          purl,
          projectVersion: upload.version,
          finding: id,
          fixedIn,
          lowestClearVersion,
          state: stateOf(finding),
        });
      }
      // What could hide any flaw is among the upload's blind spots already.
      const own = doubtsHiding(ids, one).filter(
        (hiding) => preventsNoMatch(hiding) && !["assumed_name", "unknown_product"].includes(hiding.kind),
      );
      if (findings.length === 0) doubts.push(...own.map(({ kind, reason }) => doubt(kind, `${name ?? ""}: ${reason}`)));
    }
    const distinct = [...new Map(components.map((one) => [JSON.stringify(one), one])).values()];
    const isNamedByCve = judged.some(
      ({ target, doubts: own }) => target.product && !own.some(({ kind }) => kind === "unknown_product"),
    );
    return { components: distinct, doubts, isNamedByCve };
  }
}

/** A decision may expire, and data may grow stale, so a judge is used for a short while only. */
const judges = perGeneration(() => new LRUCache<string, FlawJudge>({ max: 50, ttl: MINUTE }));

/** Returns each project's exposure to a flaw: the affected first, then those that could not be told, each by name. */
export async function exposureOf(context: ProjectContext, entries: Snapshot, id: string, at?: string) {
  requireAdvisories(context);
  const key = `${id} ${at ?? ""}`;
  const judge = judges(context.generation).get(key) ?? new FlawJudge(context, id, at);
  judges(context.generation).set(key, judge, { noUpdateTTL: true });
  return { ...judge.data, ...(await judge.judgeAll(context, entries)) };
}
