// Answers one query of OSV's API.
import { badRequest, messageOf } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { doubt, type Doubt, type Known } from "../../domain/coverage/doubt.js";
import { knownEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { parsePurl, type Purl } from "../../domain/matching/ecosystems/purl.js";
import { queryOfOsvName, queryOfPurl } from "../../domain/matching/ecosystems/query.js";
import type { Hit } from "../../domain/matching/matcher.js";
import type { ReadContext } from "../status/coverage.js";
import { loadedParts } from "./advisory-index.js";
import { lookUpPackage, type PackageResult, resolveQuery } from "./lookup.js";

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
  return answerOf([resolveQuery(context, queryOfOsvName(ecosystem, name, version))]);
}
