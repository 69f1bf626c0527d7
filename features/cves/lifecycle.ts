// A CVE's dated events by the upstreams' own dates, and its EPSS scores.
import { EXPLOIT_INDEXES } from "../../domain/claims/exploits.js";
import { recordPage } from "../../domain/claims/ids.js";
import { compareText } from "../../domain/common/lists.js";
import { DAY, instant, iso, isoDate } from "../../domain/common/time.js";
import type { Evidence } from "../../domain/cve/evidence.js";
import { EXPLOIT_TERMS } from "../../sources/exploits/record.js";
import { indexedEpssDays, readEpssSeries } from "../exploitation/epss.js";
import type { ReadContext } from "../status/coverage.js";
import { wireName } from "../wire/names.js";
import type { DossierFacts } from "./stored/facts.js";

export interface LifeEvent {
  at: string;
  type:
    | "reserved"
    | "published"
    | "rejected"
    | "advisory"
    | "fix"
    | "exploit"
    | "kev"
    | "tracker_opened"
    | "tracker_closed";
  source: string;
  detail: string;
  url: string;
}

const EPSS_DAYS = 30;
const MAX_ADVISORIES = 100;

export function lifeEvents(
  { id, cvelist, nvd, kev, mentions }: Evidence,
  { exploits, issues }: DossierFacts,
): LifeEvent[] {
  const events: LifeEvent[] = [];
  const add = (
    date: string | null | undefined,
    type: LifeEvent["type"],
    source: string,
    detail: string,
    url = recordPage(source, id),
  ): void => {
    const at = instant(date);
    if (at !== null) events.push({ at, type, source: wireName(source), detail, url });
  };
  add(cvelist?.reservedAt, "reserved", "cvelist", "The id was reserved");
  add((cvelist ?? nvd)?.publishedAt, "published", cvelist ? "cvelist" : "nvd", "The record was published");
  add(cvelist?.rejection?.date, "rejected", "cvelist", "The id was rejected");
  for (const { advisory } of mentions
    .filter((mention) => mention.advisory.withdrawnAt === null)
    .slice(0, MAX_ADVISORIES)) {
    const fixes = advisory.affected.some(({ ranges }) =>
      ranges.some((range) => range.events.some(([kind]) => kind === "fixed")),
    );
    const page = recordPage(advisory.provider, advisory.id);
    add(advisory.publishedAt, "advisory", advisory.provider, `${advisory.id} was published`, page);
    if (fixes && !events.some(({ type, at }) => type === "fix" && at <= (advisory.publishedAt ?? "")))
      add(
        advisory.publishedAt,
        "fix",
        advisory.provider,
        `${advisory.id} names a fix, which it may have gained later`,
        page,
      );
  }
  for (const index of EXPLOIT_INDEXES)
    add(
      exploits[index]?.firstDate,
      "exploit",
      index,
      `The earliest entry in ${EXPLOIT_TERMS[index].title}`,
      EXPLOIT_TERMS[index].homepage,
    );
  add(kev?.dateAdded, "kev", "kev", "CISA listed it as exploited");
  for (const { number, url, createdAt, closedAt } of issues) {
    add(createdAt, "tracker_opened", "tracker", `Nixpkgs issue #${number} was opened`, url);
    add(closedAt, "tracker_closed", "tracker", `Nixpkgs issue #${number} was closed`, url);
  }
  events.sort((a, b) => compareText(a.at, b.at));
  const firstFix = events.find(({ type }) => type === "fix");
  return events.filter((event) => event.type !== "fix" || event === firstFix);
}

/** `all` reads every indexed day, and not only the last 30. */
export function epssHistory({ generation, now }: ReadContext, id: string, all: boolean) {
  const inWindow = (date: string): boolean => all || (date >= isoDate(now - EPSS_DAYS * DAY) && date <= iso(now));
  const days = indexedEpssDays(generation.manifest).filter(({ label }) => inWindow(label));
  const points = readEpssSeries(generation, id).filter(({ date }) => inWindow(date));
  const status = days.length === 0 ? "unavailable" : points.length === 0 ? "not_observed" : "recorded";
  const notes = {
    unavailable: all
      ? "No EPSS day is stored."
      : `No EPSS day of the last ${EPSS_DAYS} is stored. ?all=true reads older ones.`,
    not_observed: "No stored day scores this CVE, which is no evidence that its score was steady.",
    recorded: "One point for each stored day.",
  };
  return { status, archivesRead: days.length, points, note: notes[status] };
}
