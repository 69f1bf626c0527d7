// The routes for decisions about a project's findings, and for their way in and out as VEX.
import { Type } from "@sinclair/typebox";
import { badRequest } from "../../../domain/common/errors.js";
import { object, text } from "../../../domain/common/json.js";
import { shorten } from "../../../domain/common/text.js";
import { iso } from "../../../domain/common/time.js";
import { applyGate } from "../../../domain/policy/gate.js";
import { DEFAULT_POLICY } from "../../../domain/policy/policy.js";
import { readVex } from "../../../domain/policy/vex/read.js";
import { JUSTIFICATIONS } from "../../../domain/policy/vex/statement.js";
import { readDecision, type TriageEntry } from "../../../domain/projects/triage.js";
import { decide, type FindingSelector } from "../../../features/projects/changes.js";
import { importVex } from "../../../features/projects/import-vex.js";
import { requireProject, scanProject } from "../../../features/projects/read.js";
import { defineRoute } from "../../http/route.js";
import { envelope, MaybeText, oneOf, Text } from "../../wire/common.js";
import { UnappliedStatement } from "../../wire/packages.js";
import {
  AT,
  NO_SUCH_PROJECT,
  PAGE,
  pageOf,
  PAGING,
  pastTime,
  ProjectName,
  State,
  TriageRow,
  VERSION,
} from "../../wire/projects.js";
import { NOT_LOADED } from "../cve-lookup.js";
import { reportAnswer } from "../scan.js";
import { projectOf } from "./request.js";

const MAX_SELECTORS = 5000;

export function triageRow({
  at,
  by,
  flaw,
  packageName,
  packageVersion,
  state,
  justification,
  until,
  assignee,
  comment,
}: TriageEntry) {
  return { at, by, id: flaw.id, package: packageName, packageVersion, state, justification, until, assignee, comment };
}

export function readSelectors(given: unknown): FindingSelector[] {
  if (!Array.isArray(given) || given.length === 0 || given.length > MAX_SELECTORS)
    throw badRequest(`Choose from 1 to ${MAX_SELECTORS} findings`);
  return given.map((one: unknown) => {
    const { id = one, package: named } = object(one);
    if (typeof id !== "string" || (named !== undefined && text(named) === null))
      throw badRequest('Each of "findings" is an id, or {"id", "package"}');
    return { id, package: text(named) ?? undefined };
  });
}

const DecisionBody = Type.Object(
  {
    findings: Type.Array(
      Type.Union([
        Text,
        Type.Object({ id: Text, package: Type.Optional(Type.String({ description: "A name, name@version or purl" })) }),
      ]),
      { description: "An id by itself stands for that flaw in every package" },
    ),
    state: Type.Optional(State),
    justification: Type.Optional(oneOf(JUSTIFICATIONS, { description: "Needed for not_affected" })),
    until: Type.Optional(Type.String({ description: "The last day of the decision. Needed for accepted" })),
    assignee: Type.Optional(MaybeText),
    comment: Type.Optional(Text),
  },
  { examples: [{ findings: ["CVE-2021-44228"], state: "under_investigation" }] },
);

const errors = { ...NO_SUCH_PROJECT, 422: "Not supported", ...NOT_LOADED };
const deciding = { method: "POST", role: "triager", changesState: true, params: ProjectName, errors } as const;
const viewing = { method: "GET", role: "viewer", params: ProjectName, strictQuery: true, errors } as const;
const entries = Type.Array(TriageRow);

export const TRIAGE_ROUTES = [
  defineRoute({
    ...deciding,
    path: "/projects/:name/triage",
    operationId: "triageFindings",
    tool: { name: "triage_findings", writes: true },
    summary: "Records a decision, an assignee or a comment for some of a project's findings",
    body: DecisionBody,
    response: envelope({ data: Type.Object({ entries }) }),
    async onDocument(request) {
      const { context } = request;
      const { name, by } = projectOf(request, "triager");
      const body = object(request.body);
      const stray = Object.keys(body).find((member) => !Object.hasOwn(DecisionBody.properties, member));
      if (stray !== undefined) throw badRequest(`The body has the unknown member "${shorten(stray, 40)}"`);
      const made = await decide(context, name, by, readSelectors(body.findings), readDecision(body, iso(context.now)));
      return { data: { entries: made.map(triageRow) } };
    },
  }),
  defineRoute({
    ...viewing,
    path: "/projects/:name/triage",
    operationId: "listTriage",
    summary: "The log of a project's decisions, assignments and comments, from the newest back",
    query: Type.Object({ ...AT, ...PAGING }),
    response: envelope({ data: Type.Object({ entries, ...PAGE }) }),
    async handle(request) {
      const { query, context, services } = request;
      const at = pastTime(query.at, context.now);
      const { triage } = await requireProject(services.store, projectOf(request, "viewer").name);
      const { items, page } = pageOf(triage.filter((entry) => at === undefined || entry.at <= at).reverse(), query);
      return { members: { data: { entries: items.map(triageRow), ...page } } };
    },
  }),
  defineRoute({
    ...deciding,
    path: "/projects/:name/vex",
    operationId: "importVex",
    summary: "Records the statements of an OpenVEX or CycloneDX document as decisions",
    body: Type.Object({}, { description: "A VEX document, or a list of them" }),
    response: envelope({ data: Type.Object({ entries, unapplied: Type.Array(UnappliedStatement) }) }),
    async onDocument(request) {
      const { name, by } = projectOf(request, "triager");
      const { entries: made, unapplied } = await importVex(request.context, name, by, readVex(request.body));
      return { data: { entries: made.map(triageRow), unapplied } };
    },
  }),
  defineRoute({
    ...viewing,
    path: "/projects/:name/vex",
    operationId: "exportVex",
    summary: "A project's findings and decisions as OpenVEX or CycloneDX",
    query: Type.Object({ format: oneOf(["openvex", "cyclonedx"], { default: "openvex" }), ...VERSION, ...AT }),
    response: Type.Object({}),
    async onDocument(request) {
      const { query, context } = request;
      const { name } = projectOf(request, "viewer");
      const { scan } = await scanProject(context, {
        name,
        version: query.version,
        at: pastTime(query.at, context.now),
      });
      return context.metered(() => reportAnswer(applyGate(scan, DEFAULT_POLICY, context.now), query, request));
    },
  }),
];
