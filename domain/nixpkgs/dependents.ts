// Estimates or counts how many packages a change to an attribute rebuilds.
import { groupBy } from "../common/lists.js";

export const CURATED_BASIS =
  "A model-written estimate of the order of magnitude, from the package's place in the standard environment and in common dependency chains. It was not measured; --dependency-graph gives counts.";

const CURATED: [dependents: number, category: string, attributes: string][] = [
  [80_000, "toolchain", "glibc gcc binutils bash coreutils gnumake gnused gnugrep gawk gnutar patchelf"],
  [80_000, "library", "zlib xz bzip2 gzip pcre2 gmp"],
  [60_000, "interpreter", "perl python3"],
  [60_000, "crypto", "openssl"],
  [50_000, "library", "expat libffi ncurses readline sqlite libxml2 zstd"],
  [40_000, "network", "curl nghttp2 libssh2 krb5"],
  [30_000, "toolchain", "cmake meson llvm"],
  [25_000, "library", "libarchive glib icu libxslt"],
  [20_000, "system", "systemd util-linux dbus"],
  [15_000, "media", "libpng libjpeg freetype fontconfig libtiff libwebp harfbuzz cairo"],
  [15_000, "crypto", "gnutls libgcrypt"],
  [10_000, "compiler", "rustc"],
  [5000, "compiler", "go"],
  [5000, "tool", "git cups"],
  [3000, "interpreter", "nodejs ruby"],
  [2000, "media", "ffmpeg"],
  [1000, "network", "openssh"],
];

export const curatedDependents = new Map(
  CURATED.flatMap(([rdeps, category, attributes]) =>
    attributes.split(" ").map((attribute) => [attribute, { rdeps, category }] as const),
  ),
);

/**
 * Returns a function that counts an attribute's direct and indirect dependents, or gives null if the graph lacks it.
 */
export function dependentCounter(graph: Record<string, string[]>): (attribute: string) => number | null {
  const users = groupBy(
    Object.entries(graph).flatMap(([user, needs]) => needs.map((need) => ({ user, need }))),
    ({ need }) => need,
  );
  return (attribute) => {
    if (!users.has(attribute) && !Object.hasOwn(graph, attribute)) return null;
    const reached = new Set([attribute]);
    for (const need of reached) for (const { user } of users.get(need) ?? []) reached.add(user);
    return reached.size - 1;
  };
}
