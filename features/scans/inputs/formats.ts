// The lock-file formats that can be read. A new one needs its reader, and one line here.
import { actions } from "./actions.js";
import { bundler } from "./bundler.js";
import { cargo } from "./cargo.js";
import { composer } from "./composer.js";
import type { TextFile } from "./file-set.js";
import type { LockFormat } from "./format.js";
import { goModules } from "./go.js";
import { bun } from "./javascript/bun.js";
import { npm } from "./javascript/npm.js";
import { pnpm } from "./javascript/pnpm.js";
import { yarnBerry, yarnClassic } from "./javascript/yarn.js";
import { gradle } from "./jvm/gradle.js";
import { maven } from "./jvm/maven.js";
import { mix } from "./mix.js";
import { nuget } from "./nuget.js";
import { pub } from "./pub.js";
import { pipenv } from "./python/pipenv.js";
import { poetry } from "./python/poetry.js";
import { requirements } from "./python/requirements.js";
import { uv } from "./python/uv.js";
import { renv } from "./renv.js";
import { swift } from "./swift.js";

/** Where the start of a file fits several formats, the first counts. So the loosest patterns come last. */
export const LOCK_FORMATS: readonly LockFormat[] = [
  ...[bun, npm, yarnBerry, yarnClassic, pnpm],
  ...[poetry, uv, pipenv, cargo, bundler, composer, nuget, gradle, maven, mix, pub, swift, renv],
  ...[goModules, actions, requirements],
];

const START_LENGTH = 8192;

export function formatsNamedBy(path: string): LockFormat[] {
  const lowerCase = path.toLowerCase();
  return LOCK_FORMATS.filter((format) => format.path.test(lowerCase));
}

function formatByStart(formats: readonly LockFormat[], { text }: TextFile): LockFormat | undefined {
  const start = text.slice(0, START_LENGTH);
  return formats.find((format) => format.start?.test(start));
}

/** Returns a file's format by its name. Where two formats share the name, its start decides, or else the later counts. */
export function formatByName(file: TextFile): LockFormat | undefined {
  const named = formatsNamedBy(file.path);
  return (named.length > 1 ? formatByStart(named, file) : undefined) ?? named.at(-1);
}

/** Returns the format of a file that a user named, whatever it is called. */
export function formatOfNamed(file: TextFile): LockFormat | undefined {
  return formatByName(file) ?? formatByStart(LOCK_FORMATS, file);
}
