// These routes act with the caller's own GitHub token, which is used for one request and never stored or logged.
import { Type } from "@sinclair/typebox";
import { badRequest } from "../../domain/common/errors.js";
import { object } from "../../domain/common/json.js";
import { iso } from "../../domain/common/time.js";
import {
  type AccessRequest,
  nextRequestTime,
  readAccessRequest,
  recordAccessRequest,
} from "../../features/access/access-requests.js";
import { type GitHubCaller, identifyGitHubCaller } from "../../features/access/github-caller.js";
import { fixPull, reviewPull } from "../../features/nixpkgs/pull-requests/review.js";
import { TOKEN_PREFIX } from "../../features/access/tokens.js";
import { ApiError } from "../http/errors.js";
import type { Reply } from "../http/reply.js";
import { defineRoute, type RouteRequest } from "../http/route.js";
import { Count, envelope, nullable, oneOf, Text, Time } from "../wire/common.js";
import { LIVE_ERRORS } from "../wire/nixpkgs.js";

const dashboard = {
  unlisted: true,
  errors: {
    401: "No GitHub token",
    403: "It belongs to another account",
    404: "No such pull request",
    409: "The branch has moved",
    422: "It cannot be reworded",
    ...LIVE_ERRORS,
  },
} as const;

function authenticate({ headers, services }: Pick<RouteRequest, "headers" | "services">): Promise<GitHubCaller> {
  const token = /^(?:bearer|token) +([\w.-]+)$/i.exec(headers.authorization ?? "")?.[1];
  // This server's own token must never be passed on to GitHub.
  if (token !== undefined && !token.startsWith(TOKEN_PREFIX)) return identifyGitHubCaller(services.upstreams, token);
  throw new ApiError(
    401,
    "Send your GitHub token as a bearer credential",
    { code: "UNAUTHORIZED" },
    { "WWW-Authenticate": "Bearer" },
  );
}

const AccessStatus = envelope({
  data: Type.Object({
    username: Text,
    status: oneOf(["none", "pending"]),
    requestedAt: nullable(Time),
    nextRequestAt: nullable(Time),
  }),
});

function accessReply(username: string, request: AccessRequest | null): Reply {
  return {
    members: {
      data: {
        username,
        status: request ? "pending" : "none",
        requestedAt: request?.requestedAt ?? null,
        nextRequestAt: request && iso(nextRequestTime(request)),
      },
    },
  };
}

const requestAccess = defineRoute({
  ...dashboard,
  method: "POST",
  path: "/access-request",
  operationId: "requestAccess",
  changesState: true,
  summary: "Records a request for access, once in fourteen days",
  response: AccessStatus,
  async handle(request) {
    const caller = await authenticate(request);
    const recorded = await recordAccessRequest(request.services.store.bucket, caller, request.context.now);
    return accessReply(caller.login, recorded);
  },
});

const accessStatus = defineRoute({
  ...dashboard,
  method: "GET",
  path: "/access-request/:username",
  operationId: "getAccessRequest",
  summary: "The caller's own request",
  params: Type.Object({ username: Type.String({ examples: ["LOGIN"] }) }),
  response: AccessStatus,
  async handle(request) {
    const caller = await authenticate(request);
    const stored = await readAccessRequest(request.services.store.bucket, caller, request.params.username);
    return accessReply(caller.login, stored);
  },
});

function requirePullNumber(body: unknown): number {
  const number = Number(object(body).prNumber);
  if (!Number.isSafeInteger(number) || number < 1) throw badRequest('The body needs "prNumber"');
  return number;
}

const Problems = Type.Array(Type.Object({ rule: Text, where: Text, message: Text, fixable: Type.Boolean() }));

const validate = defineRoute({
  ...dashboard,
  method: "POST",
  path: "/pr/validate",
  operationId: "validatePull",
  summary: "Checks a pull request against Nixpkgs' conventions",
  body: Type.Object({ prNumber: Count }, { examples: [{ prNumber: 1 }] }),
  response: envelope({ data: Type.Object({ prNumber: Count, head: Text, valid: Type.Boolean(), problems: Problems }) }),
  async handle(request) {
    const caller = await authenticate(request);
    const { pull, problems } = await reviewPull(request.services.upstreams, caller, requirePullNumber(request.body));
    return {
      members: { data: { prNumber: pull.number, head: pull.head.sha, valid: problems.length === 0, problems } },
    };
  },
});

const fix = defineRoute({
  ...dashboard,
  method: "POST",
  path: "/pr/fix",
  operationId: "fixPull",
  changesState: true,
  summary: "Rewords the title and commit messages of the caller's own pull request, with a force push",
  body: Type.Object(
    { prNumber: Count, head: Type.Optional(Text), dryRun: Type.Optional(Type.Boolean()) },
    { examples: [{ prNumber: 1, dryRun: true }] },
  ),
  response: envelope({
    data: Type.Object({ prNumber: Count, dryRun: Type.Boolean(), head: Text, fixed: Problems, remaining: Problems }),
  }),
  async handle(request) {
    const caller = await authenticate(request);
    const number = requirePullNumber(request.body);
    const { head: expectedHead, dryRun = false } = object(request.body);
    if (typeof dryRun !== "boolean") throw badRequest('"dryRun" must be true or false');
    return { members: { data: await fixPull(request.services.upstreams, caller, { number, expectedHead, dryRun }) } };
  },
});

const signature = defineRoute({
  unlisted: true,
  method: "POST",
  path: "/pr/signature",
  operationId: "signPull",
  summary: "Retired",
  errors: { 410: "Retired" },
  response: envelope({}),
  handle() {
    throw new ApiError(410, "This route is retired", { code: "GONE" });
  },
});

export const DASHBOARD_ROUTES = [requestAccess, accessStatus, validate, fix, signature];
