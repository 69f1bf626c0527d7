// Reads the advisories of an RPM repository: `repomd.xml` names its `updateinfo`, which lists the fixed packages.
import { SaxesParser } from "saxes";
import { messageOf } from "../../domain/common/errors.js";
import { BadDownload } from "../errors.js";

export interface Update {
  id: string;
  type: string;
  title: string;
  severity: string;
  description: string;
  issued: string;
  updated: string;
  references: { id: string; url: string }[];
  /** Each fixed package once, whatever its architectures. The version is `EPOCH:VERSION-RELEASE`. */
  packages: { name: string; version: string }[];
}

const TEXT_FIELDS = ["id", "title", "severity", "description"] as const;

type Attributes = Record<string, string | undefined>;

function addElement(update: Update, name: string, attributes: Attributes): void {
  const { date = "", id = "", href = "", epoch = "0", version = "", release = "" } = attributes;
  if (name === "issued" || name === "updated") update[name] = date;
  if (name === "reference") update.references.push({ id, url: href });
  if (name === "package")
    update.packages.push({ name: attributes.name ?? "", version: version && `${epoch || "0"}:${version}-${release}` });
}

function withDistinctPackages(update: Update): Update {
  const distinct = new Map(update.packages.map((one) => [`${one.name} ${one.version}`, one]));
  return { ...update, id: update.id.trim(), packages: [...distinct.values()] };
}

export function parseUpdateInfo(name: string, xml: string): Update[] {
  const updates: Update[] = [];
  const parser = new SaxesParser({ xmlns: false, position: false });
  const path: string[] = [];
  parser.on("opentag", ({ name: tag, attributes }) => {
    path.push(tag);
    const update = updates.at(-1);
    if (tag === "update" && path.length === 2) {
      const empty = { id: "", title: "", severity: "", description: "", issued: "", updated: "" };
      updates.push({ ...empty, type: attributes.type ?? "", references: [], packages: [] });
    } else if (update && path[1] === "update") addElement(update, tag, attributes);
  });
  parser.on("closetag", () => path.pop());
  const addText = (text: string): void => {
    const field = path.length === 3 ? TEXT_FIELDS.find((known) => known === path[2]) : undefined;
    const update = updates.at(-1);
    if (update && field) update[field] += text;
  };
  parser.on("text", addText);
  parser.on("cdata", addText);
  try {
    parser.write(xml).close();
  } catch (error) {
    throw new BadDownload(`${name} is cut short or is not XML: ${messageOf(error)}`);
  }
  return updates.map(withDistinctPackages);
}

/** Returns where a repository's `updateinfo` is, and its SHA-256 if that is stated. Returns null if it has none. */
export function findUpdateInfo(repomd: string): { location: string; sha256?: string } | null {
  if (!repomd.includes("</repomd>")) throw new BadDownload("repomd.xml is cut short or is not a repository's index");
  const entry = /<data type=["']updateinfo["']>([^]*?)<\/data>/.exec(repomd)?.[1] ?? "";
  const location = /<location\b[^>]*\bhref=["']([^"']+)["']/.exec(entry)?.[1];
  const sha256 = /<checksum type=["']sha256["']>\s*([\da-f]{64})/.exec(entry)?.[1];
  return location === undefined ? null : { location, sha256 };
}
