import { PackageURL } from "packageurl-js";
import { messageOf } from "../../common/errors.js";
import { shorten } from "../../common/text.js";

export interface Purl {
  type: string;
  namespace: string;
  name: string;
  version: string | null;
  qualifiers: Record<string, string | undefined>;
  subpath: string | null;
}

const MAX_PURL_LENGTH = 4096;

/**
 * Takes a package URL apart, or throws with the reason. The library's checks of each type are left out, because real
 * SBOMs break them and still mean a package.
 */
export function parsePurl(text: string): Purl {
  if (text.length > MAX_PURL_LENGTH) throw new Error(`the purl is longer than ${MAX_PURL_LENGTH} characters`);
  const notAPurl = (why: string, cause?: unknown): Error =>
    new Error(`${JSON.stringify(shorten(text, 80))} is not a purl (${why})`, { cause });
  let parts: ReturnType<typeof PackageURL.parseString>;
  try {
    // The library would read a plus sign in a qualifier as a space.
    parts = PackageURL.parseString(text.trim().replaceAll("+", "%2B"));
  } catch (error) {
    throw notAPurl(messageOf(error).replace(/^Invalid purl: /, ""), error);
  }
  const [type, namespace = "", name, version, qualifiers, subpath] = parts;
  if (!type || !name) throw notAPurl("it has no name");
  // The qualifiers are typed as an object, but are a URLSearchParams.
  const given = [...new URLSearchParams(qualifiers)].filter(([, value]) => value.trim() !== "");
  return {
    type: type.toLowerCase(),
    namespace: namespace.trim(),
    name: name.trim(),
    version: version?.trim() || null,
    qualifiers: Object.fromEntries(given.map(([key, value]) => [key.toLowerCase(), value.trim()])),
    subpath: subpath?.replace(/^\/+|\/+$/g, "") || null,
  };
}

/** Parses a package URL as `parsePurl` does, but returns null for anything that is not one. */
export function purlOrNull(text: string | null | undefined): Purl | null {
  if (!text || !/^\s*pkg:/i.test(text)) return null;
  try {
    return parsePurl(text);
  } catch {
    return null;
  }
}
