// The SBOMs that an operator watches, as they are stored.
import { type Static, Type } from "@sinclair/typebox";
import { PrivateCollection } from "../../../buckets/private/collection.js";
import type { Bucket } from "../../../buckets/storage/bucket.js";
import type { Severity } from "../../../domain/claims/severity.js";
import { sha256 } from "../../../domain/common/canonical-json.js";
import type { Finding } from "../../../domain/matching/findings.js";
import type { VexStatement } from "../../../domain/policy/vex/statement.js";
import type { Sbom } from "../../../domain/sbom/component.js";

export const WATCH_KINDS = ["watch_finding", "watch_kev"] as const;

export interface WatchEvent {
  seq: number;
  kind: (typeof WATCH_KINDS)[number];
  observedAt: string;
  id: string;
  severity: Severity;
  detail: { watch: string; purl: string | null; name: string | null; version: string | null; finding: Finding };
}

const MaybeText = Type.Union([Type.String(), Type.Null()]);

// The nested documents are validated as far as a scan or a delivery relies on them.
const StoredSbom = Type.Object({
  components: Type.Array(Type.Object({ purl: MaybeText, name: MaybeText, version: MaybeText })),
  subject: Type.Array(Type.Object({})),
});
const StoredVex = Type.Object({ ids: Type.Array(Type.String()), targets: Type.Array(Type.Object({})) });
const StoredEvent = Type.Object({
  seq: Type.Number(),
  kind: Type.String(),
  observedAt: Type.String(),
  detail: Type.Object({}),
});

const WatchSchema = Type.Object({
  /** New for each `watch add`, so that a cursor of an earlier watch with this name does not apply. */
  uid: Type.String(),
  name: Type.String(),
  sbom: Type.Unsafe<Sbom>(StoredSbom),
  vex: Type.Array(Type.Unsafe<VexStatement>(StoredVex)),
  /** The generation that it was last scanned against. */
  generation: Type.Number(),
  /** Whether each finding was in KEV, by component and advisory. */
  known: Type.Record(Type.String(), Type.Boolean()),
  lastEvent: Type.Number(),
  events: Type.Array(Type.Unsafe<WatchEvent>(StoredEvent)),
});

export type Watch = Static<typeof WatchSchema>;

export const WATCHES = new PrivateCollection("watches", WatchSchema);

export const watchDocument = (bucket: Bucket, name: string) => WATCHES.document(bucket, sha256(name).slice(0, 16));

export const allWatches = (bucket: Bucket): Promise<Watch[]> => WATCHES.readAll(bucket);
