// Reads flake.lock. It pins whole repositories and names no package, so it gives no components.
import { type JsonObject, object, text } from "../../../../domain/common/json.js";
import { counted } from "../../../../domain/common/text.js";
import { DAY, iso, SECOND } from "../../../../domain/common/time.js";
import { doubt, type Doubt } from "../../../../domain/coverage/doubt.js";
import type { Pin } from "../../../../domain/scan/result.js";
import { checkFormatVersion, lacks } from "../format.js";
import { parseJson } from "../syntax/json.js";
import { members } from "../syntax/tree.js";

export const FLAKE_PATH = /(^|\/)flake\.lock$/;
export const FLAKE_START = /^\{\s*"nodes"/;

const RELEASE = /\b(nixos|nixpkgs|release)-(unstable|\d\d\.\d\d)(-(small|darwin))?/;
/** The last time that a date can show, in seconds. */
const LATEST_TIME = 8.64e12;

function pinOf(input: string, node: JsonObject, now: number): Pin {
  const locked = object(node.locked);
  const original = object(node.original);
  const repository = `${text(locked.type) ?? ""}:${text(locked.owner) ?? ""}/${text(locked.repo) ?? ""}`;
  const address = (text(locked.url) ?? text(locked.path) ?? "").replace(/\/\/[^/]*@/, "//");
  const source = locked.repo === undefined ? address : repository;
  const isNixpkgs = /\/nixpkgs(\.git)?$|nixexprs\.tar/i.test(source);
  const { lastModified } = locked;
  const time = typeof lastModified === "number" && lastModified > 0 && lastModified < LATEST_TIME ? lastModified : null;
  return {
    input,
    source,
    revision: text(locked.rev),
    isNixpkgs,
    release: isNixpkgs ? (RELEASE.exec(text(original.ref ?? original.url) ?? "")?.[0] ?? null) : null,
    lastModified: time === null ? null : iso(time * SECOND),
    ageDays: time === null ? null : Math.max(0, Math.floor((now - time * SECOND) / DAY)),
  };
}

function describePin({ input, release, lastModified, ageDays }: Pin): string {
  const age = ageDays === null ? "" : ` of ${lastModified?.slice(0, 10) ?? ""}, ${counted(ageDays, "day")} old`;
  return `${input} at ${release ?? "a commit"}${age}`;
}

export function readFlakeLock(json: string, now: number): { pins: Pin[]; doubt: Doubt } {
  const { root } = parseJson(json);
  checkFormatVersion(root.version, 7);
  if (root.nodes === undefined) throw lacks('"nodes"');
  const pins = members(root.nodes).flatMap(([input, node]) => (node.locked ? [pinOf(input, node, now)] : []));
  const ofNixpkgs = pins.filter(({ isNixpkgs }) => isNixpkgs).slice(0, 3);
  const pinned = ofNixpkgs.length > 0 ? ofNixpkgs.map(describePin).join("; ") : counted(pins.length, "input");
  const reason = `it pins ${pinned}, and names no packages; run: nix build && vulnlake scan --nix-closure ./result`;
  return { pins, doubt: doubt("incomplete_file", reason) };
}
