import { type TProperties, type TSchema, Type } from "@sinclair/typebox";
import { SEVERITIES } from "../../domain/claims/severity.js";
import { STATES } from "../../domain/coverage/health.js";
import { BASES } from "../../domain/history/basis.js";

export const nullable = <T extends TSchema>(schema: T) => Type.Union([schema, Type.Null()]);
export const oneOf = <const Word extends string>(words: readonly Word[], options: object = {}) =>
  Type.Unsafe<Word>({ type: "string", enum: [...words], ...options });
export const mapOf = (value: TSchema, description?: string) =>
  Type.Object({}, { additionalProperties: value, description });

export const Text = Type.String();
export const Texts = Type.Array(Text);
export const MaybeText = nullable(Text);
export const Count = Type.Integer({ minimum: 0 });
export const Time = Type.String({ format: "date-time" });
export const Hash = Type.String({ pattern: "^[0-9a-f]{64}$" });
export const Severity = oneOf(SEVERITIES);
export const Score = Type.Number({ minimum: 0, maximum: 10 });
export const Anything = Type.Unknown();
export const FieldChanges = Type.Array(Type.Object({ field: Text, from: Anything, to: Anything }));

export const condition = {
  state: oneOf(STATES),
  dataAsOf: nullable(Time),
  ageHours: nullable(Count),
  reason: MaybeText,
};

export const Coverage = mapOf(Type.Object(condition), "The condition of each source that this answer draws on");
export const Gaps = Type.Array(Text, {
  description: "The sources whose silence proves nothing here: not loaded, stale, failing or quarantined",
});

/** Returns the schema of a successful answer, with the given members between `success` and `timestamp`. */
export const envelope = (members: TProperties) =>
  Type.Object({ success: Type.Literal(true), ...members, timestamp: Time });

export const ErrorBody = Type.Object({
  success: Type.Literal(false),
  error: Text,
  code: Type.Optional(Text),
  hint: Type.Optional(Text),
  timestamp: Time,
});

export const BasisBySource = mapOf(oneOf(BASES));
