// PEP 440 (https://peps.python.org/pep-0440/), and below all of it the legacy versions that setuptools once accepted.
import { compareText } from "../../common/lists.js";
import { compareDigits, compareLists, digits, isDigits, type Scheme } from "./scheme.js";

/** After the release, `suffixes` holds the phase, prerelease, post-release and development numbers in order of weight. */
type Key = { legacy: string[] } | { epoch: string; release: string[]; suffixes: string[]; local: string[] };

const VERSION =
  /^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?(?:-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([a-z\d]+(?:[-_.][a-z\d]+)*))?$/i;

function parse(text: string): Key {
  const match = VERSION.exec(text.toLowerCase());
  if (!match) return { legacy: legacyParts(text.toLowerCase()) };
  const [, epoch = "0", release = "", phase, pre, implicitPost, namedPost, dev, local] = match;
  const post = implicitPost ?? namedPost;
  const number = (run: string | undefined): string => (run ? digits(run) : "0");
  // A development release of the final version comes before its alphas.
  const unphased = post === undefined && dev !== undefined ? "0" : "4";
  const rank = phase === undefined ? unphased : phase.startsWith("a") ? "1" : phase.startsWith("b") ? "2" : "3";
  return {
    epoch: digits(epoch),
    release: release.split(".").map(digits),
    suffixes: [
      rank,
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

function compareLocal(a: string, b: string): number {
  return isDigits(a) && isDigits(b)
    ? compareDigits(digits(a), digits(b))
    : Number(isDigits(a)) - Number(isDigits(b)) || compareText(a, b);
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
      compareLists(a.local, b.local, compareLocal)
    );
  },
  // PEP 440 ignores a local label, such as `+cpu`, against a bound that has none.
  compareToBound(version, bound) {
    const ignoresLabel = "local" in version && "local" in bound && bound.local.length === 0;
    return pypi.compare(ignoresLabel ? { ...version, local: [] } : version, bound);
  },
};
