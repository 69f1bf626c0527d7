// Tells whether a release is past its end of security support. Such a release gets no more advisories, so finding none
// for it proves nothing.
import { doubt, type Doubt } from "./doubt.js";

/** The day on which a phase of support ends, or only whether it has ended. */
export type SupportEnd = string | boolean;

export interface SupportedProduct {
  /** Its name at endoflife.date. */
  name: string;
  title: string;
  releases: { name: string; releasedOn: string | null; securityEnds: SupportEnd; extendedEnds: SupportEnd | null }[];
}

/** A product by its name at endoflife.date, and a version that begins with the name of one of its releases. */
export interface InUse {
  product: string;
  version: string;
}

/** Debian's extended support is its LTS, which is free and has advisories. That of the others must be paid for. */
const WITH_FREE_EXTENDED_SUPPORT = ["debian"];

/** Returns a doubt if a version's release had lost its security support by a time. */
export function endOfLifeDoubt(
  { name, title, releases }: SupportedProduct,
  version: string,
  time: string,
): Doubt | null {
  const isOwn = (release: { name: string }): boolean => `${version}.`.startsWith(`${release.name}.`);
  const [release] = releases.filter(isOwn).sort((a, b) => b.name.length - a.name.length);
  if (!release) return null;
  const { securityEnds, extendedEnds } = release;
  const end = WITH_FREE_EXTENDED_SUPPORT.includes(name) ? (extendedEnds ?? securityEnds) : securityEnds;
  if (end === false || (end !== true && end >= time.slice(0, 10))) return null;
  const when = end === true ? "" : ` on ${end}`;
  return doubt(
    "end_of_life",
    `${title} ${release.name} reached its end of security support${when}, so new flaws in it go unreported`,
  );
}
