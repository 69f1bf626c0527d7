// A VEX statement, whatever format it came in. Watched SBOMs store these, so a field that is added must be optional.
import type { Purl } from "../../matching/ecosystems/purl.js";
import type { VexMark } from "../../matching/findings.js";

/** The reasons that VEX gives for why a product is not affected. */
export const JUSTIFICATIONS = [
  "component_not_present",
  "vulnerable_code_not_present",
  "vulnerable_code_not_in_execute_path",
  "vulnerable_code_cannot_be_controlled_by_adversary",
  "inline_mitigations_already_exist",
] as const;

/** CycloneDX's own word for each of those. */
export const CYCLONEDX_JUSTIFICATIONS: Record<(typeof JUSTIFICATIONS)[number], string> = {
  component_not_present: "requires_dependency",
  vulnerable_code_not_present: "code_not_present",
  vulnerable_code_not_in_execute_path: "code_not_reachable",
  vulnerable_code_cannot_be_controlled_by_adversary: "requires_environment",
  inline_mitigations_already_exist: "protected_by_mitigating_control",
};

/** Returns the justification that a word of either format stands for, if it is one. */
export function justificationOf(word: string | null): (typeof JUSTIFICATIONS)[number] | undefined {
  if (word?.startsWith("protected_")) return "inline_mitigations_already_exist";
  if (word === "requires_configuration") return "vulnerable_code_cannot_be_controlled_by_adversary";
  return JUSTIFICATIONS.find((known) => known === word || CYCLONEDX_JUSTIFICATIONS[known] === word);
}

/** Something that a statement names. */
export interface VexProduct {
  /**
   * The product as the statement writes it. Unless `foreign` is set, this also counts as an id within the scanned SBOM.
   */
  name: string;
  purl: Purl | null;
  /** Set when the statement comes from another document, whose ids mean nothing in the scanned SBOM. */
  foreign?: true;
  /** The name and version of a product that has no purl. */
  called?: { name: string; version: string | null };
  /** The document that the statement comes from, by its serial number. */
  statedIn?: string;
}

/** A version or a `vers:` range, with what CycloneDX says of it. */
export interface VersionStatus {
  version: string | null;
  range: string | null;
  status: "affected" | "unaffected" | "unknown" | null;
}

export interface VexTarget extends VexProduct {
  /** When given, the statement is only about these versions. Release 0.1.0 stored them as text. */
  versions?: (VersionStatus | string)[];
  /** The product that it is a part of. */
  within?: VexProduct;
}

export interface VexStatement extends Omit<VexMark, "status"> {
  /** The statement's status, or null where only its versions have one. */
  status: VexMark["status"] | null;
  /** The flaw's ids, in upper case. */
  ids: string[];
  targets: VexTarget[];
  time: string;
}
