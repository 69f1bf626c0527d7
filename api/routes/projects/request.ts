// What every handler of one project does first.
import type { Role } from "../../../domain/access/roles.js";
import { requireRoleIn } from "../../../features/access/guard.js";
import { callerOf } from "../../http/access.js";
import type { RouteRequest } from "../../http/route.js";

/** Returns the project that a request names and the caller's name, or throws unless the caller has a role in it. */
export function projectOf(request: Pick<RouteRequest, "identity"> & { params: { name?: string } }, role: Role) {
  const caller = callerOf(request);
  const name = (request.params.name ?? "").trim().normalize();
  requireRoleIn(caller, role, name);
  return { name, by: caller.name };
}
