// Answers one query of OSV's API.
import { BadInput, badRequest, messageOf } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { sortedSet } from "../../domain/common/lists.js";
import { doubt, type Doubt, type Known } from "../../domain/coverage/doubt.js";
import { knownEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { parsePurl, type Purl } from "../../domain/matching/ecosystems/purl.js";
import { queryOfFiledName, queryOfPurl } from "../../domain/matching/ecosystems/query.js";
import type { Hit } from "../../domain/matching/matcher.js";
import { uniqueKey } from "../../domain/matching/package-advisory.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { readRecordText } from "../../warehouse/ledger/records.js";
import type { ReadContext } from "../status/coverage.js";
import { loadedParts } from "./advisory-index.js";
import { doubtsOnEcosystems, packageCoverage } from "./coverage.js";
import { lookUpPackage, type PackageResult, resolveQuery } from "./lookup.js";
import { addressOfAdvisoryKey } from "./stored/read.js";
import { countSteps } from "../../domain/common/work.js";
import { advisoryAt } from "./advisories.js";
import { osvRecordText } from "./osv-record.js";

export interface OsvAnswer extends Known<Hit[]> {
  /** The ecosystems that it was looked up in. */
  ecosystems: string[];
}

const unjudged = (why: Doubt): OsvAnswer => ({ value: [], doubts: [why], ecosystems: [] });

function answerOf(results: PackageResult[]): OsvAnswer {
  return {
    value: results.flatMap(({ hits }) => hits),
    doubts: results.flatMap(({ doubts }) => doubts),
    ecosystems: results.map(({ ecosystem }) => ecosystem),
  };
}

function answerPurl(context: ReadContext, written: string, version: string | null): OsvAnswer {
  let purl: Purl;
  try {
    purl = parsePurl(written);
  } catch (error) {
    throw badRequest(messageOf(error));
  }
  if (version !== null && purl.version !== null) throw badRequest("version specified in params and PURL query");
  const query = queryOfPurl(purl, { version });
  return "kind" in query ? unjudged(query) : answerOf([resolveQuery(context, query)]);
}

/** Throws for a query that OSV calls invalid. */
export function answerOsvQuery(context: ReadContext, query: unknown): OsvAnswer {
  const commit = text(object(query).commit);
  const version = text(object(query).version);
  const [purl = null, name = null, ecosystem = null] = ["purl", "name", "ecosystem"].map((field) =>
    text(object(object(query).package)[field]),
  );
  if (commit !== null) {
    if (!/^[0-9a-f]+$/i.test(commit)) throw badRequest("invalid hash");
    return unjudged(
      doubt(
        "unsupported",
        "a commit can only be judged with its repository's history, which this server does not have",
      ),
    );
  }
  if (purl !== null && (name ?? ecosystem) !== null)
    throw badRequest(`${name === null ? "ecosystem" : "name"} specified in a PURL query`);
  if (purl !== null) return answerPurl(context, purl, version);
  if (name === null || (ecosystem ?? version) === null) throw badRequest("invalid query");
  if (ecosystem === null) {
    const ecosystems = [...loadedParts(context.generation).keys()];
    return { ...answerOf(lookUpPackage(context, { name, version: version ?? undefined })), ecosystems };
  }
  const [base = ""] = ecosystem.split(":");
  if (knownEcosystem(base)?.name !== base && !loadedParts(context.generation).has(base))
    throw badRequest("invalid ecosystem");
  if (base === "GIT")
    return unjudged(
      doubt("unsupported", "a repository's tags can only be judged with its history, which this server does not have"),
    );
  return answerOf([resolveQuery(context, queryOfFiledName(ecosystem, name, version))]);
}

/** A kernel has thousands of records of a megabyte each. */
const MAX_RECORD_CHARACTERS = 64 << 20;
const CHARACTERS_PER_STEP = 500;

/** Returns the stored record of each advisory among some hits, as JSON text, in the order of their ids. */
export function readRecordsOfHits(generation: Generation, hits: readonly Hit[]): string[] {
  let characters = 0;
  return sortedSet(hits.map(({ advisory }) => uniqueKey(advisory))).map((key) => {
    const stored = advisoryAt(generation, addressOfAdvisoryKey(key));
    const record = stored ? osvRecordText(generation, stored) : readRecordText(generation, key);
    countSteps(record.length / CHARACTERS_PER_STEP);
    characters += record.length;
    if (characters > MAX_RECORD_CHARACTERS) {
      const advice = "Ask querybatch for their ids, and vulns/ID for each one";
      throw new BadInput(
        "too_large",
        `The matching records have more than ${MAX_RECORD_CHARACTERS >> 20} MiB. ${advice}.`,
      );
    }
    return record;
  });
}

/** Returns the kinds of doubt that concern some answers as a whole, and no one query. */
export function kindsOfDoubtOnAll(context: ReadContext, answers: readonly OsvAnswer[]): string[] {
  const coverage = packageCoverage(
    context,
    answers.flatMap(({ ecosystems }) => ecosystems),
  );
  return sortedSet(doubtsOnEcosystems(context.generation, coverage).map(({ kind }) => kind));
}

/** Returns the doubt which says that the queried ecosystem has no usable data, if there is one. */
export function doubtAboutFeed({ doubts }: OsvAnswer): Doubt | undefined {
  return doubts.find(({ kind }) => kind === "not_loaded" || kind === "unusable");
}
