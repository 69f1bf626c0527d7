// Reads what a request to scan holds: the SBOM, its VEX statements and the gate's policy.
import { Type } from "@sinclair/typebox";
import { BadInput, badRequest } from "../../domain/common/errors.js";
import { isObject, object, text } from "../../domain/common/json.js";
import { shorten } from "../../domain/common/text.js";
import { durationOf, iso } from "../../domain/common/time.js";
import { TooMuchWork } from "../../domain/common/work.js";
import { readBaseline } from "../../domain/policy/baseline.js";
import { readIgnores } from "../../domain/policy/ignores.js";
import { DEFAULT_POLICY, FAIL_ON, type Policy, thresholdsOf } from "../../domain/policy/policy.js";
import { embeddedVex, readVex } from "../../domain/policy/vex/read.js";
import type { VexStatement } from "../../domain/policy/vex/statement.js";
import type { Sbom } from "../../domain/sbom/component.js";
import { readSbom, withSubject } from "../../domain/sbom/read.js";
import type { DocumentLimits } from "../http/limits.js";
import { Anything, oneOf, Text } from "./common.js";

const Flag = Type.Optional(Type.Boolean());

const PolicyBody = Type.Object(
  {
    failOn: Type.Optional(Type.Array(oneOf(FAIL_ON))),
    onlyFixed: Flag,
    allowUnscored: Flag,
    allowUnloaded: Flag,
    strict: Flag,
    maxAge: Type.Optional(Type.String({ examples: ["36h", "7d"] })),
    ignore: Type.Optional(Type.Array(Type.Object({ id: Text, reason: Text, expires: Text }))),
    baseline: Type.Optional(Type.Object({}, { description: "An earlier scan" })),
  },
  { description: "What passes the gate. Without it, every finding fails" },
);

export const SBOM_MEMBERS = {
  sbom: Type.Optional(Type.Object({})),
  vex: Type.Optional(Anything),
  subject: Type.Optional(Type.String({ description: "The purl of what the SBOM describes, if it names none" })),
};
export const POLICY_MEMBER = { policy: Type.Optional(PolicyBody) };

/** Runs `read`. If that refuses the input as too large, adds to the message the setting that sets the limit. */
export function withinLimits<T>({ profile }: DocumentLimits, read: () => T): T {
  try {
    return read();
  } catch (error) {
    // The thread words the limits on work itself, once no later lane is left to try.
    throw error instanceof BadInput && error.kind === "too_large" && !(error instanceof TooMuchWork)
      ? new BadInput("too_large", `${error.message} That is the limit with --limits ${profile}.`)
      : error;
  }
}

/**
 * Returns the members of a body of the form `{sbom, vex, subject, policy}`. If the body is the SBOM itself, only `vex`
 * is taken from it, so that the document's own fields are not mistaken for the others.
 */
function requestMembers(body: unknown): Record<string, unknown> {
  return object(body).sbom === undefined ? { vex: object(body).vex } : object(body);
}

export function readScanRequest(body: unknown, limits: DocumentLimits): { sbom: Sbom; vex: VexStatement[] } {
  const { sbom: document = body, vex, subject = null } = requestMembers(body);
  if (subject !== null && typeof subject !== "string") throw badRequest('"subject" must be a purl');
  const sbom = withinLimits(limits, () => readSbom(document ?? body, limits.components));
  return { sbom: withSubject(sbom, subject), vex: [...embeddedVex(document), ...readVex(vex)] };
}

export function readPolicy(body: unknown, now: number): Policy {
  return policyOf(requestMembers(body).policy ?? {}, now);
}

/**
 * Reads the gate's policy. A misspelt member is refused, because ignoring it would make the gate behave differently
 * from what the caller expects.
 */
export function policyOf(policy: unknown, now: number): Policy {
  if (!isObject(policy)) throw badRequest('"policy" must be an object');
  const unknownMember = Object.keys(policy).find((member) => !Object.hasOwn(PolicyBody.properties, member));
  if (unknownMember !== undefined) throw badRequest(`"policy" has the unknown member "${shorten(unknownMember, 40)}"`);
  const refuse = (member: string, rule: string): never => {
    throw badRequest(`"policy.${member}" must be ${rule}`);
  };
  const flag = (member: string): boolean => {
    const value = policy[member] ?? false;
    return typeof value === "boolean" ? value : refuse(member, "true or false");
  };
  const { failOn = [], maxAge, ignore = [], baseline } = policy;
  const words = [failOn].flat().map((word: unknown) => FAIL_ON.find((known) => known === text(word)?.toLowerCase()));
  return {
    ...thresholdsOf(words.map((word) => word ?? refuse("failOn", `a list of ${FAIL_ON.join(", ")}`))),
    onlyFixed: flag("onlyFixed"),
    allowUnscored: flag("allowUnscored"),
    allowUnloaded: flag("allowUnloaded"),
    strict: flag("strict"),
    maxAge: maxAge === undefined ? null : (durationOf(text(maxAge) ?? "") ?? refuse("maxAge", "like 36h, 7d or 2w")),
    ignores: readIgnores({ ignore }).filter(({ expires }) => expires >= iso(now)),
    baseline: baseline === undefined ? DEFAULT_POLICY.baseline : readBaseline(baseline),
  };
}
