import { definePack } from "../datasets/dataset.js";
import { LINKS } from "../datasets/links.js";
import { LEDGER } from "../ledger/datasets.js";

/** The inverted index. Each file is a whole segment, as `segment.ts` describes. */
export const SEARCH = definePack({ name: "search", version: 3, inputs: [...LEDGER, LINKS], confidential: "own_keys" });
