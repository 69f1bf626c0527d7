import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { crc32, createGunzip } from "node:zlib";
import type { Entry as ZipEntry, ZipFile } from "yauzl";
import { SpoolFile } from "../../../buckets/storage/spool-file.js";
import { BadInput, messageOf } from "../../../domain/common/errors.js";
import { shorten } from "../../../domain/common/text.js";
import { narDirectory, type NarDirectory, type NarFile, type NarNode } from "../../../domain/nixpkgs/nar.js";

// An archive as a tree. No name from it ever reaches the file system: contents go to one spool file.

const UNPACK_LIMITS = { bytes: 1 << 30, entries: 200_000, depth: 100 };

/** Formats that Node cannot unpack, by their first bytes. */
const PROGRAMS = { fd377a58: "xz", "425a68": "bzip2", "28b52ffd": "zstd" };

const refused = (why: string): BadInput => new BadInput("unsupported", `The archive is refused: ${why}.`);

class Tree {
  readonly root = narDirectory();
  private entries = 0;

  constructor(private readonly limits: typeof UNPACK_LIMITS) {}

  /** Called with the total so far. */
  charge(bytes: number): void {
    if (bytes > this.limits.bytes)
      throw new BadInput("too_large", `The archive unpacks to more than ${this.limits.bytes >> 20} MiB.`);
  }

  at(path: string): NarNode {
    const found = this.steps(path).reduce<NarNode | undefined>(
      (node, step) => (node?.type === "directory" ? node.entries.get(step) : undefined),
      this.root,
    );
    if (!found || found.type === "directory") throw refused("a hard link names no file in it");
    return found;
  }

  add(path: string, node: NarNode): void {
    const steps = this.steps(path);
    let parent = this.root;
    for (const [depth, step] of steps.entries()) {
      const [held, isLast] = [parent.entries.get(step), depth === steps.length - 1];
      if (!held && ++this.entries > this.limits.entries)
        throw new BadInput("too_large", `The archive has more than ${this.limits.entries} entries.`);
      const next = isLast && node.type !== "directory" ? node : (held ?? narDirectory());
      parent.entries.set(step, next);
      if (next.type === "directory") parent = next;
      else if (!isLast) throw refused(`${JSON.stringify(shorten(path, 80))} leads through a link or a file`);
    }
  }

  private steps(path: string): string[] {
    const steps = path.split("/").filter((step) => step !== "" && step !== ".");
    if (path.startsWith("/") || steps.includes(".."))
      throw refused(`${JSON.stringify(shorten(path, 80))} escapes its root`);
    if (steps.length > this.limits.depth || path.includes("\ufffd"))
      throw refused("a name is nested too deeply or is not UTF-8");
    return steps;
  }
}

const spooled = (path: string, start: number, size: number, executable: boolean): NarFile => ({
  type: "regular",
  executable,
  size,
  read: () => (size === 0 ? [] : (createReadStream(path, { start, end: start + size - 1 }) as AsyncIterable<Buffer>)),
});

async function readTar(path: string, head: string, tree: Tree, spool: SpoolFile): Promise<void> {
  const program = Object.entries(PROGRAMS).find(([magic]) => head.startsWith(magic))?.[1];
  const child = program === undefined ? null : spawn(program, ["-dc", path], { stdio: ["ignore", "pipe", "ignore"] });
  if (child)
    await once(child, "spawn").catch(() => Promise.reject(refused(`this server lacks the program ${program ?? ""}`)));
  const ended = child && once(child, "close");
  const source =
    child?.stdout ??
    (head.startsWith("1f8b")
      ? pipeline(createReadStream(path), createGunzip(), () => undefined)
      : createReadStream(path));
  const entries = (await import("tar-stream")).extract();
  let [unpacked, linked] = [0, 0];
  const counted = async function* () {
    for await (const chunk of source as AsyncIterable<Buffer>) {
      tree.charge((unpacked += chunk.length) + linked);
      yield chunk;
    }
  };
  const feeding = Readable.from(counted()).on("error", (error) => entries.destroy(error));
  feeding.pipe(entries);
  try {
    for await (const entry of entries) {
      const { name, type, mode } = entry.header;
      // Null when it is empty, whatever the library's types say.
      const linkname = (entry.header.linkname as string | null) ?? "";
      const start = spool.length;
      for await (const chunk of entry as AsyncIterable<Buffer>) spool.append(chunk);
      if (type === "link") {
        const original = tree.at(linkname);
        tree.charge(unpacked + (linked += original.type === "regular" ? original.size : 0));
        tree.add(name, original);
      } else if (type === "directory") tree.add(name, narDirectory());
      else if (type === "symlink") tree.add(name, { type, target: linkname });
      else if (type === "file" || type === "contiguous-file")
        tree.add(name, spooled(spool.path, start, spool.length - start, (mode & 0o100) !== 0));
      else throw refused("it holds a device or a pipe");
    }
    if (ended && (await ended)[0] !== 0) throw refused("it is cut short or damaged");
  } finally {
    feeding.destroy();
    child?.kill();
  }
}

/** Adds one member of a zip to the tree. The library checks that it unpacks to the size that it states. */
async function addZipMember(zip: ZipFile, member: ZipEntry, tree: Tree, spool: SpoolFile): Promise<void> {
  const name = member.fileNameRaw.toString();
  const mode = member.externalFileAttributes >>> 16;
  if (name.endsWith("/")) {
    tree.add(name, narDirectory());
    return;
  }
  const isLink = mode >> 12 === 0o12;
  const linkTarget: Buffer[] = [];
  const start = spool.length;
  let checksum = 0;
  for await (const chunk of (await zip.openReadStreamPromise(member)) as AsyncIterable<Buffer>) {
    checksum = crc32(chunk, checksum);
    if (isLink) linkTarget.push(chunk);
    else spool.append(chunk);
  }
  if (checksum !== member.crc32) throw new Error(`${shorten(name, 80)} does not match its checksum`);
  if (isLink) tree.add(name, { type: "symlink", target: Buffer.concat(linkTarget).toString() });
  else tree.add(name, spooled(spool.path, start, spool.length - start, (mode & 0o100) !== 0));
}

async function readZip(path: string, tree: Tree, spool: SpoolFile): Promise<void> {
  const { openPromise } = await import("yauzl");
  // The names stay bytes, as Nix takes them. The tree refuses those that are unsafe.
  const zip = await openPromise(path, { decodeStrings: false });
  let unpacked = 0;
  for await (const member of zip.eachEntry()) {
    unpacked += member.uncompressedSize;
    tree.charge(unpacked);
    await addZipMember(zip, member, tree, spool);
  }
}

/** As `fetchzip` does it: the single top folder is stripped, and a single top file stays inside the root. */
export async function unpackTree(
  path: string,
  spoolPath: string,
  stripRoot: boolean,
  limits = UNPACK_LIMITS,
): Promise<NarDirectory> {
  const [tree, spool] = [new Tree(limits), new SpoolFile(spoolPath)];
  const head = (await buffer(createReadStream(path, { end: 3 }))).toString("hex");
  await (head.startsWith("504b") ? readZip(path, tree, spool) : readTar(path, head, tree, spool)).catch(
    (error: unknown) => {
      throw error instanceof BadInput ? error : refused(`it is not a whole tar or zip file (${messageOf(error)})`);
    },
  );
  spool.flush();
  const [only, ...others] = tree.root.entries.values();
  if (!only) throw refused("it is empty");
  if (stripRoot && others.length > 0) throw refused('it has several top entries, so give "stripRoot": false');
  return stripRoot && only.type === "directory" ? only : tree.root;
}
