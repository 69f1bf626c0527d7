// The operator's own files. A fault in one refuses all of it, so that no entry is lost in silence.
import { cveId } from "../../domain/claims/ids.js";
import { object, text, texts } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { CHANNEL_NAME, upstreamChannel } from "../../domain/nixpkgs/channels.js";
import type { Override } from "../../domain/nixpkgs/packages.js";

const FIELDS = ["cve", "attribute", "channel", "status", "reason"];

export function readOverrides(document: unknown): Override[] {
  const entries = Array.isArray(document) ? document : object(document).overrides;
  if (!Array.isArray(entries))
    throw new Error('it must be {"overrides": [{"cve": …, "attribute": …, "status": …, "reason": …}]}');
  return entries.map(object).map((entry, index) => {
    const refuse = (problem: string): never => {
      throw new Error(`entry ${index + 1} ${problem}`);
    };
    const word = (field: string): string | null => text(text(entry[field])?.trim());
    // A mistyped "channel" would widen the entry to every channel.
    const stray = Object.keys(entry).find((field) => !FIELDS.includes(field));
    if (stray !== undefined) refuse(`has the unknown field "${shorten(stray, 40)}"`);
    const channel = isPresent(entry.channel) ? upstreamChannel(word("channel") ?? "") : null;
    return {
      cve: cveId(entry.cve) ?? refuse('needs "cve", a CVE id'),
      attribute: /^[\w.+-]+$/.exec(word("attribute") ?? "")?.[0] ?? refuse('needs "attribute", such as openssl'),
      channel:
        channel === null || CHANNEL_NAME.test(channel)
          ? channel
          : refuse('has a "channel" that is not like nixos-24.05'),
      status:
        (["dismissed", "patched"] as const).find((status) => status === word("status")?.toLowerCase()) ??
        refuse('needs "status": dismissed or patched'),
      reason: word("reason") ?? refuse('has no "reason"'),
    };
  });
}

/** From each attribute to those that it depends on directly. */
export function readDependencyGraph(document: unknown): Record<string, string[]> {
  const entries = Object.entries(object(object(document).dependencies));
  if (entries.length === 0) throw new Error('it must be {"dependencies": {"ATTRIBUTE": ["ITS DEPENDENCY", …]}}');
  const odd = entries.find(([, needs]) => !Array.isArray(needs) || texts(needs).length < needs.length);
  if (odd) throw new Error(`the dependencies of "${shorten(odd[0], 60)}" are not a list of attributes`);
  return Object.fromEntries(entries.map(([attribute, needs]) => [attribute, texts(needs)]));
}
