// The routes that show, change and delete one project without scanning it.
import { Type } from "@sinclair/typebox";
import { RequestFailed } from "../../../domain/common/errors.js";
import { noSuchProject } from "../../../features/access/guard.js";
import { deleteProject } from "../../../features/projects/changes.js";
import { overviewAt, overviewOf } from "../../../features/projects/overview.js";
import { requireProject } from "../../../features/projects/read.js";
import { decodeInventory } from "../../../features/projects/stored/inventory-file.js";
import type { Upload } from "../../../features/projects/stored/project.js";
import { folderOf } from "../../../features/projects/stored/revisions.js";
import { defineRoute } from "../../http/route.js";
import { envelope, Text } from "../../wire/common.js";
import {
  AT,
  NO_SUCH_PROJECT,
  PAGE,
  pageOf,
  PAGING,
  pastTime,
  ProjectName,
  ProjectRow,
  UploadRow,
} from "../../wire/projects.js";
import { projectOf } from "./request.js";

export function uploadRow({ id, version, at, by, components, originals }: Upload) {
  return { id, version, at, by, components, files: originals.length };
}

const ofOne = { params: ProjectName, errors: NO_SUCH_PROJECT };

export const PROJECT_ROUTES = [
  defineRoute({
    ...ofOne,
    method: "GET",
    path: "/projects/:name",
    role: "viewer",
    operationId: "getProject",
    summary: "One project with its counts, and its uploads from the newest back",
    query: Type.Object({ ...AT, ...PAGING }),
    response: envelope({ data: Type.Object({ ...ProjectRow.properties, uploads: Type.Array(UploadRow), ...PAGE }) }),
    async handle(request) {
      const { query, context, services } = request;
      const at = pastTime(query.at, context.now);
      const { project, uploads } = await requireProject(services.store, projectOf(request, "viewer").name);
      const entries = [{ id: "", project, hashes: [] }];
      const { projects } =
        at === undefined ? overviewOf(entries, context.now) : await overviewAt(services.store.bucket, entries, at);
      if (projects.length === 0) throw noSuchProject();
      const { items, page } = pageOf(uploads.filter((upload) => at === undefined || upload.at <= at).reverse(), query);
      return { members: { data: { ...projects[0], uploads: items.map(uploadRow), ...page } } };
    },
  }),
  defineRoute({
    ...ofOne,
    method: "DELETE",
    path: "/projects/:name",
    role: "admin",
    changesState: true,
    operationId: "deleteProject",
    summary: "Deletes a project with its uploads, findings and triage",
    response: envelope({ data: Type.Object({ deleted: Text }) }),
    async handle(request) {
      const { name } = projectOf(request, "admin");
      if (!(await deleteProject(request.services.store.bucket, name))) throw noSuchProject();
      return { members: { data: { deleted: name } } };
    },
  }),
  defineRoute({
    method: "GET",
    path: "/projects/:name/uploads/:id",
    role: "viewer",
    operationId: "downloadUpload",
    summary: "One file of an upload, as it was sent",
    params: Type.Object({
      ...ProjectName.properties,
      id: Type.String({ description: "The upload's id", examples: ["ID"] }),
    }),
    query: Type.Object({ file: Type.Integer({ minimum: 0, default: 0, description: "Which of its files" }) }),
    errors: { 404: "There is no such project, upload or file" },
    produces: "application/octet-stream",
    response: Text,
    async handle(request) {
      const { params, query, services } = request;
      const { project, uploads } = await requireProject(services.store, projectOf(request, "viewer").name);
      const upload = uploads.find(({ id }) => id === params.id);
      const original = upload?.originals[query.file];
      if (!upload || original === undefined)
        throw new RequestFailed("not_found", "The project has no such upload or file", { code: "NOT_FOUND" });
      const folder = folderOf(services.store.bucket, project);
      const { paths } = decodeInventory(await folder.read(upload.inventory));
      const name = encodeURIComponent((paths[query.file] ?? "").toWellFormed()).replace(/['()*]/g, "_");
      const headers = { "Content-Disposition": `attachment; filename*=UTF-8''${name}` };
      return { text: await folder.read(original), type: "application/octet-stream", headers };
    },
  }),
];
