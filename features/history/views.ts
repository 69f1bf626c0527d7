// The SQL views that join the store's own history with that of the upstreams' archives.
import type { SqlView } from "../../warehouse/datasets/schema.js";
import { EPSS } from "../exploitation/datasets.js";

const BASIS = ["VARCHAR", "observed or upstream_history"] as const;
const HEADLINE = "state, availability, severity, cvss_score, cvss_version, cvss_source, kev_listed, sources";

/** Gives each CVE as it was on a day. */
export const AS_OF_MACRO = `CREATE MACRO cves_as_of(day) AS TABLE
  FROM (
    SELECT cve_id, generation, observed_at, backfilled, ${HEADLINE}, 'observed' AS basis
      FROM cve_audit WHERE observed_at::DATE <= day::DATE
      QUALIFY generation = max(generation) OVER (PARTITION BY cve_id)
    UNION ALL
    SELECT cve_id, NULL, changed_at, true, ${HEADLINE}, 'upstream_history'
      FROM upstream_cves WHERE changed_at::DATE <= day::DATE AND coalesce(day::DATE < archives_end_at::DATE, true))
  QUALIFY row_number() OVER (PARTITION BY cve_id ORDER BY observed_at DESC, generation DESC NULLS LAST) = 1`;

const EPSS_HISTORY: SqlView = {
  name: "epss_history",
  about: "EPSS scores for every stored day, observed or backfilled",
  query: `SELECT *, 'observed' AS basis FROM epss
    UNION ALL SELECT * EXCLUDE (model), 'upstream_history' FROM upstream_epss
      WHERE score_date::VARCHAR NOT IN (SELECT id FROM observations WHERE source = 'epss' AND kind = 'record')`,
  columns: { ...EPSS.columns, basis: BASIS },
};

const EPSS_DAYS: SqlView = {
  name: "upstream_epss_days",
  about: "The backfilled EPSS days. Scores from the two sides of a change of model cannot be compared",
  query: `SELECT score_date, model, count(*) AS scores,
      row_number() OVER days > 1 AND model IS DISTINCT FROM lag(model) OVER days AS model_changed
    FROM upstream_epss GROUP BY score_date, model WINDOW days AS (ORDER BY score_date)`,
  columns: {
    score_date: ["DATE", "The day"],
    model: ["VARCHAR", "The model's version"],
    scores: ["BIGINT", "How many CVEs it scored"],
    model_changed: ["BOOLEAN", "The stored day before it had another model"],
  },
};

const CNA_RESCORES: SqlView = {
  name: "cna_rescores",
  about: "How often each CNA has changed its own base score within one CVSS version",
  query: `WITH scores AS (
      SELECT cve_id, changed_at, cvss_version, cvss_score, assigner FROM upstream_cves WHERE cvss_source = 'cna'
      UNION ALL SELECT cve_id, observed_at, cve_audit.cvss_version, cve_audit.cvss_score, assigner
        FROM cve_audit JOIN cves ON id = cve_id WHERE cve_audit.cvss_source = 'cna'),
    steps AS (
      SELECT cve_id, assigner, cvss_score - lag(cvss_score) OVER (PARTITION BY cve_id, cvss_version ORDER BY changed_at) AS step
      FROM scores)
    SELECT assigner, count(DISTINCT cve_id) AS scored, count(DISTINCT cve_id) FILTER (step <> 0) AS rescored,
      round(rescored / scored, 4) AS share, count(*) FILTER (step > 0) AS raises, count(*) FILTER (step < 0) AS cuts
    FROM steps WHERE assigner IS NOT NULL GROUP BY assigner`,
  columns: {
    assigner: ["VARCHAR", "The CNA's short name"],
    scored: ["BIGINT", "The CVEs that it has scored"],
    rescored: ["BIGINT", "Those whose score it changed"],
    share: ["DOUBLE", "rescored / scored"],
    raises: ["BIGINT", "Changes upward"],
    cuts: ["BIGINT", "Changes downward"],
  },
};

const TIME_TO_EXPLOITATION: SqlView = {
  name: "time_to_exploitation",
  about: "The time from a CVE's publication until CISA's SSVC called it active, and until KEV listed it",
  query: `WITH decisions AS (
      SELECT cve_id, changed_at, ssvc_exploitation AS decision FROM upstream_cves WHERE state <> 'UNKNOWN'
      UNION ALL SELECT cve_id, observed_at, change->>'to'
        FROM (SELECT cve_id, observed_at, unnest(changes::JSON[]) AS change FROM cve_audit WHERE contains(changes, 'ssvcExploitation'))
        WHERE (change->>'field') = 'ssvcExploitation'),
    first_seen AS (
      SELECT cve_id, min(seen_at) AS seen_at FROM (
        SELECT cve_id, changed_at AS seen_at FROM upstream_cves WHERE state <> 'UNKNOWN'
        UNION ALL SELECT cve_id, observed_at FROM cve_audit WHERE state <> 'UNKNOWN') GROUP BY cve_id),
    active AS (SELECT cve_id, min(changed_at) AS active_at FROM decisions WHERE decision = 'active' GROUP BY cve_id),
    published AS (SELECT cve_id, arg_max(published_at, changed_at) AS published_at FROM upstream_cves WHERE state <> 'UNKNOWN' GROUP BY cve_id)
    SELECT cve_id, coalesce(cves.published_at, published.published_at) AS published_at,
      active_at AS ssvc_active_at, active_at = seen_at AS active_when_first_seen, date_added AS kev_added,
      date_diff('day', coalesce(cves.published_at, published.published_at), active_at) AS days_to_active,
      date_diff('day', coalesce(cves.published_at, published.published_at)::DATE, date_added) AS days_to_kev
    FROM active FULL JOIN kev USING (cve_id) LEFT JOIN first_seen USING (cve_id) LEFT JOIN published USING (cve_id)
      LEFT JOIN cves ON cves.id = cve_id`,
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    published_at: ["TIMESTAMP", "When it was published"],
    ssvc_active_at: ["TIMESTAMP", "When the history first has the decision active; null if it shows no such change"],
    active_when_first_seen: ["BOOLEAN", "The history begins with active, so the decision may be older"],
    kev_added: ["DATE", "When today's KEV says that it was listed"],
    days_to_active: ["BIGINT", "Days from publication to ssvc_active_at"],
    days_to_kev: ["BIGINT", "Days from publication to kev_added; negative if KEV was first"],
  },
};

const EPSS_BEFORE_KEV: SqlView = {
  name: "epss_before_kev",
  about: "Each KEV entry's EPSS score on the day before it was listed, where that day is stored and scores it",
  query: `SELECT kev.cve_id, date_added, epss, percentile, basis
    FROM kev JOIN epss_history ON epss_history.cve_id = kev.cve_id AND score_date = date_added - 1`,
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    date_added: ["DATE", "When it was listed"],
    epss: ["DOUBLE", "Its score on the day before"],
    percentile: ["DOUBLE", "Its rank on that day"],
    basis: BASIS,
  },
};

export const HISTORY_VIEWS = [EPSS_HISTORY, EPSS_DAYS, CNA_RESCORES, TIME_TO_EXPLOITATION, EPSS_BEFORE_KEV];
