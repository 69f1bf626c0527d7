// The part of Dependency-Track's API that CI steps use to upload a BOM. Its project is one version of ours.
import { Type } from "@sinclair/typebox";
import { hasRoleIn, type Identity } from "../../../domain/access/roles.js";
import { sha256 } from "../../../domain/common/canonical-json.js";
import { badRequest, RequestFailed } from "../../../domain/common/errors.js";
import { type JsonObject, object, text } from "../../../domain/common/json.js";
import { readLine, readLines, readProjectName } from "../../../domain/projects/text.js";
import { parseDocument } from "../../../domain/sbom/document.js";
import { noSuchProject, requireRoleIn } from "../../../features/access/guard.js";
import type { ProjectContext } from "../../../features/projects/judge.js";
import { requireProject } from "../../../features/projects/read.js";
import { type Project, projectId, PROJECTS, type Upload } from "../../../features/projects/stored/project.js";
import { readList } from "../../../features/projects/stored/revisions.js";
import { DEFAULT_VERSION, uploadInventory } from "../../../features/projects/upload.js";
import { callerOf } from "../../http/access.js";
import { parseForm } from "../../http/request-body.js";
import { defineRoute, type DocumentRequest } from "../../http/route.js";
import { Count, Text } from "../../wire/common.js";
import { NO_SUCH_PROJECT } from "../../wire/projects.js";
import { NOT_LOADED } from "../cve-lookup.js";
import { readScan } from "../scan.js";

