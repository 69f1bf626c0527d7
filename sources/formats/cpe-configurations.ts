// Reads CPE configurations, which NVD's records and a CVE record's `cpeApplicability` write alike.
import type { CpeConfiguration, CpeMatch } from "../../domain/claims/claims.js";
import { type JsonObject, objects, text } from "../../domain/common/json.js";
import { parseCpe } from "../../domain/matching/cpe/cpe.js";

/** Returns a bound's version. Some CNAs write a star or a zero for a side that has no bound. */
function bound(written: unknown): string | undefined {
  const version = text(written)?.replace(/\\(.)/g, "$1");
  return version === "*" || version === "0" ? undefined : version;
}

function matchOf(entry: JsonObject): CpeMatch[] {
  const cpe = parseCpe(text(entry.criteria) ?? "");
  if (!cpe) return [];
  const excludedStart = bound(entry.versionStartExcluding);
  const includedEnd = bound(entry.versionEndIncluding);
  const excludedEnd = bound(entry.versionEndExcluding);
  const match: CpeMatch = {
    cpe,
    vulnerable: entry.vulnerable === true,
    from: bound(entry.versionStartIncluding) ?? excludedStart,
    fromExcluded: excludedStart === undefined ? undefined : true,
    to: excludedEnd ?? includedEnd,
    toIncluded: excludedEnd === undefined && includedEnd !== undefined ? true : undefined,
  };
  return [match];
}

export function configurationsOf(written: unknown): CpeConfiguration[] {
  const logicOf = ({ operator, negate }: JsonObject) => ({ isAnd: operator === "AND", negate: negate === true });
  return objects(written).map((configuration) => ({
    ...logicOf(configuration),
    nodes: objects(configuration.nodes).map((node) => ({
      ...logicOf(node),
      matches: objects(node.cpeMatch).flatMap(matchOf),
    })),
  }));
}
