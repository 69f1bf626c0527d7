import { isObject, type JsonObject, list, object, text, texts } from "../../domain/common/json.js";
import { instant } from "../../domain/common/time.js";
import { ISSUE_STATES, NIXPKGS, readIssueContent, type TrackerIssue } from "../../domain/nixpkgs/issues.js";
import { missing } from "../formats/warnings.js";
import type { IdentifiedRecord } from "../source.js";

const KEPT = ["number", "title", "body", "state", "created_at", "updated_at", "closed_at", "comments"];

/** Checks an issue and reduces it to the fields that are read. People's names and profiles are not stored. */
export function identifyIssue(value: unknown): IdentifiedRecord {
  const given = object(value);
  const { number } = given;
  if (typeof number !== "number" || !Number.isSafeInteger(number) || number < 1)
    throw new Error("number is not an issue's number");
  const record = {
    ...Object.fromEntries(KEPT.map((field) => [field, given[field] ?? null])),
    labels: labelsOf(given),
    assignees: Array.isArray(given.assignees) ? given.assignees.length : null,
    pull_request: isObject(given.pull_request),
  };
  return {
    id: String(number),
    record,
    modifiedAt: instant(given.updated_at) ?? instant(given.created_at),
    warnings: missing(given, "title"),
  };
}

/** Returns the names of an issue's labels, which may be given as objects or as plain names. */
export function labelsOf({ labels }: JsonObject): string[] {
  return texts(list(labels).map((label) => object(label).name ?? label));
}

export function readIssue(value: unknown): TrackerIssue {
  const record = object(value);
  const number = Number(record.number);
  const title = text(record.title) ?? "";
  const labels = texts(record.labels);
  const isPull = record.pull_request === true;
  return {
    number,
    isPull,
    title,
    url: `https://github.com/${NIXPKGS}/${isPull ? "pull" : "issues"}/${number}`,
    state: ISSUE_STATES.find((state) => state === text(record.state)?.toLowerCase()) ?? "unknown",
    createdAt: instant(record.created_at),
    updatedAt: instant(record.updated_at),
    closedAt: instant(record.closed_at),
    labels,
    assigned: typeof record.assignees === "number" ? record.assignees > 0 : null,
    comments: typeof record.comments === "number" ? record.comments : null,
    ...readIssueContent(title, text(record.body) ?? "", labels),
  };
}
