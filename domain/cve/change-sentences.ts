// Says in sentences how a CVE has changed.
import type { FieldChange } from "../common/diff.js";
import { texts } from "../common/json.js";
import { counted } from "../common/text.js";

const word = (value: unknown): string =>
  typeof value === "string" || typeof value === "number" ? String(value).toLowerCase().replaceAll("_", " ") : "none";

const step =
  (what: string) =>
  ({ from, to }: FieldChange): string =>
    from === null || from === "unknown"
      ? `${what} became ${word(to)}.`
      : `${what} went from ${word(from)} to ${word(to)}.`;

const edit =
  (what: string) =>
  ({ from, to }: FieldChange): string => {
    if (from === null) return `It gained a ${what}.`;
    return to === null ? `It lost its ${what}.` : `Its ${what} was edited.`;
  };

function addedAndRemoved({ from, to }: FieldChange): { added: string[]; removed: string[] } {
  const [before, after] = [texts(from), texts(to)];
  return { added: after.filter((one) => !before.includes(one)), removed: before.filter((one) => !after.includes(one)) };
}

/** Returns the sentence for a list. `name` words the members that were added or removed. */
const listChange =
  (name: (members: string[]) => string) =>
  (change: FieldChange): string | null => {
    const { added, removed } = addedAndRemoved(change);
    const parts = [added.length > 0 && `gained ${name(added)}`, removed.length > 0 && `lost ${name(removed)}`].filter(
      Boolean,
    );
    return parts.length > 0 ? `It ${parts.join(" and ")}.` : null;
  };

const named =
  (noun: string) =>
  (members: string[]): string =>
    members.length > 3
      ? counted(members.length, noun)
      : `the ${noun}${members.length > 1 ? "s" : ""} ${members.join(", ")}`;

/** The sentence for each field that is worth one, most important first. The other fields only follow from these. */
const SENTENCES: Record<string, (change: FieldChange) => string | null> = {
  state: ({ to }) => (to === "UNKNOWN" ? "Its record left the CVE List." : `The CVE List marked it ${word(to)}.`),
  kevListed: ({ to }) => (to ? "KEV began to list it." : "KEV stopped listing it."),
  kevRansomware: ({ to }) => (to === "Known" ? "KEV marked it as used by ransomware." : null),
  severity: step("Its severity"),
  cvssScore: step("Its score"),
  ssvcExploitation: step("CISA's rating of its exploitation"),
  affected: () => "Its affected products or versions were edited.",
  cwes: listChange(named("CWE id")),
  aliases: listChange(named("other id")),
  tags: listChange(named("tag")),
  title: edit("title"),
  description: edit("description"),
  references: listChange((urls) => counted(urls.length, "reference")),
  nvdStatus: step("Its status at NVD"),
};

export function describeChanges(changes: readonly FieldChange[]): string[] {
  const sentences = Object.entries(SENTENCES).flatMap(([field, describe]) =>
    changes.filter((change) => change.field === field).flatMap((change) => describe(change) ?? []),
  );
  return sentences.length === 0 && changes.length > 0 ? ["Minor details of its records changed."] : sentences;
}
