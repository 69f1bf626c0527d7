// Reads Gradle's lock files: one for a project, or in older builds one for each configuration.
import type { TextFile } from "../file-set.js";
import { badLine, lacks, type LockedPackage, type LockFileContents, type LockFormat } from "../format.js";

const TEST_CONFIGURATION = /(^test|[a-z]Test)([A-Z]|$)/;

function read({ text }: TextFile): LockFileContents {
  if (text.trim() === "") throw lacks("content");
  const packages = text.split("\n").flatMap((written, index): LockedPackage[] => {
    const line = (written.split("#", 1)[0] ?? "").trim();
    if (line === "" || line.startsWith("empty=")) return [];
    const [, name, version, configurations] = /^([^:=\s]+:[^:=\s]+):([^=\s]+)(?:=(.*))?$/.exec(line) ?? [];
    if (name === undefined || version === undefined) throw badLine(index + 1, line);
    const dev = configurations?.split(",").every((configuration) => TEST_CONFIGURATION.test(configuration));
    return [{ id: String(index), name, version, line: index + 1, dev }];
  });
  return { packages };
}

export const gradle: LockFormat = {
  name: "Gradle",
  purlType: "maven",
  path: /(^|[/-])gradle\.lockfile$|(^|\/)dependency-locks\/[^/]+\.lockfile$/,
  start: /^# This is a Gradle generated file/m,
  read,
  upgradeCommand: ({ name }) => ["./gradlew", "dependencies", "--update-locks", name],
};
