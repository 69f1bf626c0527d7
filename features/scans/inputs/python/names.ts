// Python's package names, which have many spellings.

/** Returns the one spelling that PEP 503 gives all forms of a name. */
export function normalName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, "-");
}

/** Returns the normal name at the start of a requirement such as `Django[argon2]>=4`. */
export function nameInRequirement(requirement: string): string {
  return normalName(/^[\w.-]*/.exec(requirement.trim())?.[0] ?? "");
}
