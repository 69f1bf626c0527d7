// The routes that take a project's inventory, or answer from a scan of it. They run on a thread.
import { Type } from "@sinclair/typebox";
import { badRequest } from "../../../domain/common/errors.js";
import { object } from "../../../domain/common/json.js";
import { applyGate } from "../../../domain/policy/gate.js";
import { readLine, readLines, readProjectName } from "../../../domain/projects/text.js";
import { setDetails } from "../../../features/projects/changes.js";
import { currentRow } from "../../../features/projects/overview.js";
import { findingsOf, resolvedBy, scanProject } from "../../../features/projects/read.js";
import { DEFAULT_VERSION, previewUpload, readDetails, uploadInventory } from "../../../features/projects/upload.js";
import { defineRoute } from "../../http/route.js";
import { envelope, MaybeText, Severity, Text, Texts, Time } from "../../wire/common.js";
import type { Upload } from "../../wire/files-request.js";
import { Component, FilesScan, Finding, stamp } from "../../wire/packages.js";
import {
  AT,
  NO_SUCH_PROJECT,
  PackageAt,
  PAGE,
  pageOf,
  PAGING,
  pastTime,
  ProjectName,
  ProjectRow,
  State,
  VERSION,
} from "../../wire/projects.js";
import { NOT_LOADED } from "../cve-lookup.js";
import { FILES_BODY, gatePolicy, parseUpload, readScan, REPORT_QUERY, reportAnswer, SCAN_QUERY } from "../scan.js";
import { projectOf } from "./request.js";
import { shorten } from "../../../domain/common/text.js";

const ofOne = {
  params: ProjectName,
  strictQuery: true,
  errors: { ...NO_SUCH_PROJECT, 422: "Not supported", ...NOT_LOADED },
} as const;
const viewing = { ...ofOne, method: "GET", role: "viewer" } as const;
const takingFiles = {
  ...ofOne,
  method: "POST",
  body: FILES_BODY,
  parseBody: parseUpload,
  response: envelope({ data: FilesScan }),
} as const;
const about = { project: Text, version: Text, at: Type.Optional(Time) };

