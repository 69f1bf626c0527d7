// The order of PEP 440 (https://peps.python.org/pep-0440/). The legacy versions that setuptools once accepted come
// below all others.
import { compareText } from "../../common/lists.js";
import { compareDigits, compareLists, compareNumbersAboveWords, digits, isDigits, type Scheme } from "./scheme.js";

/**
 * A parsed version. `suffixes` has what follows the release, most significant first: the phase and its number, whether
 * it is a post-release and its number, and whether it is not a development release and its number.
 */
type Key = { legacy: string[] } | { epoch: string; release: string[]; suffixes: string[]; local: string[] };

const VERSION =
  /^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?(?:-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([a-z\d]+(?:[-_.][a-z\d]+)*))?$/i;

/** Ranks a version's phase: alpha, beta, release candidate, and then the final version. */
function phaseRank(phase: string | undefined, post: string | undefined, dev: string | undefined): string {
  // A development release of the final version comes before its alphas.
  if (phase === undefined) return post === undefined && dev !== undefined ? "0" : "4";
  if (phase.startsWith("a")) return "1";
  return phase.startsWith("b") ? "2" : "3";
}

function parse(text: string): Key {
  const match = VERSION.exec(text.toLowerCase());
  if (!match) return { legacy: legacyParts(text.toLowerCase()) };
  const [, epoch = "0", release = "", phase, pre, implicitPost, namedPost, dev, local] = match;
  const post = implicitPost ?? namedPost;
  const number = (run: string | undefined): string => (run ? digits(run) : "0");
  return {
    epoch: digits(epoch),
    release: release.split(".").map(digits),
    suffixes: [
      phaseRank(phase, post, dev),
      number(pre),
      post === undefined ? "0" : "1",
      number(post),
      dev === undefined ? "1" : "0",
      number(dev),
    ],
    local: local?.split(/[-_.]/) ?? [],
  };
}

const LEGACY_WORDS = new Map(Object.entries({ pre: "c", preview: "c", "-": "final-", rc: "c", dev: "@" }));

/** Splits a legacy version into parts that compare as text. Numbers are padded, and words start with `*`. */
function legacyParts(text: string): string[] {
  const parts: string[] = [];
  for (const word of [...text.split(/(\d+|[a-z]+|\.|-)/).filter((piece) => piece !== "" && piece !== "."), "final"]) {
    const part = isDigits(word) ? word.padStart(8, "0") : `*${LEGACY_WORDS.get(word) ?? word}`;
    if (part.startsWith("*")) {
      while (part < "*final" && parts.at(-1) === "*final-") parts.pop();
      while (parts.at(-1) === "00000000") parts.pop();
    }
    parts.push(part);
  }
  return parts;
}

export const pypi: Scheme<Key> = {
  name: "PEP 440",
  parse,
  isRelease: (text) => VERSION.test(text),
  compare(a, b) {
    if ("legacy" in a) return "legacy" in b ? compareLists(a.legacy, b.legacy, compareText) : -1;
    if ("legacy" in b) return 1;
    return (
      compareDigits(a.epoch, b.epoch) ||
      compareLists(a.release, b.release, compareDigits, "0") ||
      compareLists(a.suffixes, b.suffixes, compareDigits) ||
      compareLists(a.local, b.local, compareNumbersAboveWords)
    );
  },
  // PEP 440 ignores a local label, such as `+cpu`, against a bound that has none.
  compareToBound(version, bound) {
    const ignoresLabel = "epoch" in version && "epoch" in bound && bound.local.length === 0;
    return pypi.compare(ignoresLabel ? { ...version, local: [] } : version, bound);
  },
};
