// These act with the caller's own GitHub token, which is used for the one request and never stored or logged.
import { Type } from "@sinclair/typebox";
import { PrivateDocument } from "../../buckets/private.js";
import { BadInput } from "../../domain/errors.js";
import { object } from "../../domain/json.js";
import { conventionProblems } from "../../domain/pkgset/conventions.js";
import { DAY, iso, SECOND } from "../../domain/time.js";
import { Unreachable } from "../../sources/errors.js";
import { GitHub } from "../../sources/github/client.js";
import { pullUnderReview, rewordPull } from "../../sources/github/pull-repair.js";
import { ApiError, badRequest } from "../errors.js";
import { defineRoute, type Reply, type RouteRequest } from "../route.js";
import { Count, envelope, nullable, oneOf, Text, Time } from "../schemas/common.js";
import { LIVE_ERRORS } from "../schemas/pkgset.js";
import type { Services } from "../services.js";

interface AccessRequest {
  username: string;
  requestedAt: string;
}

const ONCE_EVERY = 14 * DAY;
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

async function callerOf({
  headers,
  services: { live },
}: Pick<RouteRequest, "headers" | "services">): Promise<{ github: GitHub; id: number; login: string }> {
  const token = /^(?:bearer|token) +([\w.-]+)$/i.exec(headers.authorization ?? "")?.[1];
  if (token === undefined)
    throw new ApiError(
      401,
      "Send your GitHub token as a bearer credential",
      { code: "UNAUTHORIZED" },
      { "WWW-Authenticate": "Bearer" },
    );
  const github = new GitHub(live.fetcher, live.url("github"), token);
  return live.ask("GitHub", async () => {
    const { id, login } = await github.get("/user");
    if (typeof id !== "number" || typeof login !== "string") throw new Unreachable("it did not confirm who you are");
    return { github, id, login };
  });
}

// By the numeric id, since logins change.
const requestOf = ({ store }: Services, id: number) =>
  new PrivateDocument<AccessRequest>(store.bucket, `access-requests/${id}`);
const againAt = ({ requestedAt }: AccessRequest): number => Date.parse(requestedAt) + ONCE_EVERY;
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
        nextRequestAt: request && iso(againAt(request)),
      },
    },
  };
}

const requestAccess = defineRoute({
  ...dashboard,
  method: "POST",
  path: "/access-request",
  operationId: "requestAccess",
  summary: "Records a request for access, once in fourteen days",
  response: AccessStatus,
  async handle(request) {
    const [{ id, login }, { now }] = [await callerOf(request), request.view];
    const recorded = await requestOf(request.services, id).update((held) => {
      const retryAfter = held ? Math.ceil((againAt(held) - now) / SECOND) : 0;
      if (retryAfter > 0)
        throw new ApiError(
          429,
          "Too many requests",
          { code: "RATE_LIMITED", retryAfter },
          { "Retry-After": String(retryAfter) },
        );
      return { username: login, requestedAt: iso(now) };
    });
    return accessReply(login, recorded);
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
    const { id, login } = await callerOf(request);
    if (login.toLowerCase() !== request.params.username.toLowerCase())
      throw new ApiError(403, "That is another account's request", { code: "FORBIDDEN" });
    return accessReply(login, await requestOf(request.services, id).read());
  },
});

async function review(request: Pick<RouteRequest, "headers" | "services" | "body">) {
  const caller = await callerOf(request);
  const number = Number(object(request.body).prNumber);
  if (!Number.isSafeInteger(number) || number < 1) throw badRequest('The body needs "prNumber"');
  const pull = await request.services.live.ask("GitHub", () => pullUnderReview(caller.github, number));
  if (!pull) throw new ApiError(404, "Nixpkgs has no such pull request", { code: "NOT_FOUND" });
  return { caller, pull, problems: conventionProblems(pull, pull.commits) };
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
    const { pull, problems } = await review(request);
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
  summary: "Rewords the title and commit messages of the caller's own pull request, with a force push",
  body: Type.Object(
    { prNumber: Count, head: Type.Optional(Text), dryRun: Type.Optional(Type.Boolean()) },
    { examples: [{ prNumber: 1, dryRun: true }] },
  ),
  response: envelope({
    data: Type.Object({ prNumber: Count, dryRun: Type.Boolean(), head: Text, fixed: Problems, remaining: Problems }),
  }),
  async handle(request) {
    const { caller, pull, problems } = await review(request);
    const { head: expected = pull.head.sha, dryRun = false } = object(request.body);
    if (typeof dryRun !== "boolean") throw badRequest('"dryRun" must be true or false');
    if (pull.authorId !== caller.id || pull.head.ownerId !== caller.id)
      throw new ApiError(403, "Only your own pull request, from your own fork, can be reworded", { code: "FORBIDDEN" });
    const isLinear = pull.commits.every(
      ({ parents }, at) => parents.length === 1 && (at === 0 || parents[0] === pull.commits[at - 1]?.sha),
    );
    if (!pull.isOpen || !isLinear)
      throw new BadInput("unsupported", "Only an open pull request without merge commits can be reworded.");
    const [fixed = [], remaining] = [true, false].map((wanted) => problems.filter(({ fixable }) => fixable === wanted));
    const head =
      expected !== pull.head.sha
        ? null
        : dryRun || fixed.length === 0
          ? pull.head.sha
          : await request.services.live.ask("GitHub", () => rewordPull(caller.github, pull));
    if (head === null)
      throw new ApiError(409, "The branch has moved since it was checked, so nothing was changed", {
        code: "HEAD_MOVED",
      });
    return { members: { data: { prNumber: pull.number, dryRun, head, fixed, remaining } } };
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
