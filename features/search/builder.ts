import { readClaim } from "../../warehouse/ledger/claims.js";
import type { Builder } from "../../warehouse/publish/builder.js";
import { SEARCH } from "../../warehouse/search/dataset.js";
import { deriveDirtyCve } from "../cves/stored/derive.js";
import { changedAdvisoryKey } from "../packages/stored/builders.js";
import { advisorySearchDocument, cveSearchDocument, issueSearchDocument, searchKey } from "./documents.js";

/** Keeps the search index up to date with advisories, issues and CVEs. */
export const SEARCH_BUILDER: Builder = {
  dataset: SEARCH,
  records: {
    advisory(change, { writer }) {
      const key = searchKey("advisory", changedAdvisoryKey(change));
      if (change.current?.withdrawnAt === null) writer.search().add(key, advisorySearchDocument(change.current));
      else if (change.replacesRows) writer.search().remove(key);
    },
    issue({ id, source, current, hash }, { generation, writer }) {
      if (!current || current.isPull || hash === null) return;
      const body = readClaim(generation, { source, kind: "issueText", hash });
      writer.search().add(searchKey("issue", id), issueSearchDocument(current, body));
    },
  },
  keys: {
    cve(dirty, build) {
      // A confidential advisory is found as a document of its own. It must not replace the CVE's public one.
      if (build.scope === "confidential") return;
      const { cve, evidence, packages, signals } = deriveDirtyCve(dirty, build);
      const key = searchKey("cve", dirty.name);
      if (cve) build.writer.search().add(key, cveSearchDocument(cve, evidence, packages, signals.exploits));
      else build.writer.search().remove(key);
    },
  },
};
