// Turns a real record into a template, whose copies differ in ids, names and rare words. Copy 0 keeps its names and words.
import { keyHash } from "../../../buckets/pack/format.js";

const CVE = /CVE-\d{4}-\d{4,}/.source;
const SLOT = new RegExp(
  `(${CVE})|(GHSA(?:-\\w{4}){3})|(?<="(?:name|product|packageName|pname|homepage)": ?")([^"\\\\]{4,})(?=")|([A-Za-z]{5,})`,
  "g",
);
const RARE_UP_TO = 3;
/** With these shares, fourteen times the records have about four times the words and ten times the names. */
const VARIED = { word: 0.3, name: 0.7 };

export class Variety {
  wordCounts = new Map();
  /** Gives the id that stands for a CVE in a copy. */
  cveFor = (id) => id;

  constructor(seed) {
    this.seed = seed;
  }

  hash(...parts) {
    return keyHash(`${this.seed} ${parts.join(" ")}`);
  }

  shuffled(items, nameOf) {
    return items
      .map((item) => [this.hash(nameOf(item)), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  }

  learn(text) {
    for (const word of new Set(text.match(/[A-Za-z]{5,}/g)))
      this.wordCounts.set(word, (this.wordCounts.get(word) ?? 0) + 1);
  }

  varied(kind, text, copy) {
    const hash = copy === 0 ? Infinity : this.hash(text, copy);
    return hash / 2 ** 32 < VARIED[kind] ? `${text}${kind === "name" ? "-" : ""}${(hash % 46_656).toString(36)}` : text;
  }

  advisoryFor(id, copy) {
    if (id.startsWith("CVE-")) return this.cveFor(id, copy);
    if (copy === 0) return id;
    if (!id.startsWith("GHSA-")) return `${id}-${copy}`;
    return `GHSA-${[1, 2, 3].map((part) => this.hash(id, copy, part).toString(36).slice(-4).padStart(4, "2")).join("-")}`;
  }

  /** Gives a function from a copy's number to its text. */
  template(text) {
    const pieces = [];
    let from = 0;
    for (const { 0: found, 1: cve, 2: ghsa, 3: name, index } of text.matchAll(SLOT)) {
      const isId = Boolean(cve ?? ghsa);
      if (!isId && !name && this.wordCounts.get(found) > RARE_UP_TO) continue;
      pieces.push(
        text.slice(from, index),
        isId ? (copy) => this.advisoryFor(found, copy) : (copy) => this.varied(name ? "name" : "word", found, copy),
      );
      from = index + found.length;
    }
    pieces.push(text.slice(from));
    return (copy) => pieces.map((piece) => (typeof piece === "string" ? piece : piece(copy))).join("");
  }
}
