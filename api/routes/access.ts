// The routes about the caller, and those by which an administrator manages tokens and deadlines.
import { Type } from "@sinclair/typebox";
import { ALL_PROJECTS, ROLES } from "../../domain/access/roles.js";
import { badRequest } from "../../domain/common/errors.js";
import { type JsonObject, object } from "../../domain/common/json.js";
import { readAddress } from "../../domain/digest/follows.js";
import { readDeadlines } from "../../domain/projects/deadlines.js";
import { readChoice, readLines } from "../../domain/projects/text.js";
import { requireFullAdmin } from "../../features/access/guard.js";
import { readNewToken } from "../../features/access/tokens.js";
import { FREQUENCIES, readFollow, setFollow } from "../../features/notifications/project-mail.js";
import { setDeadlines, storedDeadlines } from "../../features/projects/stored/deadlines.js";
import { callerOf } from "../http/access.js";
import { ApiError } from "../http/errors.js";
import { defineRoute, type RouteRequest } from "../http/route.js";
import { envelope, nullable, oneOf, Text, Texts, Time } from "../wire/common.js";
import { BySeverity } from "../wire/projects.js";
import { iso } from "../../domain/common/time.js";

/** Has the caller follow projects by mail. A person whose provider gives an address can use only that one. */
export async function follow(request: Pick<RouteRequest, "identity" | "services">, given: JsonObject) {
  const { settings, store } = request.services;
  const caller = callerOf(request);
  if (!settings.sendsMail) throw new ApiError(503, "This server sends no email", { code: "MAIL_UNAVAILABLE" });
  const choice = {
    address: readAddress(caller.email ?? given.address),
    projects: readLines(given.projects ?? [ALL_PROJECTS], "The projects"),
    frequency: readChoice(given.frequency ?? "at_once", FREQUENCIES, "frequency"),
  };
  if (choice.projects.length === 0) throw badRequest("Name a project to follow, or * for all");
  await setFollow(store.bucket, caller, choice, settings.baseUrl);
  return choice;
}

const Role = oneOf(ROLES);
const Follow = Type.Object({ address: Text, projects: Texts, frequency: oneOf(FREQUENCIES) });
const Deadlines = Type.Object(BySeverity, { description: "The days that a finding of each severity may stay open" });
const administering = { role: "admin", changesState: true } as const;

export const ACCESS_ROUTES = [
  defineRoute({
    method: "GET",
    path: "/me",
    role: "viewer",
    operationId: "getCaller",
    summary: "The caller's name and roles, and the projects that they follow by mail",
    response: envelope({
      data: Type.Object({
        name: Text,
        grants: Type.Array(Type.Object({ role: Role, projects: Texts })),
        follow: nullable(Follow),
      }),
    }),
    async handle(request) {
      const caller = callerOf(request);
      const followed = await readFollow(request.services.store.bucket, caller);
      return { members: { data: { name: caller.name, grants: caller.grants, follow: followed } } };
    },
  }),
  defineRoute({
    method: "POST",
    path: "/me/follow",
    role: "viewer",
    changesState: true,
    operationId: "followProjects",
    summary: "Has the alerts about some projects mailed to the caller, at once or daily",
    body: Type.Partial(Follow, {
      examples: [{ address: "you@example.com", projects: ["shop-*"], frequency: "daily" }],
    }),
    errors: { 503: "This server sends no email" },
    response: envelope({ data: Follow }),
    handle: async (request) => ({ members: { data: await follow(request, object(request.body)) } }),
  }),
  defineRoute({
    method: "DELETE",
    path: "/me/follow",
    role: "viewer",
    changesState: true,
    operationId: "stopFollowingProjects",
    summary: "Stops that mail, and forgets the address",
    response: envelope({ data: Type.Null() }),
    async handle(request) {
      await setFollow(request.services.store.bucket, callerOf(request), null, request.services.settings.baseUrl);
      return { members: { data: null } };
    },
  }),
  defineRoute({
    method: "GET",
    path: "/tokens",
    role: "admin",
    operationId: "listTokens",
    summary: "Every token's name, role and projects",
    response: envelope({
      data: Type.Array(
        Type.Object({
          name: Text,
          role: Role,
          projects: Texts,
          createdAt: Time,
          createdBy: Text,
          expiresAt: nullable(Time),
        }),
      ),
    }),
    async handle(request) {
      requireFullAdmin(callerOf(request));
      return { members: { data: await request.services.tokens.list() } };
    },
  }),
  defineRoute({
    ...administering,
    method: "POST",
    path: "/tokens",
    operationId: "addToken",
    summary: "Makes a token, which is shown only this once",
    body: Type.Object(
      { name: Text, role: Role, projects: Type.Optional(Texts), expires: Type.Optional(Text) },
      { examples: [{ name: "ci", role: "uploader", projects: ["shop-*"] }] },
    ),
    errors: { 409: "A token has that name already" },
    response: envelope({ data: Type.Object({ token: Text }) }),
    async handle(request) {
      const { body, context, services } = request;
      const caller = callerOf(request);
      requireFullAdmin(caller);
      const token = await services.tokens.add(readNewToken(object(body), context.now), caller.name, context.now);
      return { members: { data: { token } } };
    },
  }),
  defineRoute({
    ...administering,
    method: "DELETE",
    path: "/tokens/:name",
    operationId: "removeToken",
    summary: "Revokes a token, on every server within seconds",
    params: Type.Object({ name: Type.String({ examples: ["ci"] }) }),
    errors: { 404: "There is no such token" },
    response: envelope({ data: Type.Object({ removed: Text }) }),
    async handle(request) {
      requireFullAdmin(callerOf(request));
      await request.services.tokens.remove(request.params.name);
      return { members: { data: { removed: request.params.name } } };
    },
  }),
  defineRoute({
    method: "GET",
    path: "/deadlines",
    role: "viewer",
    operationId: "getDeadlines",
    summary: "The days that a finding of each severity may stay open",
    response: envelope({ data: Deadlines }),
    handle: async ({ services }) => ({ members: { data: await storedDeadlines(services.store.bucket) } }),
  }),
  defineRoute({
    ...administering,
    method: "POST",
    path: "/deadlines",
    operationId: "setDeadlines",
    summary: "Changes some of those deadlines, for every project",
    body: Type.Partial(Deadlines, { examples: [{ critical: 3 }] }),
    response: envelope({ data: Deadlines }),
    async handle(request) {
      requireFullAdmin(callerOf(request));
      return {
        members: {
          data: await setDeadlines(
            request.services.store.bucket,
            readDeadlines(request.body),
            iso(request.context.now),
          ),
        },
      };
    },
  }),
];
