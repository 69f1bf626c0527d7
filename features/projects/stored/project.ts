// A project as it is stored: one small document, which names the files that hold its uploads, findings and triage.
import { type Static, Type } from "@sinclair/typebox";
import { PrivateCollection } from "../../../buckets/private/collection.js";
import { sha256 } from "../../../domain/common/canonical-json.js";
import type { Doubt } from "../../../domain/coverage/doubt.js";
import type { RaisedNotice } from "../../../domain/projects/alerts.js";
import type { Counts } from "../../../domain/projects/tracking.js";

const Text = Type.String();
const MaybeText = Type.Union([Text, Type.Null()]);
/** Validates that a value is an object, and gives it the type of the code that wrote it. */
const written = <T>() => Type.Unsafe<T>(Type.Object({}));

/** What keeps an inventory from being known to lack a flaw, whichever flaw that is. */
export interface BlindSpots {
  /** The first few reasons. */
  doubts: Doubt[];
  /** How many components could not be checked. An SBOM that lists none counts as one. */
  components: number;
}

const UploadSchema = Type.Object({
  id: Text,
  version: Text,
  at: Text,
  by: Text,
  /** The file that holds what was read from the upload. */
  inventory: Text,
  /** The files that hold the upload itself. */
  originals: Type.Array(Text),
  components: Type.Number(),
  ecosystems: Type.Array(Text),
  hasVex: Type.Boolean(),
  /** How many packages were left out because only development needs them. */
  omitted: Type.Optional(Type.Number()),
  /** Set if it updated a kept version, and so left the newest version in force. */
  isOfKeptVersion: Type.Optional(Type.Literal(true)),
  /** As they were at the upload. */
  blindSpots: written<BlindSpots>(),
});

export type Upload = Static<typeof UploadSchema>;

const InForceSchema = Type.Object({
  upload: UploadSchema,
  /** The sorted hashes of the keys of its packages, in base64. */
  keys: Text,
  /** As they were at the last scan. */
  blindSpots: written<BlindSpots>(),
});

export type InForce = Static<typeof InForceSchema>;

const ProjectSchema = Type.Object({
  name: Text,
  /** Names its folder of files. A project that is deleted and made again has another. */
  uid: Text,
  owner: MaybeText,
  tags: Type.Array(Text),
  /** The owners and tags that it had before, oldest first. */
  formerDetails: Type.Optional(Type.Array(Type.Object({ owner: MaybeText, tags: Type.Array(Text), until: Text }))),
  createdAt: Text,
  /** Set if it is a watched SBOM. */
  isWatch: Type.Optional(Type.Literal(true)),
  /** The newest upload first, and then that of each other version that is kept in force. */
  inForce: Type.Array(InForceSchema),
  /** The versions that stay in force after a later upload, each with when that began and ended. */
  kept: Type.Array(Type.Object({ version: Text, from: Text, until: MaybeText })),
  files: Type.Object({ uploads: MaybeText, findings: MaybeText, triage: MaybeText }),
  /** The files that it named until lately, which a reader or a back-up may still want. */
  replaced: Type.Array(Type.Object({ file: Text, at: Type.Number() })),
  judged: Type.Object({ generation: Type.Number(), at: Text }),
  /** Set until the workflow has seen it, since the server that last changed it may have had older data. */
  isUnconfirmed: Type.Boolean(),
  counts: written<Counts>(),
  nextChangeAt: MaybeText,
  /** The open findings by severity at the end of each recent day on which they changed. */
  trend: Type.Array(Type.Tuple([Text, Type.Array(Type.Number())])),
  lastNotice: Type.Number(),
  /** The notices that are not yet in an alert. */
  outbox: Type.Array(written<RaisedNotice>()),
});

export type Project = Static<typeof ProjectSchema>;

export const PROJECTS = new PrivateCollection("projects", ProjectSchema);

/** Returns the id of a project's document. A watch of the same name has the same. */
export const projectId = (name: string): string => sha256(name).slice(0, 16);

/** Returns a project with another owner or other tags, and remembers those before for questions about the past. */
export function withDetails(
  project: Project,
  about: Partial<Pick<Project, "tags" | "owner" | "isWatch">>,
  time: string,
): Project {
  const { owner, tags, formerDetails = [], inForce } = project;
  const changed = { ...project, ...about };
  const isSame = changed.owner === owner && changed.tags.join() === tags.join();
  return isSame || inForce.length === 0
    ? changed
    : { ...changed, formerDetails: [...formerDetails, { owner, tags, until: time }] };
}

/** Returns a project with the owner and the tags that it had at a time. */
export function withDetailsAt(project: Project, time: string | undefined): Project {
  const then = time === undefined ? undefined : project.formerDetails?.find(({ until }) => until > time);
  return then ? { ...project, owner: then.owner, tags: then.tags } : project;
}
