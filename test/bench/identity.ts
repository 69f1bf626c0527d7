import { readFileSync } from "node:fs";
import { join } from "node:path";
import { upstreamChannel } from "../../domain/nixpkgs/channels.js";
import { mapCve } from "../../domain/nixpkgs/mapping.js";
import { packageFinder } from "../../features/nixpkgs/mapping/finder.js";
import { readCveRecord } from "../../sources/cvelist/record.js";
import { Generation } from "../../warehouse/generations/generation.js";
import { CORPUS } from "../support/corpus.js";
import { storeIn } from "../support/lake.js";

/** Identity on labelled pairs, by the packages of the channels that each pair names. */
export async function scoreIdentity(data) {
  const { pairs, records } = JSON.parse(readFileSync(join(CORPUS, "vectors/cve-to-attribute.json"), "utf8"));
  const store = await storeIn(data);
  const judged = await (
    await Generation.latest(store)
  ).use((generation) =>
    pairs.map((pair) => {
      const evidence = {
        id: pair.cve,
        cvelist: readCveRecord(records[pair.cve]),
        nvd: null,
        kev: null,
        mentions: [],
        announced: false,
      };
      const rows = mapCve(evidence, packageFinder(generation), []).candidates.flatMap(({ channels }) => channels);
      return {
        ...pair,
        listed: rows.some(
          ({ attr, channel }) => attr === pair.attribute && pair.channels.includes(upstreamChannel(channel)),
        ),
      };
    }),
  );
  const count = (test) => judged.filter(test).length;
  const right = count(({ listed, sameProject }) => listed && sameProject);
  return {
    precision: right / count(({ listed }) => listed),
    recall: right / count(({ sameProject }) => sameProject),
    judged,
  };
}
