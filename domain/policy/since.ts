// Compares a scan with one of the same files as of an earlier date.
import { distinctDoubts } from "../coverage/doubt.js";
import { flawKey, type Scan } from "../scan/result.js";
import { isInBaseline, readBaseline } from "./baseline.js";

/** Marks each finding as new or not. One that has entered KEV since, or whose version was clear then, is new. */
export function markNewFindings<Current extends Scan>(current: Current, earlier: Scan): Current {
  const identityOf = ({ purl, name, version }: Scan["components"][number]): string =>
    JSON.stringify([purl, name, version]);
  const baselines = new Map(
    earlier.components.map((component) => [
      identityOf(component),
      readBaseline({ ...earlier, components: [component] }),
    ]),
  );
  const newFlaws = new Set<string>();
  const components = current.components.map((component) => {
    const baseline = baselines.get(identityOf(component)) ?? new Map();
    const findings = component.findings.map((finding) => ({
      ...finding,
      new: !isInBaseline(finding, component, baseline),
    }));
    for (const finding of findings) if (finding.new) newFlaws.add(flawKey(component, finding));
    return { ...component, findings };
  });
  return {
    ...current,
    since: { date: earlier.date, basis: earlier.basis, newFindings: newFlaws.size },
    doubts: distinctDoubts([...current.doubts, ...earlier.doubts.filter(({ kind }) => kind === "no_history")]),
    components,
  };
}