export const INVENTORY_ROUTES = [
  defineRoute({
    ...takingFiles,
    path: "/projects/:name/uploads",
    role: "uploader",
    changesState: true,
    operationId: "uploadInventory",
    summary: "Stores lock files or an SBOM as a project's inventory, and answers with their scan and its gate",
    query: Type.Object({
      version: Type.String({ default: DEFAULT_VERSION }),
      tags: Type.Optional(Type.String({ description: "Replaces the project's tags; with commas" })),
      owner: Type.Optional(Text),
      ...SCAN_QUERY,
    }),
    async onDocument(request) {
      const { query, context } = request;
      const { name, by } = projectOf(request, "uploader");
      const { files } = request.body as Upload;
      const { inputs, options, policy } = context.metered(() => readScan(request.body as Upload, query, request));
      if (options.at !== undefined) throw badRequest("An upload is in force from now on, so it takes no date");
      const version = readLine(query.version, "A version");
      const given = { name: readProjectName(name), version, by, files, inputs, options, about: readDetails(query) };
      const { upload, scan } = await uploadInventory(context, given);
      const answer = reportAnswer(applyGate(scan, policy, context.now), query, request);
      return { ...answer, headers: { ...answer.headers, "X-Vulnlake-Upload": upload.id } };
    },
  }),
  defineRoute({
    ...takingFiles,
    path: "/projects/:name/scan",
    role: "viewer",
    operationId: "scanForProject",
    summary: "Scans files with a project's decisions, as a pull request's gate does, and stores nothing",
    query: Type.Object(SCAN_QUERY),
    async onDocument(request) {
      const { query, context } = request;
      const { name } = projectOf(request, "viewer");
      const { inputs, options, policy } = context.metered(() => readScan(request.body as Upload, query, request));
      const scan = await previewUpload(context, { name, inputs, options });
      return context.metered(() => reportAnswer(applyGate(scan, policy, context.now), query, request));
    },
  }),
  defineRoute({
    ...viewing,
    path: "/projects/:name/scan",
    operationId: "scanProject",
    summary: "The scan of a project's stored inventory, with its decisions and its gate, in any format",
    query: Type.Object({ ...VERSION, ...AT, ...REPORT_QUERY }),
    response: envelope({ data: FilesScan }),
    async onDocument(request) {
      const { query, context } = request;
      const { name } = projectOf(request, "viewer");
      const policy = gatePolicy({}, query, context.now);
      const { scan } = await scanProject(context, {
        name,
        version: query.version,
        at: pastTime(query.at, context.now),
      });
      return context.metered(() => reportAnswer(applyGate(scan, policy, context.now), query, request));
    },
  }),
  defineRoute({
    ...viewing,
    path: "/projects/:name/findings",
    operationId: "listProjectFindings",
    tool: { name: "list_project_findings" },
    summary: "A project's findings with their triage and deadlines; those that need attention come first",
    query: Type.Object({
      ...VERSION,
      ...AT,
      state: Type.Optional(State),
      severity: Type.Optional(Severity),
      overdue: Type.Optional(Type.Boolean()),
      resolved: Type.Boolean({ default: false, description: "Adds the findings that the project no longer has" }),
      ...PAGING,
    }),
    response: envelope({
      data: Type.Object({
        ...about,
        findings: Type.Array(
          Type.Object({
            ...Finding.properties,
            component: Type.Object(PackageAt),
            projectVersion: Type.Optional(Type.String({ description: "Where several versions are in force" })),
            state: State,
            firstSeenAt: Time,
            dueAt: Time,
            overdue: Type.Boolean(),
          }),
        ),
        ...PAGE,
        resolved: Type.Optional(
          Type.Array(
            Type.Object({
              id: Text,
              cves: Texts,
              severity: Severity,
              component: Type.Object(PackageAt),
              firstSeenAt: Time,
              resolvedAt: Time,
            }),
          ),
        ),
        notChecked: Type.Integer({ description: "The components that could not be checked" }),
        ...stamp,
      }),
    }),
    async onDocument(request) {
      const { query, context } = request;
      const { name } = projectOf(request, "viewer");
      const at = pastTime(query.at, context.now);
      const scanned = await scanProject(context, { name, version: query.version, at });
      const all = await findingsOf(context, scanned);
      const filters = ["state", "severity", "overdue"] as const;
      const chosen = all.filter((finding) =>
        filters.every((field) => (query[field] ?? finding[field]) === finding[field]),
      );
      const { items: findings, page } = pageOf(chosen, query);
      const resolved = query.resolved ? resolvedBy(scanned.state.findings, scanned.time) : undefined;
      const { summary, generation, sample, coverage, doubts } = scanned.scan;
      const trust = { notChecked: summary.notChecked, generation, sample, coverage, doubts };
      return { data: { project: name, version: scanned.upload.version, at, findings, ...page, resolved, ...trust } };
    },
  }),
  defineRoute({
    ...viewing,
    path: "/projects/:name/components",
    operationId: "listProjectComponents",
    tool: { name: "list_project_components" },
    summary: "A project's components, each with its status and the ids of its findings",
    query: Type.Object({ ...VERSION, ...AT, ...PAGING }),
    response: envelope({
      data: Type.Object({
        ...about,
        components: Type.Array(Type.Object({ ...Component.properties, findings: Texts })),
        ...PAGE,
        ...stamp,
      }),
    }),
    async onDocument(request) {
      const { query, context } = request;
      const { name } = projectOf(request, "viewer");
      const at = pastTime(query.at, context.now);
      const { upload, scan } = await scanProject(context, { name, version: query.version, at });
      const { items, page } = pageOf(scan.components, query);
      const components = items.map((component) => ({ ...component, findings: component.findings.map(({ id }) => id) }));
      const { generation, sample, coverage, doubts } = scan;
      return {
        data: { project: name, version: upload.version, at, components, ...page, generation, sample, coverage, doubts },
      };
    },
  }),
  defineRoute({
    ...ofOne,
    method: "POST",
    path: "/projects/:name",
    role: "uploader",
    changesState: true,
    operationId: "setProjectDetails",
    summary: "Sets a project's tags or owner, or the versions that stay in force beside its newest upload",
    body: Type.Object(
      { tags: Type.Optional(Texts), owner: Type.Optional(MaybeText), keep: Type.Optional(Texts) },
      { examples: [{ owner: "payments" }] },
    ),
    response: envelope({ data: ProjectRow }),
    async onDocument(request) {
      const { name } = projectOf(request, "uploader");
      const { keep, ...others } = object(request.body);
      const stray = Object.keys(others).find((member) => member !== "tags" && member !== "owner");
      if (stray !== undefined) throw badRequest(`The body has the unknown member "${shorten(stray, 40)}"`);
      const details = {
        ...readDetails(others),
        ...(keep !== undefined && { keep: readLines(keep, "The versions to keep") }),
      };
      if (Object.keys(details).length === 0) throw badRequest('Give "tags", an "owner" or the versions to "keep"');
      const { project } = await setDetails(request.context, name, details);
      return { data: currentRow(project) };
    },
  }),
];
