// Parses the operator's own files. One faulty entry refuses the whole file, so that no entry is silently lost.
import { cveId } from "../../domain/claims/ids.js";
import { type JsonObject, object, text, texts } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { CHANNEL_NAME, upstreamChannel } from "../../domain/nixpkgs/channels.js";
import type { Override } from "../../domain/nixpkgs/packages.js";

const FIELDS = ["cve", "attribute", "channel", "status", "reason"];

export function readOverrides(document: unknown): Override[] {
  const entries = Array.isArray(document) ? document : object(document).overrides;
  if (!Array.isArray(entries))
    throw new Error('it must be {"overrides": [{"cve": …, "attribute": …, "status": …, "reason": …}]}');
  return entries.map((entry, index) => parseOverride(object(entry), index + 1));
}

function parseOverride(entry: JsonObject, position: number): Override {
  function refuse(problem: string): never {
    throw new Error(`entry ${position} ${problem}`);
  }
  const trimmed = (field: string): string => text(entry[field])?.trim() ?? "";

  // A mistyped "channel" would widen the entry to every channel.
  const unknownField = Object.keys(entry).find((field) => !FIELDS.includes(field));
  if (unknownField !== undefined) refuse(`has the unknown field "${shorten(unknownField, 40)}"`);
  const cve = cveId(entry.cve);
  if (cve === null) refuse('needs "cve", a CVE id');
  const attribute = trimmed("attribute");
  if (!/^[\w.+-]+$/.test(attribute)) refuse('needs "attribute", such as openssl');
  const channel = isPresent(entry.channel) ? upstreamChannel(trimmed("channel")) : null;
  if (channel !== null && !CHANNEL_NAME.test(channel)) refuse('has a "channel" that is not like nixos-24.05');
  const status = trimmed("status").toLowerCase();
  if (status !== "dismissed" && status !== "patched") refuse('needs "status": dismissed or patched');
  const reason = trimmed("reason");
  if (reason === "") refuse('has no "reason"');
  return { cve, attribute, channel, status, reason };
}

/** Returns a map from each attribute to those that it depends on directly. */
export function readDependencyGraph(document: unknown): Record<string, string[]> {
  const entries = Object.entries(object(object(document).dependencies));
  if (entries.length === 0) throw new Error('it must be {"dependencies": {"ATTRIBUTE": ["ITS DEPENDENCY", …]}}');
  const invalid = entries.find(([, needs]) => !Array.isArray(needs) || texts(needs).length < needs.length);
  if (invalid) throw new Error(`the dependencies of "${shorten(invalid[0], 60)}" are not a list of attributes`);
  return Object.fromEntries(entries.map(([attribute, needs]) => [attribute, texts(needs)]));
}
