// Reads the products that NVD's CPE configurations call vulnerable.
import type { Product, ProductVersion } from "../../domain/claims/claims.js";
import { type JsonObject, objects, text } from "../../domain/common/json.js";
import { groupBy } from "../../domain/common/lists.js";

interface Cpe {
  /** The CPE up to and including the product, such as `cpe:2.3:a:apache:cxf`. */
  prefix: string;
  vendor: string;
  product: string;
  version: string;
  update: string;
  /** The software that it runs on or extends, such as `windows` or `wordpress`. */
  target: string;
}

const isWildcard = (field: string): boolean => field === "*" || field === "-" || field === "";

function readCpe(criteria: unknown): Cpe {
  const fields = (text(criteria) ?? "").split(/(?<!\\):/);
  const unescaped = (at: number): string => fields[at]?.replace(/\\(.)/g, "$1") ?? "*";
  const prefix = fields.slice(0, 5).join(":");
  return {
    prefix,
    vendor: unescaped(3),
    product: unescaped(4),
    version: unescaped(5),
    update: unescaped(6),
    target: unescaped(10),
  };
}

function versionsOf(match: JsonObject, { version, update }: Cpe): ProductVersion[] {
  const excludedStart = text(match.versionStartExcluding);
  const start = text(match.versionStartIncluding) ?? excludedStart;
  const lessThan = text(match.versionEndExcluding) ?? undefined;
  const lessThanOrEqual = text(match.versionEndIncluding) ?? undefined;
  if (!(start ?? lessThan ?? lessThanOrEqual))
    return [{ version: isWildcard(update) ? version : `${version}-${update}`, status: "affected" }];
  // NVD means one version by equal ends, whereas a CVE record may mean all up to it.
  if (start === lessThanOrEqual) return [{ version: start, status: "affected" }];
  const range = {
    version: start,
    status: "affected",
    lessThan: lessThan ?? (lessThanOrEqual ? undefined : "*"),
    lessThanOrEqual,
  };
  return [{ ...range, startExcluded: excludedStart === null ? undefined : true }];
}

/**
 * Returns the products that an AND configuration requires the vulnerable one to run on. They are not vulnerable
 * themselves.
 */
function requiredPlatforms(configuration: JsonObject): string[] {
  const nodes = objects(configuration.nodes).filter(({ negate }) => negate !== true);
  const conjoined = nodes.filter(({ operator }) => configuration.operator === "AND" || operator === "AND");
  const matches = conjoined
    .flatMap(({ cpeMatch }) => objects(cpeMatch))
    .filter(({ vulnerable }) => vulnerable === false);
  return [...new Set(matches.map(({ criteria }) => readCpe(criteria).product))];
}

function productsIn(configuration: JsonObject): Product[] {
  // A negated node or configuration lists what is not vulnerable.
  const nodes =
    configuration.negate === true ? [] : objects(configuration.nodes).filter(({ negate }) => negate !== true);
  const matches = nodes
    .flatMap(({ cpeMatch }) => objects(cpeMatch))
    .filter(({ vulnerable }) => vulnerable === true)
    .map((match) => ({ match, cpe: readCpe(match.criteria) }));
  const required = requiredPlatforms(configuration);
  return [...groupBy(matches, ({ cpe }) => `${cpe.prefix} ${cpe.target}`).values()].flatMap((group) => {
    const cpe = group[0]?.cpe;
    if (!cpe) return [];
    const platforms = isWildcard(cpe.target) ? required : [cpe.target];
    const versions = group.flatMap((one) => versionsOf(one.match, one.cpe));
    const { vendor, product, prefix } = cpe;
    return [{ vendor, product, versions, cpes: [prefix], platforms: platforms.length > 0 ? platforms : undefined }];
  });
}

/**
 * Returns the products of every configuration. Those that the first does not name are marked `listedLater`, because
 * they mostly just ship the flawed project.
 */
export function productsOf({ configurations }: JsonObject): Product[] {
  const [first = [], ...later] = objects(configurations).map(productsIn);
  const isInFirst = ({ cpes }: Product): boolean => first.some((product) => product.cpes[0] === cpes[0]);
  return [
    ...first,
    ...later.flat().map((product): Product => (isInFirst(product) ? product : { ...product, listedLater: true })),
  ];
}
