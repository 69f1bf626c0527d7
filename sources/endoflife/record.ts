// Reads a product of endoflife.date, as its API has it or as the front matter of its source file has it.
import type { SupportEnd, SupportedProduct } from "../../domain/coverage/end-of-life.js";
import { type JsonObject, object, objects, text } from "../../domain/common/json.js";
import { dateOf, latest } from "../../domain/common/time.js";
import { parseYamlRecord } from "../formats/yaml-record.js";
import type { IdentifiedRecord } from "../source.js";

/** Reads the end of a phase: a date, or only whether it is over. */
const endOf = (date: unknown, isOver: unknown): SupportEnd => dateOf(date) ?? isOver === true;

export function productOfApi({ name, label, releases }: JsonObject): SupportedProduct {
  return {
    name: text(name) ?? "",
    title: text(label) ?? text(name) ?? "",
    releases: objects(releases).map((release) => ({
      name: text(release.name) ?? "",
      releasedOn: dateOf(release.releaseDate),
      securityEnds: endOf(release.eolFrom, release.isEol),
      extendedEnds:
        (release.eoesFrom ?? release.isEoes ?? null) === null ? null : endOf(release.eoesFrom, release.isEoes),
    })),
  };
}

export function productOfSourceFile(name: string, markdown: string): SupportedProduct {
  const frontMatter = /^---\s*\n([^]*?)\n---\s*(\n|$)/.exec(markdown)?.[1];
  if (frontMatter === undefined) throw new Error("it has no front matter");
  const { title, releases } = object(parseYamlRecord(frontMatter));
  return {
    name,
    title: text(title) ?? name,
    releases: objects(releases).map(({ releaseCycle, releaseDate, eol, eoes }) => ({
      name: text(releaseCycle) ?? "",
      releasedOn: dateOf(releaseDate),
      securityEnds: endOf(eol, eol),
      extendedEnds: eoes === undefined ? null : endOf(eoes, eoes),
    })),
  };
}

export const newestRelease = ({ releases }: SupportedProduct): string =>
  latest(releases.map(({ releasedOn }) => releasedOn)) ?? "";

export function identifyProduct(value: unknown): IdentifiedRecord {
  const product = value as SupportedProduct;
  if (!/^[\w.+-]{1,100}$/.test(product.name)) throw new Error("its name is missing");
  return {
    id: product.name,
    record: product,
    modifiedAt: null,
    warnings: product.releases.length > 0 ? [] : ["it has no releases"],
  };
}
