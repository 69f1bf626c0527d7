// Streams the files that commits change, with their content. One git process lists them and another reads them.
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { Refusal } from "../../domain/common/errors.js";
import { nonEmptyLines } from "../../domain/common/text.js";
import { runGit, startGit } from "./program.js";
import type { Repository } from "./repository.js";

export const MAX_FILE_BYTES = 64 << 20;

export interface ChangedFile {
  commit: string;
  path: string;
  content: Buffer | "deleted" | "too_large";
}

/** A commit, and the one to compare it with. Without that, all of its files count as changed. */
export interface Comparison {
  commit: string;
  parent: string | null;
}

/** What goes with a file's object id into `git cat-file`, which returns it together with the content. */
type Label = [commit: string, path: string, isDeleted: boolean];

const NEWLINE = 10;
const isRegularFile = (mode: string): boolean => mode.startsWith("100");
const requestFor = (object: string, label: Label): string => `${object} ${JSON.stringify(label)}\n`;

/** Yields the fields of output that git separates with NUL, as many at a time as have arrived. */
async function* fieldsOf(output: Readable): AsyncGenerator<string[]> {
  let rest = "";
  for await (const text of output.setEncoding("utf8") as AsyncIterable<string>) {
    const fields = (rest + text).split("\0");
    rest = fields.pop() ?? "";
    yield fields;
  }
}

/** Yields the requests for the wanted files of a whole tree. */
async function* requestsForTree(folder: string, commit: string, wants: (path: string) => boolean) {
  const { child, ended } = startGit(folder, ["ls-tree", "-r", "-z", "--full-tree", commit]);
  try {
    for await (const entries of fieldsOf(child.stdout)) {
      const requests = entries.map((entry) => {
        const [, mode = "", object = "", path = ""] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(entry) ?? [];
        return isRegularFile(mode) && wants(path) ? requestFor(object, [commit, path, false]) : "";
      });
      yield requests.join("");
    }
    await ended;
  } finally {
    child.kill();
  }
}

/** Yields the requests for the wanted files that some commits change. A rename counts as a deletion and an addition. */
async function* requestsForChanges(folder: string, comparisons: Comparison[], wants: (path: string) => boolean) {
  const { child, ended } = startGit(folder, ["diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames"]);
  child.stdin.end(comparisons.map(({ commit, parent }) => `${commit} ${parent ?? ""}\n`).join(""));
  // The output has a commit's id, and then two fields for each file: its modes and objects, and its path.
  let commit = "";
  let change: string[] | null = null;
  try {
    for await (const fields of fieldsOf(child.stdout)) {
      let requests = "";
      for (const field of fields) {
        if (change) {
          const [oldMode = "", newMode = "", oldObject = "", newObject = ""] = change;
          const isWanted = wants(field);
          if (isWanted && isRegularFile(newMode)) requests += requestFor(newObject, [commit, field, false]);
          else if (isWanted && isRegularFile(oldMode)) requests += requestFor(oldObject, [commit, field, true]);
          change = null;
        } else if (field.startsWith(":")) change = field.slice(1).split(" ");
        else commit = field;
      }
      yield requests;
    }
    await ended;
  } finally {
    child.kill();
  }
}

/** Reads lines and runs of bytes from a stream. */
class ByteReader {
  private readonly chunks: AsyncIterator<Buffer, undefined>;
  private held: Buffer = Buffer.alloc(0);

  constructor(stream: Readable) {
    this.chunks = stream[Symbol.asyncIterator]();
  }

  /** Returns null at the end of the stream. */
  async line(): Promise<string | null> {
    while (!this.held.includes(NEWLINE)) {
      const { value } = await this.chunks.next();
      if (!value) return null;
      this.held = Buffer.concat([this.held, value]);
    }
    const end = this.held.indexOf(NEWLINE);
    const line = this.held.toString("utf8", 0, end);
    this.held = this.held.subarray(end + 1);
    return line;
  }

  /** Takes some bytes, and returns them unless they are to be skipped. */
  async take(count: number, { skip }: { skip: boolean }): Promise<Buffer> {
    const parts: Buffer[] = [];
    let missing = count;
    while (missing > this.held.length) {
      if (!skip) parts.push(this.held);
      missing -= this.held.length;
      const { value } = await this.chunks.next();
      if (!value) throw new Refusal("git stopped in the middle of a file.");
      this.held = value;
    }
    const last = this.held.subarray(0, missing);
    this.held = this.held.subarray(missing);
    return parts.length === 0 ? last : Buffer.concat([...parts, last]);
  }
}

async function* readRequested(folder: string, requests: AsyncIterable<string>): AsyncGenerator<ChangedFile> {
  const { child, ended } = startGit(folder, ["cat-file", "--batch=%(objectsize) %(rest)", "--buffer"]);
  const requested = pipeline(requests, child.stdin);
  requested.catch(() => undefined);
  const reader = new ByteReader(child.stdout);
  try {
    for (let header = await reader.line(); header !== null; header = await reader.line()) {
      if (header.endsWith(" missing"))
        throw new Refusal("The repository lacks the content of a file. Clone it without --filter.");
      const size = Number(header.slice(0, header.indexOf(" ")));
      const [commit, path, isDeleted] = JSON.parse(header.slice(header.indexOf(" "))) as Label;
      const isTooLarge = size > MAX_FILE_BYTES;
      // A line break follows each file's content.
      const bytes = await reader.take(size + 1, { skip: isDeleted || isTooLarge });
      if (isDeleted) yield { commit, path, content: "deleted" };
      else yield { commit, path, content: isTooLarge ? "too_large" : bytes.subarray(0, size) };
    }
    await ended;
    await requested;
  } finally {
    child.kill();
  }
}

/** Yields the wanted files that some commits change, commit by commit. */
export function readChanges(
  { folder }: Repository,
  comparisons: Comparison[],
  wants: (path: string) => boolean,
): AsyncGenerator<ChangedFile> {
  async function* requests(): AsyncGenerator<string> {
    for (const { commit } of comparisons.filter(({ parent }) => parent === null))
      yield* requestsForTree(folder, commit, wants);
    const withParents = comparisons.filter(({ parent }) => parent !== null);
    yield* requestsForChanges(folder, withParents, wants);
  }
  return readRequested(folder, requests());
}

/** Lists the commits up to one that changed a file of some name, newest first. */
export async function commitsChanging({ folder }: Repository, fileName: string, upTo: string): Promise<string[]> {
  return nonEmptyLines(await runGit(folder, ["rev-list", "--first-parent", upTo, "--", `:(glob,icase)**/${fileName}`]));
}
