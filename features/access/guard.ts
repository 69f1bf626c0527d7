// Checks that a caller may do something to a project.
import { hasRoleIn, type Identity, isFullAdmin, type Role } from "../../domain/access/roles.js";
import { RequestFailed } from "../../domain/common/errors.js";

/** The same error serves a project that does not exist and one that the caller may not see. */
export function noSuchProject(): RequestFailed {
  return new RequestFailed("not_found", "There is no such project among yours", { code: "PROJECT_NOT_FOUND" });
}

export function lacksRole(role: Role, where = ""): RequestFailed {
  return new RequestFailed("forbidden", `This needs the role ${role}${where}`, { code: "FORBIDDEN" });
}

/** Throws unless somebody has a role in a project. What it throws depends on the name alone, and not on the store. */
export function requireRoleIn(identity: Identity, role: Role, project: string): void {
  if (hasRoleIn(identity, role, project)) return;
  throw role === "viewer" ? noSuchProject() : lacksRole(role, " in this project");
}

export function requireFullAdmin(identity: Identity): void {
  if (!isFullAdmin(identity)) throw lacksRole("admin", " in every project");
}
