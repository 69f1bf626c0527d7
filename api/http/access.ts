// Decides whether a caller may use a route at all. Each handler then checks the project that it is asked about.
import { hasRoleAnywhere, type Identity } from "../../domain/access/roles.js";
import { lacksRole } from "../../features/access/guard.js";
import type { RouteDeclaration } from "./declaration.js";
import { ApiError, toApiError } from "./errors.js";
import type { LimitProfile } from "./limits.js";
import type { ApiSettings } from "./services.js";

export function unauthorized(message = "This needs a token"): ApiError {
  const hint = 'Send it as "Authorization: Bearer TOKEN" or as X-Api-Key. "vulnlake token add" makes one.';
  return new ApiError(401, message, { code: "UNAUTHORIZED", hint }, { "WWW-Authenticate": "Bearer" });
}

/** Returns why a caller may not use a route, or null if they may. */
export function refusalOf(
  { role, alwaysOpen }: Pick<RouteDeclaration, "role" | "alwaysOpen">,
  identity: Identity | null,
  { requiresAuth }: ApiSettings,
): ApiError | null {
  if (!identity) return role !== undefined || (requiresAuth && !alwaysOpen) ? unauthorized() : null;
  return role === undefined || hasRoleAnywhere(identity, role) ? null : toApiError(lacksRole(role));
}

/** Returns the caller of a route that has a role. */
export function callerOf({ identity }: { identity: Identity | null }): Identity {
  if (!identity) throw unauthorized();
  return identity;
}

/** A caller with a credential gets the private limits. */
export function profileOf(identity: Identity | null, { limits }: ApiSettings): LimitProfile {
  return identity ? "private" : limits;
}
