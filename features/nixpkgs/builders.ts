// The builders of the datasets about Nixpkgs issues, and of the CVE keys from which the map workflow finds its work.
import { keyHash } from "../../buckets/pack/format.js";
import { keysOfSubject, subjectOf, summariseSubject } from "../../domain/nixpkgs/identity/subject.js";
import { attributesListedOn, type TrackerIssue } from "../../domain/nixpkgs/issues.js";
import type { RowOf } from "../../warehouse/datasets/dataset.js";
import { LINKS } from "../../warehouse/datasets/links.js";
import type { Builder } from "../../warehouse/publish/builder.js";
import { linkCvesInText } from "../cves/stored/builders.js";
import { deriveDirtyCve } from "../cves/stored/derive.js";
import { CVE_KEYS, ISSUE_INDEX, TRACKER_ISSUES } from "./datasets.js";

const links: Builder = {
  dataset: LINKS,
  records: {
    issue({ versions, address }, build) {
      for (const cve of versions.flatMap(({ cves }) => cves)) build.markDirty("cve", cve, address);
    },
  },
  unreadable: { issue: linkCvesInText },
};

// The tracker never removes an issue, so neither dataset deletes one.
const issueIndex: Builder = {
  dataset: ISSUE_INDEX,
  records: {
    issue({ id, current }, { writer }) {
      if (current) writer.pack(ISSUE_INDEX).put(id, JSON.stringify(current));
    },
  },
};

function issueRow(issue: TrackerIssue): RowOf<typeof TRACKER_ISSUES> {
  const { number, isPull, title, state, layout, url, createdAt, closedAt, cves, attributes, packages } = issue;
  return {
    number,
    is_pull: isPull,
    title,
    state,
    layout,
    url,
    created_at: createdAt,
    closed_at: closedAt,
    cves,
    attributes,
    packages,
  };
}

const issues: Builder = {
  dataset: TRACKER_ISSUES,
  records: {
    issue(change, build) {
      const { id, current } = change;
      if (!current) return;
      build.writer.table(TRACKER_ISSUES).replace(id, [issueRow(current)], false);
      const { isPull, state, cves, packages } = current;
      if (!change.isNew || isPull || state === "unknown" || state === change.previous?.state) return;
      const kind = state === "open" ? "issue_opened" : "issue_closed";
      build.logChange({ kind, id, severity: null, detail: { cves, packages } });
    },
  },
};

const cveKeys: Builder = {
  dataset: CVE_KEYS,
  keys: {
    cve(key, build) {
      const { cve, evidence, signals } = deriveDirtyCve(key, build);
      const subject = subjectOf(evidence, attributesListedOn(signals.issues));
      const summary = cve?.state === "REJECTED" ? null : JSON.stringify(summariseSubject(subject));
      build.writer
        .table(CVE_KEYS)
        .add({ cve_id: key.name, hashes: keysOfSubject(subject).map(keyHash), subject: summary });
    },
  },
};

export const NIXPKGS_BUILDERS = [links, issueIndex, issues, cveKeys];
