// Reads Package.resolved, in versions 1 to 3.
import { type JsonObject, object, objects, text } from "../../../domain/common/json.js";
import { doubt, type Doubt } from "../../../domain/coverage/doubt.js";
import type { TextFile } from "./file-set.js";
import { checkFormatVersion, lacks, type LockFileContents, type LockFormat, notFromRegistry } from "./format.js";
import { parseJson } from "./syntax/json.js";

/** Returns a repository's address as advisories name it: `github.com/apple/swift-nio`. */
function repositoryName(address: string): string {
  const withoutUser = address.replace(/^\w+:\/\//, "").replace(/^[^/]*@/, "");
  return withoutUser.replace(/:(\d+\/)?/, "/").replace(/(\.git)?\/?$/i, "");
}

function doubtOn(pin: JsonObject, address: string | null): Doubt | undefined {
  if (address === null) return doubt("not_from_registry", "advisories name a repository, and this pin has none");
  if (pin.kind === "localSourceControl" || /^(\/|file:)/.test(address)) return notFromRegistry("a path");
  if (text(object(pin.state).version) !== null) return undefined;
  return doubt("no_version", "it is pinned to a branch or a commit, and not to a version");
}

function read(file: TextFile): LockFileContents {
  const { root, lineOf } = parseJson(file.text);
  checkFormatVersion(root.version, 3);
  const pins = root.pins ?? object(root.object).pins;
  if (!Array.isArray(pins)) throw lacks('"pins" list');
  const packages = objects(pins).map((pin, index) => {
    const address = text(pin.location ?? pin.repositoryURL);
    return {
      id: String(index),
      name: address === null ? (text(pin.identity) ?? "") : repositoryName(address),
      version: text(object(pin.state).version),
      line: lineOf(pin),
      doubt: doubtOn(pin, address),
    };
  });
  return { packages };
}

export const swift: LockFormat = {
  name: "Swift",
  purlType: "swift",
  path: /(^|\/)package\.resolved$/,
  start: /"pins" ?: ?\[/,
  read,
  upgradeCommand: ({ name }) => ["swift", "package", "update", name.slice(name.lastIndexOf("/") + 1)],
};
