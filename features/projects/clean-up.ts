// Checks the files that projects need, and removes those that none needs any more.
import { allPrivateFiles, PrivateFolder } from "../../buckets/private/files.js";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { DamagedFile } from "../../buckets/storage/digests.js";
import { groupBy, isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { DAY } from "../../domain/common/time.js";
import { ALERTS, ALERTS_KEPT } from "./alerts.js";
import { type Project, PROJECTS } from "./stored/project.js";
import { folderOf, PROJECT_CHANGES, readList, REPLACED_FILE_KEPT } from "./stored/revisions.js";

/** Returns the names of all the files that a project needs. */
export async function filesNamedBy(bucket: Bucket, project: Project): Promise<string[]> {
  const uploads = await readList(bucket, project, "uploads");
  const ofUploads = uploads.flatMap(({ inventory, originals }) => [inventory, ...originals]);
  return [...new Set([...Object.values(project.files).filter(isPresent), ...ofUploads])];
}

/** Reads every file of every project against its hash, and returns a message for each project that has a bad one. */
export async function damageToProjects(bucket: Bucket): Promise<string[]> {
  const problems: string[] = [];
  await mapConcurrently(await PROJECTS.documents(bucket), 4, async (document) => {
    try {
      const project = await document.read();
      if (project) for (const name of await filesNamedBy(bucket, project)) await folderOf(bucket, project).read(name);
    } catch (error) {
      if (!(error instanceof DamagedFile)) throw error;
      problems.push(error.message);
    }
  });
  return problems;
}

/** Removes old entries of the logs, and the files that were replaced, or that a change which failed has left. */
export async function cleanUpProjects(bucket: Bucket, now: number): Promise<void> {
  // The files are listed before the documents are read, so one that is put in force meanwhile is named or unlisted.
  const files = await allPrivateFiles(bucket);
  const old = files.filter(
    ({ folder, modifiedAt }) => folder.startsWith("projects/") && now - modifiedAt > REPLACED_FILE_KEPT,
  );
  const byFolder = groupBy(old, ({ folder }) => folder);
  for (const document of old.length > 0 ? await PROJECTS.documents(bucket) : []) {
    const project = await document.read();
    const folder = `projects/${project?.uid ?? ""}`;
    if (!project || !byFolder.has(folder)) continue;
    const recent = project.replaced.filter(({ at }) => now - at < REPLACED_FILE_KEPT).map(({ file }) => file);
    const needed = new Set([...recent, ...(await filesNamedBy(bucket, project))]);
    byFolder.set(folder, byFolder.get(folder)?.filter(({ name }) => !needed.has(name)) ?? []);
  }
  for (const [folder, unwanted] of byFolder)
    await new PrivateFolder(bucket, folder).remove(unwanted.map(({ name }) => name));
  await PROJECT_CHANGES.removeBefore(bucket, now - DAY);
  await ALERTS.removeBefore(bucket, now - ALERTS_KEPT);
}
