// Who may do what. Each role may do all that the roles before it may.
import { BadInput } from "../common/errors.js";
import { shorten } from "../common/text.js";

export const ROLES = ["viewer", "uploader", "triager", "admin"] as const;
export type Role = (typeof ROLES)[number];

/** A role in the projects whose names match one of some patterns. */
export interface Grant {
  role: Role;
  projects: string[];
}

/** Somebody who has shown a credential. */
export interface Identity {
  /** It stays the same from one sign-in to the next. */
  id: string;
  /** How logs of decisions and uploads name them. */
  name: string;
  grants: Grant[];
  email?: string;
}

export const ALL_PROJECTS = "*";

/** Whoever can open the store itself. */
export const OPERATOR: Identity = {
  id: "operator",
  name: "operator",
  grants: [{ role: "admin", projects: [ALL_PROJECTS] }],
};

/** Tells whether a name matches a pattern, in which `*` stands for any text. Letter case counts. */
export function matchesGlob(pattern: string, name: string): boolean {
  if (pattern === ALL_PROJECTS) return true;
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return pattern === name;
  if (!name.startsWith(first)) return false;
  let position = first.length;
  for (const piece of middle) {
    position = name.indexOf(piece, position);
    if (position < 0) return false;
    position += piece.length;
  }
  return name.length - position >= last.length && name.endsWith(last);
}

export function matchesAny(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) => matchesGlob(pattern, name));
}

const grantsOf = ({ grants }: Pick<Identity, "grants">, role: Role): Grant[] =>
  grants.filter((grant) => ROLES.indexOf(grant.role) >= ROLES.indexOf(role));

export function hasRoleAnywhere(identity: Identity, role: Role): boolean {
  return grantsOf(identity, role).length > 0;
}

export function hasRoleIn(identity: Pick<Identity, "grants">, role: Role, project: string): boolean {
  return grantsOf(identity, role).some(({ projects }) => matchesAny(projects, project));
}

/** Tells whether somebody administers every project, as is needed to manage tokens and deadlines. */
export function isFullAdmin(identity: Identity): boolean {
  return grantsOf(identity, "admin").some(({ projects }) => projects.includes(ALL_PROJECTS));
}

/** Reads which group has which role, from a list such as `security=admin,shop=triager:shop-*`. */
export function parseGroupRoles(list: string): (Grant & { group: string })[] {
  return list.split(",").map((entry) => {
    const [, group, written, pattern = ALL_PROJECTS] = /^(.+)=(\w+)(?::(.+))?$/.exec(entry.trim()) ?? [];
    const role = ROLES.find((known) => known === written?.toLowerCase());
    if (group !== undefined && role) return { group, role, projects: [pattern] };
    const rule = `must list GROUP=ROLE or GROUP=ROLE:GLOB, with a role among ${ROLES.join(", ")}`;
    throw new BadInput("malformed", `${rule}; "${shorten(entry, 40)}" is neither`);
  });
}
