// Lists the events in a CVE's life, by the dates that its sources state, and its EPSS scores over time.
import { EXPLOIT_INDEXES } from "../../domain/claims/exploits.js";
import { recordPage } from "../../domain/claims/ids.js";
import type { FieldChange } from "../../domain/common/diff.js";
import { compareText, isPresent } from "../../domain/common/lists.js";
import { DAY, instant, iso, isoDate } from "../../domain/common/time.js";
import type { Evidence } from "../../domain/cve/evidence.js";
import { EXPLOIT_TERMS } from "../../sources/exploits/record.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { INDEXED_DAYS } from "../exploitation/epss.js";
import { CvePast } from "../history/cve-past.js";
import { epssDays, readEpssPoints } from "../history/epss.js";
import { describeRevision } from "../history/revisions.js";
import type { ReadContext } from "../status/coverage.js";
import { wireName } from "../wire/names.js";
import type { DossierFacts } from "./stored/facts.js";
import { authorName } from "./wording.js";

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
    | "tracker_closed"
    | "rescored"
    | "ssvc"
    | "kev_removed";
  source: string;
  detail: string;
  url: string;
  /** Set for an event that an archive's commit dates. */
  basis?: "upstream_history";
}

const EPSS_DAYS = 30;
const MAX_ADVISORIES = 100;

/** Returns a list of the one event, or an empty list if it has no valid date. */
function datedEvent(
  date: string | null | undefined,
  type: LifeEvent["type"],
  source: string,
  detail: string,
  url: string,
): LifeEvent[] {
  const at = instant(date);
  return at === null ? [] : [{ at, type, source: wireName(source), detail, url }];
}

function recordEvents({ id, cvelist, nvd }: Evidence): LifeEvent[] {
  const source = cvelist ? "cvelist" : "nvd";
  const page = recordPage(source, id);
  return [
    ...datedEvent(cvelist?.reservedAt, "reserved", source, "The id was reserved", page),
    ...datedEvent((cvelist ?? nvd)?.publishedAt, "published", source, "The record was published", page),
    ...datedEvent(cvelist?.rejection?.date, "rejected", source, "The id was rejected", page),
  ];
}

/** Returns the publication of each advisory, and a `fix` event for each that names a fix before any listed so far. */
function advisoryEvents({ id: cve, mentions }: Evidence): LifeEvent[] {
  const advisories = mentions.map(({ advisory }) => advisory).filter(({ withdrawnAt }) => withdrawnAt === null);
  const events: LifeEvent[] = [];
  for (const { id, provider, publisher, publishedAt, affected } of advisories.slice(0, MAX_ADVISORIES)) {
    const page = recordPage(provider, id);
    // Some databases file their record under the CVE's own id.
    const name = id === cve ? `Its record at ${publisher ?? authorName(provider)}` : id;
    events.push(...datedEvent(publishedAt, "advisory", provider, `${name} was published`, page));
    const namesFix = affected.some(({ ranges }) =>
      ranges.some((range) => range.events.some(([kind]) => kind === "fixed")),
    );
    const hasEarlierFix = events.some(({ type, at }) => type === "fix" && at <= (publishedAt ?? ""));
    if (namesFix && !hasEarlierFix)
      events.push(
        ...datedEvent(publishedAt, "fix", provider, `${name} names a fix, which it may have gained later`, page),
      );
  }
  return events;
}

function exploitationEvents({ id, kev }: Evidence, { exploits }: DossierFacts): LifeEvent[] {
  const firstEntries = EXPLOIT_INDEXES.flatMap((index) => {
    const { title, homepage } = EXPLOIT_TERMS[index];
    return datedEvent(exploits[index]?.firstDate, "exploit", index, `The earliest entry in ${title}`, homepage);
  });
  const listing = datedEvent(kev?.dateAdded, "kev", "kev", "CISA listed it as exploited", recordPage("kev", id));
  return [...firstEntries, ...listing];
}

function trackerEvents({ issues }: DossierFacts): LifeEvent[] {
  return issues.flatMap(({ number, url, createdAt, closedAt }) => [
    ...datedEvent(createdAt, "tracker_opened", "tracker", `Nixpkgs issue #${number} was opened`, url),
    ...datedEvent(closedAt, "tracker_closed", "tracker", `Nixpkgs issue #${number} was closed`, url),
  ]);
}

/** Returns the event that a changed field stands for, if it is one in a CVE's life. */
function eventOfChange({ field, from, to }: FieldChange): Pick<LifeEvent, "type" | "detail"> | null {
  if (field === "kevListed") return to === false ? { type: "kev_removed", detail: "CISA removed it from KEV" } : null;
  if (from === null || to === null) return null;
  const step = `from ${JSON.stringify(from)} to ${JSON.stringify(to)}`.replaceAll('"', "");
  if (field === "cvssScore") return { type: "rescored", detail: `Its score went ${step}` };
  return field === "ssvcExploitation" ? { type: "ssvc", detail: `CISA's SSVC exploitation went ${step}` } : null;
}

/** Returns the events that only the upstreams' archives tell. Each links to its commit, where that has a page. */
export function archivedEvents(generation: Generation, id: string): LifeEvent[] {
  return new CvePast(generation, id)
    .upstreamSnapshots()
    .flatMap(({ timestamp: at, changes, revisions: [revision] }) => {
      if (!revision) return [];
      const url = describeRevision(revision).url ?? recordPage(revision.source, revision.id);
      const events = changes.map(eventOfChange).filter(isPresent);
      return events.map((event): LifeEvent => ({
        at,
        ...event,
        source: wireName(revision.source),
        url,
        basis: "upstream_history",
      }));
    });
}

/** Returns a CVE's events, oldest first. Of its fixes, only the earliest is an event. */
export function lifeEvents(evidence: Evidence, facts: DossierFacts, archived: LifeEvent[] = []): LifeEvent[] {
  const events = [
    ...archived,
    ...recordEvents(evidence),
    ...advisoryEvents(evidence),
    ...exploitationEvents(evidence, facts),
    ...trackerEvents(facts),
  ];
  events.sort((a, b) => compareText(a.at, b.at));
  const firstFix = events.find(({ type }) => type === "fix");
  return events.filter((event) => event.type !== "fix" || event === firstFix);
}

function epssStatus(storedDays: number, scoredDays: number) {
  if (storedDays === 0) return "unavailable";
  return scoredDays === 0 ? "not_observed" : "recorded";
}

/** Returns a CVE's EPSS scores of the last 30 days, or with `all` those of the newest 45 stored days. */
export async function epssHistory({ generation, now }: ReadContext, id: string, all: boolean) {
  const inWindow = (date: string): boolean => all || (date >= isoDate(now - EPSS_DAYS * DAY) && date <= iso(now));
  const days = epssDays(generation)
    .filter(({ label }) => inWindow(label))
    .slice(-INDEXED_DAYS);
  const points = await readEpssPoints(generation, id, days);
  const status = epssStatus(days.length, points.length);
  const notes = {
    unavailable: all
      ? "No EPSS day is stored."
      : `No EPSS day of the last ${EPSS_DAYS} is stored. ?all=true reads older ones.`,
    not_observed: "No stored day scores this CVE, which is no evidence that its score was steady.",
    recorded: "One point for each stored day.",
  };
  return { status, archivesRead: days.length, points, note: notes[status] };
}
