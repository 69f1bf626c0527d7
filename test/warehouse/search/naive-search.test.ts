// Compares the index, before and after merges, with a search that reads every document.
import fc from "fast-check";
import { expect, test } from "vitest";
import { SEVERITIES } from "../../../domain/claims/severity.js";
import { day, find, generationWith, merge, seconds, writeSegment } from "./support.js";

// Few words and keys, so that prefixes, phrases and replacements are common.
const word = fc.constantFrom("net", "network", "heap", "heaps", "λογος");
const key = fc.constantFrom(..."abcdefghij");
const text = fc.array(word, { maxLength: 6 }).map((words) => words.join(" "));
const texts = fc.array(text, { maxLength: 2 });
const date = fc.integer({ min: 1, max: 5 }).map(day);

const document = fc.record({
  flags: fc.integer({ min: 1, max: 127 }),
  severity: fc.constantFrom(...SEVERITIES),
  date: fc.option(date),
  otherDate: fc.option(date),
  titles: texts,
  names: texts,
  descriptions: texts,
  hints: text,
});
const layer = fc.dictionary(key, fc.option(document), { minKeys: 1, maxKeys: 8 });

const clause = fc.record({ words: fc.array(word, { minLength: 1, maxLength: 3 }), prefix: fc.boolean() });
const search = fc.record({
  clauses: fc.array(clause, { minLength: 1, maxLength: 2 }),
  refusedFlags: fc.constantFrom(0, 0, 1, 64),
  order: fc.constantFrom("date", "severity", "upstream"),
  lastFlag: fc.constant(2),
  inDescriptions: fc.boolean(),
  byOtherDate: fc.boolean(),
  between: fc.option(
    fc.tuple(date, date).map((ends) => ends.sort().map(seconds)),
    { freq: 2 },
  ),
  keep: fc.integer({ min: 0, max: 10 }),
});

function matches({ titles, names, descriptions, hints }, { words, prefix }, inDescriptions) {
  const prose = [...descriptions, ...titles, ...names];
  const holds = (some, wanted) => some.some((one) => ` ${one} `.includes(wanted));
  if (words.length === 1)
    return holds(inDescriptions ? descriptions : [...prose, hints], prefix ? ` ${words[0]}` : ` ${words[0]} `);
  // The index knows which words are in a description, but not which of their positions are.
  if (inDescriptions && !words.every((one) => holds(descriptions, ` ${one} `))) return false;
  return holds(prose, ` ${words.join(" ")} `);
}

function naiveSearch(layers, { clauses, refusedFlags, order, lastFlag, inDescriptions, byOtherDate, between, keep }) {
  const found = [];
  for (const [key, document] of Object.entries(Object.assign({}, ...layers))) {
    if (document === null || document.flags & refusedFlags) continue;
    if (!clauses.every((clause) => matches(document, clause, inDescriptions))) continue;
    const time = seconds(byOtherDate ? document.otherDate : document.date) || 0;
    if (between && (time < between[0] || time > between[1])) continue;
    const groups = { date: 0, severity: SEVERITIES.indexOf(document.severity), upstream: document.flags & lastFlag };
    found.push({ key, time, group: groups[order] });
  }
  found.sort((a, b) => a.group - b.group || b.time - a.time || b.key.localeCompare(a.key));
  return { total: found.length, keys: found.slice(0, keep).map(({ key }) => key) };
}

test("the index finds what a naive search finds, however its layers are merged", () => {
  const histories = fc.array(layer, { minLength: 1, maxLength: 4 });
  const searches = fc.array(search, { minLength: 10, maxLength: 10 });
  let searchesWithSeveralMatches = 0;
  const property = fc.property(histories, searches, (layers, requests) => {
    const paths = layers.map(writeSegment);
    const arrangements = [paths, [paths[0], ...merge(paths.slice(1), "keep")], merge(paths, "drop")];
    const generations = arrangements.map((files) => generationWith(files));
    for (const request of requests) {
      const expected = naiveSearch(layers, request);
      if (expected.total > 1) searchesWithSeveralMatches++;
      const options = { ...request, accepts: (flags) => (flags & request.refusedFlags) === 0 };
      for (const generation of generations) expect(find(generation, request.clauses, options)).toEqual(expected);
    }
  });
  fc.assert(property, { seed: 20_240_101, numRuns: 150 });
  expect(searchesWithSeveralMatches).toBeGreaterThan(150);
});
