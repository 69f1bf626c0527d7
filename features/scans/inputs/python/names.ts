// Python's package names, which have many spellings.

/** Returns the one spelling that PEP 503 gives all forms of a name. */
export function normalName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, "-");
}

/** Returns the normal name at the start of a requirement such as `Django[argon2]>=4`. */
export function nameInRequirement(requirement: string): string {
  return normalName(/^[\w.-]*/.exec(requirement.trim())?.[0] ?? "");
}

const DEVELOPMENT_GROUP =
  /(^|[-_.])(dev|develop(ment)?|tests?|testing|lint(ing|ers?)?|docs?|typ(ing|es|echeck)|mypy|format(ting)?|coverage|ci|qa)($|[-_.])/i;

/** Tells whether a dependency group is for development. Projects also deploy groups, so an unusual name tells nothing. */
export function isDevelopmentGroup(group: string): boolean | undefined {
  if (group === "main") return false;
  return DEVELOPMENT_GROUP.test(group) ? true : undefined;
}
