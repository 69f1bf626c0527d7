// Tells a dossier in plain sentences, each with the fields that it rests on.
import { percent, shorten } from "../../../domain/common/text.js";
import { describeAvailability } from "../status.js";
import { type AdvisedPackage, clearVersionsText } from "./advice.js";
import type { Dossier } from "./index.js";

type Canonical = Dossier["canonical"];

/** A sentence, and then the fields that it rests on. A sentence that does not apply is null or false. */
type Draft = [sentence: string | false | null, ...fields: string[]];

/** How many items of a list a sentence names. */
const MAX_NAMED = 3;

const ATTACK_VECTORS: Record<string, string> = {
  N: "over the network",
  A: "from a neighbouring network",
  L: "with local access",
  P: "with physical access",
};

function listBriefly(items: string[]): string {
  const others = items.length - MAX_NAMED;
  return items.slice(0, MAX_NAMED).join("; ") + (others > 0 ? `; and ${others} more` : "");
}

function severitySentence({ id, severity, cvssScore, cvssSource }: Canonical): string {
  if (severity === "unknown") return `${id} has no known severity.`;
  const score = cvssScore === null ? "" : `, with a CVSS score of ${cvssScore} from ${cvssSource ?? ""}`;
  return `${id} is rated ${severity}${score}.`;
}

function interactionClause(userInteraction: string | undefined): string {
  if (userInteraction === undefined) return "";
  return userInteraction === "N" ? ", and with no help from a user" : ", if a user plays along";
}

/** Says what an attack needs, by the metrics of a CVSS vector. Returns null if it has no attack vector. */
function attackSentence(vector: string | null): string | null {
  const metric = (name: string): string | undefined =>
    new RegExp(`(?:^|/)${name}:(\\w)`, "i").exec(vector ?? "")?.[1]?.toUpperCase();
  const attackVector = ATTACK_VECTORS[metric("AV") ?? ""];
  if (attackVector === undefined) return null;
  // CVSS 2 has authentication (Au) in place of privileges required (PR).
  const privileges = metric("PR") ?? metric("Au");
  if (privileges === undefined) return `It can be attacked ${attackVector}.`;
  const account = privileges === "N" ? "without an account" : "with an account";
  return `It can be attacked ${attackVector}, ${account}${interactionClause(metric("UI"))}.`;
}

function exploitationSentence({ exploitMaturity, kev }: Canonical): string {
  switch (exploitMaturity.level) {
    case "active":
      return kev
        ? `It is exploited in the wild: CISA listed it on ${kev.dateAdded}.`
        : "CISA reports that it is exploited in the wild.";
    case "poc":
      return "Exploit code or a detection template is public.";
    case "unreported":
      return "No source that was read reports an exploit.";
    case "unknown":
      return `Whether it is exploited could not be told, for lack of ${exploitMaturity.sourcesUnreached.join(", ")}.`;
  }
}

function draftExploitation(canonical: Canonical): Draft[] {
  const { kev, epss } = canonical;
  return [
    [exploitationSentence(canonical), "canonical.exploitMaturity"],
    [kev?.knownRansomwareCampaignUse === "Known" && "Ransomware campaigns use it.", "canonical.kev"],
    [
      epss && `On ${epss.date}, EPSS put the chance of exploitation within 30 days at ${percent(epss.epss)}.`,
      "canonical.epss",
    ],
  ];
}

/** Names the fixed versions of some packages, and the versions to prefer where a fix has flaws of its own. */
function draftFixes(packages: AdvisedPackage[]): Draft[] {
  const fixes = packages.map(({ ecosystem, name, fixedVersions }) => {
    const versions = fixedVersions.slice(0, MAX_NAMED).join(", ");
    return ecosystem === null ? `${name} ${versions}` : `${name} ${versions} (${ecosystem})`;
  });
  const upgrades = packages.flatMap((affected) => {
    const clear = affected.downstream ? null : clearVersionsText(affected);
    return clear === null ? [] : [`${affected.name} ${clear}`];
  });
  return [
    [`Fixed versions: ${listBriefly(fixes)}.`, "canonical.affectedPackages"],
    [
      upgrades.length > 0 &&
        `Some of those fixes have flaws of their own. Clear of everything known: ${listBriefly(upgrades)}.`,
      "canonical.affectedPackages",
    ],
  ];
}

/** Says what is known of a remedy when no package has a fixed version. */
function draftWithoutFix({ solution, evidenceStatus }: Canonical): Draft {
  if (solution !== undefined) return [`The record advises: ${shorten(solution, 300)}`, "canonical.solution"];
  const isUnknown = evidenceStatus.fixedVersion.status === "unknown";
  const sentence = isUnknown ? "Whether a fix exists could not be told." : "No source states a fixed version.";
  return [sentence, "canonical.evidenceStatus"];
}

export function assessDossier({ canonical, agentHints, assessmentId, pkgset, coverage }: Dossier) {
  const { id, availability, affectedPackages, evidenceStatus } = canonical;
  const isValid = availability === "published" || availability === "partial";
  const packageNames = [...new Set(affectedPackages.map(({ name }) => name))];
  const fixed = affectedPackages.filter(({ fixedVersions }) => fixedVersions.length > 0);
  const hasOpenIssue = pkgset.trackerIssues?.some(({ state }) => state === "open") ?? false;
  const drafted: Draft[] = [
    [describeAvailability(availability, false)?.note ?? null, "canonical.availability"],
    [isValid && severitySentence(canonical), "canonical.severity", "canonical.cvssScore", "canonical.cvssSource"],
    [evidenceStatus.severity.status === "contradicted" && "Its authors disagree on the severity.", "quality.conflicts"],
    [canonical.tags.includes("disputed") && "The report is disputed.", "canonical.tags"],
    [attackSentence(canonical.cvssVector), "canonical.cvssVector"],
    [packageNames.length > 0 && `It affects ${listBriefly(packageNames)}.`, "canonical.affectedPackages"],
  ];
  if (isValid) drafted.push(...draftExploitation(canonical));
  if (fixed.length > 0) drafted.push(...draftFixes(fixed));
  else if (isValid) drafted.push(draftWithoutFix(canonical));
  if (hasOpenIssue) drafted.push(["Nixpkgs has an open security issue about it.", "pkgset.trackerIssues"]);
  drafted.push([agentHints.nextAction.reason, "agentHints.nextAction"]);

  const sentences = drafted.flatMap(([sentence, ...fields]) => (sentence ? [{ text: sentence, fields }] : []));
  return {
    cveId: id,
    generator: "rules",
    assessmentId,
    priority: agentHints.nextAction.priority,
    assessment: sentences.map((one) => one.text).join(" "),
    sentences,
    coverage,
  };
}
