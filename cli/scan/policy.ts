import { Refusal } from "../../domain/common/errors.js";
import { iso } from "../../domain/common/time.js";
import { readBaseline } from "../../domain/policy/baseline.js";
import { readIgnores } from "../../domain/policy/ignores.js";
import { type Policy, thresholdsOf } from "../../domain/policy/policy.js";
import type { Settings } from "../settings/settings.js";
import { clockOf } from "../settings/wiring.js";
import { note } from "../terminal/terminal.js";
import { readInput } from "./inputs.js";

/** Reads the gate's policy from the flags and the files that they name. Notes the ignore entries that have expired. */
export async function readPolicy(settings: Settings): Promise<Policy> {
  const { "ignore-file": ignoreFile, baseline } = settings;
  const ignores = ignoreFile === null ? [] : await readInput(ignoreFile, readIgnores, "An ignore file is JSON.");
  const now = iso(clockOf(settings)());
  for (const { id, expires } of ignores.filter((ignore) => ignore.expires < now))
    note(`The ignore entry for ${id} expired on ${expires.slice(0, 10)}.`);
  if (settings.at !== null && settings.at.slice(0, 10) > now.slice(0, 10))
    throw new Refusal(`--at ${settings.at.slice(0, 10)} is in the future.`);
  return {
    ...thresholdsOf(settings["fail-on"] ?? []),
    onlyFixed: settings["only-fixed"],
    allowUnscored: settings["allow-unscored"],
    allowUnloaded: settings["allow-unloaded"],
    strict: settings.strict,
    maxAge: settings["max-age"],
    ignores: ignores.filter(({ expires }) => expires >= now),
    baseline:
      baseline === null
        ? new Map()
        : await readInput(baseline, readBaseline, "A baseline is an earlier scan's JSON output."),
  };
}