type Store = Pick<ProjectContext, "bucket">;

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** The first half of a version's UUID is its project's id, so it can be found without a list of all projects. */
function uuidOf(name: string, version: string): string {
  const digits = projectId(name) + sha256(version).slice(0, 16);
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

async function findByUuid(
  { bucket }: Store,
  caller: Identity,
  uuid: string,
): Promise<{ project: Project; upload: Upload }> {
  if (!UUID.test(uuid)) throw badRequest("That is not a project's UUID");
  const project = await PROJECTS.document(bucket, uuid.toLowerCase().replaceAll("-", "").slice(0, 16)).read();
  if (!project || !hasRoleIn(caller, "viewer", project.name)) throw noSuchProject();
  const uploads = await readList(bucket, project, "uploads");
  const upload = uploads.findLast(({ version }) => uuidOf(project.name, version) === uuid.toLowerCase());
  if (!upload) throw noSuchProject();
  return { project, upload };
}

function describeVersion({ name, tags, inForce }: Project, { version, at }: Upload): object {
  const active = inForce.some(({ upload }) => upload.version === version);
  const isLatest = inForce[0]?.upload.version === version;
  const tagList = tags.map((tag) => ({ name: tag }));
  return {
    uuid: uuidOf(name, version),
    name,
    version,
    classifier: "APPLICATION",
    active,
    isLatest,
    tags: tagList,
    lastBomImport: Date.parse(at),
  };
}

interface Submission {
  fields: JsonObject;
  bom: Uint8Array;
}

/** Reads a form with the BOM as a file or a field, or JSON with the BOM in base64. */
async function parseSubmission(bytes: Uint8Array, { contentType }: { contentType: string }): Promise<Submission> {
  const isForm = /^multipart\//i.test(contentType);
  const { bom, ...fields } = isForm
    ? Object.fromEntries(await parseForm(bytes, contentType))
    : object(parseDocument(bytes));
  if (bom instanceof Blob) return { fields, bom: new Uint8Array(await bom.arrayBuffer()) };
  if (typeof bom !== "string" || bom === "") throw badRequest('The request has no "bom"');
  if (!isForm && /[^\w\s+/=-]/.test(bom)) throw badRequest('"bom" must be in base64');
  return { fields, bom: Buffer.from(bom, isForm ? "utf8" : "base64") };
}

async function targetOf(store: Store, caller: Identity, { project: uuid, projectName, projectVersion }: JsonObject) {
  if (text(uuid)) {
    const { project, upload } = await findByUuid(store, caller, String(text(uuid)));
    return { name: project.name, version: upload.version };
  }
  const given = typeof projectVersion === "number" ? String(projectVersion) : projectVersion;
  const version = text(given) ? readLine(given, "A version") : DEFAULT_VERSION;
  return { name: readProjectName(projectName), version };
}

/** JSON has the tags as a list of `{name}`, and a form has them with commas. */
function tagsIn({ projectTags }: JsonObject): { tags?: string[] } {
  const given = Array.isArray(projectTags) ? projectTags.map((tag: unknown) => object(tag).name ?? tag) : projectTags;
  const tags = readLines(given ?? [], "The tags");
  return tags.length > 0 ? { tags } : {};
}

async function takeBom(request: Omit<DocumentRequest, "query" | "params">) {
  const { context } = request;
  const { fields, bom } = request.body as Submission;
  const caller = callerOf(request);
  const { name, version } = await targetOf(context, caller, fields);
  requireRoleIn(caller, "uploader", name);
  const files = [{ path: "bom", bytes: bom, isNamed: true }];
  const { inputs, options } = context.metered(() => readScan({ files, members: {} }, {}, request));
  const createsProject = fields.autoCreate === true || text(fields.autoCreate)?.toLowerCase() === "true";
  const { upload } = await uploadInventory(context, {
    name,
    version,
    by: caller.name,
    files,
    inputs,
    options,
    about: tagsIn(fields),
    admits(stored) {
      if (stored || createsProject) return true;
      throw new RequestFailed("not_found", "There is no such project, and autoCreate is not set", {
        code: "PROJECT_NOT_FOUND",
      });
    },
  });
  return { json: { token: upload.id, projectUuid: uuidOf(name, version) } };
}

const uploadRoutes = (["PUT", "POST"] as const).map((method) =>
  defineRoute({
    method,
    path: "/bom",
    role: "uploader",
    changesState: true,
    operationId: method === "PUT" ? "putBom" : "postBom",
    summary: `Dependency-Track's upload of a BOM, ${method === "PUT" ? "as JSON with the BOM in base64" : "as a form"}`,
    body: Type.Object({
      bom: Text,
      project: Type.Optional(Type.String({ description: "A UUID from the look-up, in place of name and version" })),
      projectName: Type.Optional(Text),
      projectVersion: Type.Optional(Text),
      projectTags: Type.Optional(Type.Array(Type.Object({ name: Text }))),
      autoCreate: Type.Optional(Type.Boolean()),
    }),
    errors: { ...NO_SUCH_PROJECT, 422: "The BOM is of no supported format", ...NOT_LOADED },
    response: Type.Object({ token: Text, projectUuid: Text }),
    parseBody: parseSubmission,
    onDocument: takeBom,
  }),
);

const ByUuid = Type.Object({ uuid: Type.String({ examples: ["00000000-0000-4000-8000-000000000000"] }) });

const tokenRoutes = Object.entries({ getBomToken: "/bom/token/:uuid", getEventToken: "/event/token/:uuid" }).map(
  ([operationId, path]) =>
    defineRoute({
      method: "GET",
      path,
      role: "viewer",
      operationId,
      summary: "Whether an upload is still being processed. It never is, since it is judged before it is answered",
      params: ByUuid,
      response: Type.Object({ processing: Type.Boolean() }),
      handle({ params }) {
        if (!UUID.test(params.uuid)) throw badRequest("That is not an upload's token");
        return { document: { processing: false } };
      },
    }),
);

const lookingUp = {
  method: "GET",
  role: "viewer",
  errors: NO_SUCH_PROJECT,
  response: Type.Object({
    uuid: Text,
    name: Text,
    version: Text,
    active: Type.Boolean(),
    tags: Type.Array(Type.Object({ name: Text })),
    lastBomImport: Count,
  }),
} as const;

export const DEPENDENCY_TRACK_ROUTES = [
  ...uploadRoutes,
  ...tokenRoutes,
  defineRoute({
    ...lookingUp,
    path: "/project/lookup",
    operationId: "lookUpProject",
    summary: "Dependency-Track's look-up of a project by name and version",
    query: Type.Object({
      name: Type.String({ examples: ["shop"] }),
      version: Type.String({ default: DEFAULT_VERSION }),
    }),
    async handle(request) {
      const name = readProjectName(request.query.name);
      requireRoleIn(callerOf(request), "viewer", name);
      const { project, uploads } = await requireProject(request.services.store, name);
      const upload = uploads.findLast(({ version }) => version === (request.query.version || DEFAULT_VERSION));
      if (!upload) throw noSuchProject();
      return { document: describeVersion(project, upload) };
    },
  }),
  defineRoute({
    ...lookingUp,
    path: "/project/:uuid",
    operationId: "getProjectByUuid",
    summary: "Dependency-Track's look-up of a project by UUID",
    params: ByUuid,
    async handle(request) {
      const { project, upload } = await findByUuid(request.services.store, callerOf(request), request.params.uuid);
      return { document: describeVersion(project, upload) };
    },
  }),
];
