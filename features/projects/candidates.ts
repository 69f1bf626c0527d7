// Finds the uploads of a project that a question about some packages has to look into.
import type { Bucket } from "../../buckets/storage/bucket.js";
import { uploadsInForce } from "./judge.js";
import type { Entry } from "./portfolio.js";
import { sharesHash } from "./stored/keys.js";
import type { BlindSpots, Upload } from "./stored/project.js";
import { readList } from "./stored/revisions.js";

export const PARALLEL_PROJECTS = 16;

export interface Candidate {
  upload: Upload;
  blindSpots: BlindSpots;
  /** False when it is certain to have none of the packages. */
  mayHaveIt: boolean;
}

/** Returns the uploads that were in force at a time, or are now. The newest comes first. */
export async function candidatesIn(
  bucket: Bucket,
  { project, hashes }: Entry,
  wanted: ReadonlySet<number>,
  at?: string,
): Promise<Candidate[]> {
  const current = project.inForce.map(({ upload, blindSpots }, index) => {
    const own = hashes[index];
    return {
      upload,
      blindSpots: at === undefined ? blindSpots : upload.blindSpots,
      mayHaveIt: !own || sharesHash(own, wanted),
    };
  });
  const isAsNow = at === undefined || (project.kept.length === 0 && current.every(({ upload }) => upload.at <= at));
  if (isAsNow) return current;
  if (project.createdAt > at) return [];
  const then = uploadsInForce(project, await readList(bucket, project, "uploads"), at);
  return then.map(
    (upload) =>
      current.find((one) => one.upload.id === upload.id) ?? {
        upload,
        blindSpots: upload.blindSpots,
        mayHaveIt: wanted.size > 0,
      },
  );
}
