// The pages and forms of one project. Each scans its inventory, so it is answered on a thread.
import { text } from "../../../../domain/common/json.js";
import { iso } from "../../../../domain/common/time.js";
import { readLine, readProjectName } from "../../../../domain/projects/text.js";
import { readDecision } from "../../../../domain/projects/triage.js";
import { decide } from "../../../../features/projects/changes.js";
import { findingsOf, scanProject } from "../../../../features/projects/read.js";
import { DEFAULT_VERSION, uploadInventory } from "../../../../features/projects/upload.js";
import { callerOf } from "../../../http/access.js";
import type { ChunkedReply } from "../../../http/reply.js";
import { parseForm } from "../../../http/request-body.js";
import type { DocumentHandler } from "../../../http/route.js";
import { projectOf } from "../../../routes/projects/request.js";
import { readSelectors } from "../../../routes/projects/triage.js";
import { parseUpload, readScan } from "../../../routes/scan.js";
import type { Upload } from "../../../wire/files-request.js";
import { pastTime } from "../../../wire/projects.js";
import { definePage, type PageRequest, pageReply } from "../../page.js";
import { projectPath } from "./parts.js";
import { ProjectView } from "./project.js";

const redirect = (path: string): ChunkedReply => ({
  chunks: [],
  type: "text/plain",
  status: 303,
  headers: { Location: path },
});

const SHOW: DocumentHandler = {
  operationId: "projectPage",
  role: "viewer",
  async onDocument(request) {
    const { context } = request;
    const query = request.query as PageRequest["query"];
    const { name } = projectOf(request, "viewer");
    const at = pastTime(query.at, context.now);
    const scanned = await scanProject(context, { name, version: query.version, at });
    const findings = await findingsOf(context, scanned);
    const body = <ProjectView scanned={scanned} findings={findings} caller={callerOf(request)} at={at} query={query} />;
    const { text: page, type, headers } = pageReply({ title: name, body }, context);
    return { chunks: [new TextEncoder().encode(page)], type, headers };
  },
};

const UPLOAD: DocumentHandler = {
  operationId: "uploadForm",
  role: "uploader",
  parseBody: parseUpload,
  async onDocument(request) {
    const { context, identity } = request;
    const { files, members } = request.body as Upload;
    const { name, by } = projectOf({ identity, params: { name: readProjectName(members.name) } }, "uploader");
    const version = text(members.version)?.trim() ? readLine(members.version, "A version") : DEFAULT_VERSION;
    const { inputs, options } = context.metered(() => readScan({ files, members: {} }, {}, request));
    await uploadInventory(context, { name, version, by, files, inputs, options });
    return redirect(projectPath(name));
  },
};

const TRIAGE: DocumentHandler = {
  operationId: "triageForm",
  role: "triager",
  parseBody: (bytes, { contentType }) => parseForm(bytes, contentType),
  async onDocument(request) {
    const { context } = request;
    const form = request.body as FormData;
    const { name, by } = projectOf(request, "triager");
    const chosen = form.getAll("finding").map((value) => {
      const [id, ...named] = (text(value) ?? "").split(" ");
      return { id, package: named.join(" ") };
    });
    const filled = Object.fromEntries([...form].filter(([, value]) => text(value)?.trim()));
    const entries = await decide(context, name, by, readSelectors(chosen), readDecision(filled, iso(context.now)));
    return redirect(projectPath(name, { recorded: String(entries.length) }));
  },
};

export const PROJECT_FORMS = [SHOW, UPLOAD, TRIAGE];

const onThread = (handler: DocumentHandler) => (request: PageRequest) =>
  request.services.documents.answer(handler, request);

export const PROJECT_PAGES = [
  definePage({ path: "/projects/:name", role: SHOW.role }, onThread(SHOW)),
  definePage({ path: "/projects", method: "POST", role: UPLOAD.role, changesState: true }, onThread(UPLOAD)),
  definePage(
    { path: "/projects/:name/triage", method: "POST", role: TRIAGE.role, changesState: true },
    onThread(TRIAGE),
  ),
];
