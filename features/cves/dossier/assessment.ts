// The dossier in plain sentences, each with the fields that it rests on.
import { percent, shorten } from "../../../domain/common/text.js";
import { describeAvailability } from "../status.js";
import { clearVersionsText } from "./advice.js";
import type { Dossier } from "./index.js";

const NAMED = 3;
const REACH: Record<string, string> = {
  N: "over the network",
  A: "from a neighbouring network",
  L: "with local access",
  P: "with physical access",
};

function attackSentence(vector: string | null): string | false {
  const metric = (name: string): string | undefined =>
    new RegExp(`(?:^|/)${name}:(\\w)`, "i").exec(vector ?? "")?.[1]?.toUpperCase();
  const [reach, privileges, interaction] = [REACH[metric("AV") ?? ""], metric("PR") ?? metric("Au"), metric("UI")];
  const needs = `${privileges === "N" ? "without" : "with"} an account${interaction === undefined ? "" : interaction === "N" ? ", and with no help from a user" : ", if a user plays along"}`;
  return reach !== undefined && `It can be attacked ${reach}, ${needs}.`;
}

export function assessmentOf({ canonical, agentHints, assessmentId, pkgset, coverage }: Dossier) {
  const {
    id,
    availability,
    severity,
    cvssScore,
    exploitMaturity: maturity,
    epss,
    kev,
    affectedPackages: packages,
    evidenceStatus,
    solution,
  } = canonical;
  const stands = availability === "published" || availability === "partial";
  const some = (names: string[], total = names.length): string =>
    names.slice(0, NAMED).join("; ") + (total > NAMED ? `; and ${total - NAMED} more` : "");
  const fixed = packages.filter(({ fixedVersions }) => fixedVersions.length > 0);
  const withFlaws = fixed.flatMap((one) => {
    const clear = one.downstream ? null : clearVersionsText(one);
    return clear === null ? [] : [`${one.name} ${clear}`];
  });
  const exploitation = {
    active: kev
      ? `It is exploited in the wild: CISA listed it on ${kev.dateAdded}.`
      : "CISA reports that it is exploited in the wild.",
    poc: "Exploit code or a detection template is public.",
    unreported: "No source that was read reports an exploit.",
    unknown: `Whether it is exploited could not be told, for lack of ${maturity.sourcesUnreached.join(", ")}.`,
  };
  const drafted: [string | false | null, ...string[]][] = [
    [describeAvailability(availability, false)?.note ?? null, "canonical.availability"],
    [
      stands &&
        (severity === "unknown"
          ? `${id} has no known severity.`
          : `${id} is rated ${severity}${cvssScore === null ? "" : `, with a CVSS score of ${cvssScore} from ${canonical.cvssSource ?? ""}`}.`),
      "canonical.severity",
      "canonical.cvssScore",
      "canonical.cvssSource",
    ],
    [evidenceStatus.severity.status === "contradicted" && "Its authors disagree on the severity.", "quality.conflicts"],
    [canonical.tags.includes("disputed") && "The report is disputed.", "canonical.tags"],
    [attackSentence(canonical.cvssVector), "canonical.cvssVector"],
    [
      packages.length > 0 && `It affects ${some([...new Set(packages.map(({ name }) => name))])}.`,
      "canonical.affectedPackages",
    ],
    [stands && exploitation[maturity.level], "canonical.exploitMaturity"],
    [stands && kev?.knownRansomwareCampaignUse === "Known" && "Ransomware campaigns use it.", "canonical.kev"],
    [
      stands && epss && `On ${epss.date}, EPSS put the chance of exploitation within 30 days at ${percent(epss.epss)}.`,
      "canonical.epss",
    ],
    [
      fixed.length > 0 &&
        `Fixed versions: ${some(fixed.map(({ ecosystem, name, fixedVersions }) => `${name} ${fixedVersions.slice(0, NAMED).join(", ")}${ecosystem === null ? "" : ` (${ecosystem})`}`))}.`,
      "canonical.affectedPackages",
    ],
    [
      withFlaws.length > 0 &&
        `Some of those fixes have flaws of their own. Clear of everything known: ${some(withFlaws)}.`,
      "canonical.affectedPackages",
    ],
    [
      stands && fixed.length === 0 && solution !== undefined && `The record advises: ${shorten(solution, 300)}`,
      "canonical.solution",
    ],
    [
      stands &&
        fixed.length === 0 &&
        solution === undefined &&
        (evidenceStatus.fixedVersion.status === "unknown"
          ? "Whether a fix exists could not be told."
          : "No source states a fixed version."),
      "canonical.evidenceStatus",
    ],
    [
      Boolean(pkgset.trackerIssues?.some(({ state }) => state === "open")) &&
        "Nixpkgs has an open security issue about it.",
      "pkgset.trackerIssues",
    ],
    [agentHints.nextAction.reason, "agentHints.nextAction"],
  ];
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
