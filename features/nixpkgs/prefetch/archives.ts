// Unpacks a tar or zip archive into a tree in memory. No name from the archive ever reaches the file system: the
// contents of all its files go to one spool file.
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
import { findNode, narDirectory, type NarDirectory, type NarFile, type NarNode } from "../../../domain/nixpkgs/nar.js";

const UNPACK_LIMITS = { bytes: 1 << 30, entries: 200_000, depth: 100 };

/** The programs for the compression formats that Node cannot unpack, by the first bytes of a file in hex. */
const PROGRAMS = { fd377a58: "xz", "425a68": "bzip2", "28b52ffd": "zstd" };

const refused = (why: string): BadInput => new BadInput("unsupported", `The archive is refused: ${why}.`);

class Tree {
  readonly root = narDirectory();
  private entries = 0;

  constructor(private readonly limits: typeof UNPACK_LIMITS) {}

  /** Throws if the total number of bytes that have been unpacked so far is over the limit. */
  checkSize(bytes: number): void {
    if (bytes > this.limits.bytes)
      throw new BadInput("too_large", `The archive unpacks to more than ${this.limits.bytes >> 20} MiB.`);
  }

  /** Returns the file or symbolic link that a hard link points to. */
  hardLinkTarget(path: string): NarNode {
    const found = findNode(this.root, this.segments(path));
    if (!found || found.type === "directory") throw refused("a hard link names no file in it");
    return found;
  }

  /** Adds a node, and the directories above it that are still missing. */
  add(path: string, node: NarNode): void {
    const segments = this.segments(path);
    let parent = this.root;
    for (const [depth, segment] of segments.entries()) {
      const existing = parent.entries.get(segment);
      const isLast = depth === segments.length - 1;
      if (!existing && ++this.entries > this.limits.entries)
        throw new BadInput("too_large", `The archive has more than ${this.limits.entries} entries.`);
      const next = isLast && node.type !== "directory" ? node : (existing ?? narDirectory());
      parent.entries.set(segment, next);
      if (next.type === "directory") parent = next;
      else if (!isLast) throw refused(`${JSON.stringify(shorten(path, 80))} leads through a link or a file`);
    }
  }

  private segments(path: string): string[] {
    const segments = path.split("/").filter((segment) => segment !== "" && segment !== ".");
    if (path.startsWith("/") || segments.includes(".."))
      throw refused(`${JSON.stringify(shorten(path, 80))} escapes its root`);
    if (segments.length > this.limits.depth || path.includes("\ufffd"))
      throw refused("a name is nested too deeply or is not UTF-8");
    return segments;
  }
}

const isExecutable = (mode: number): boolean => (mode & 0o100) !== 0;

const spooledFile = (path: string, start: number, size: number, executable: boolean): NarFile => ({
  type: "regular",
  executable,
  size,
  read: () => (size === 0 ? [] : (createReadStream(path, { start, end: start + size - 1 }) as AsyncIterable<Buffer>)),
});

/** Starts the program that decompresses a file to its standard output. Returns null if Node needs none for it. */
async function startDecompressor(path: string, magic: string) {
  const program = Object.entries(PROGRAMS).find(([prefix]) => magic.startsWith(prefix))?.[1];
  if (program === undefined) return null;
  const child = spawn(program, ["-dc", path], { stdio: ["ignore", "pipe", "ignore"] });
  await once(child, "spawn").catch(() => Promise.reject(refused(`this server lacks the program ${program}`)));
  return { child, closed: once(child, "close") };
}

function openPlainOrGzip(path: string, magic: string): Readable {
  const file = createReadStream(path);
  return magic.startsWith("1f8b") ? pipeline(file, createGunzip(), () => undefined) : file;
}

async function readTar(path: string, magic: string, tree: Tree, spool: SpoolFile): Promise<void> {
  const decompressor = await startDecompressor(path, magic);
  const source = decompressor?.child.stdout ?? openPlainOrGzip(path, magic);
  const { extract } = await import("tar-stream");
  const entries = extract();
  // A hard link is hashed as a full copy of its file, so its size counts toward the limit too.
  let unpackedBytes = 0;
  let linkedBytes = 0;
  const limitedChunks = async function* () {
    for await (const chunk of source as AsyncIterable<Buffer>) {
      unpackedBytes += chunk.length;
      tree.checkSize(unpackedBytes + linkedBytes);
      yield chunk;
    }
  };
  const input = Readable.from(limitedChunks()).on("error", (error) => entries.destroy(error));
  input.pipe(entries);
  try {
    for await (const entry of entries) {
      const { name, type, mode } = entry.header;
      // The link name is null when it is empty, whatever the library's types say.
      const linkname = (entry.header.linkname as string | null) ?? "";
      const start = spool.length;
      for await (const chunk of entry as AsyncIterable<Buffer>) spool.append(chunk);
      if (type === "link") {
        const original = tree.hardLinkTarget(linkname);
        if (original.type === "regular") linkedBytes += original.size;
        tree.checkSize(unpackedBytes + linkedBytes);
        tree.add(name, original);
      } else if (type === "directory") {
        tree.add(name, narDirectory());
      } else if (type === "symlink") {
        tree.add(name, { type, target: linkname });
      } else if (type === "file" || type === "contiguous-file") {
        tree.add(name, spooledFile(spool.path, start, spool.length - start, isExecutable(mode)));
      } else {
        throw refused("it holds a device or a pipe");
      }
    }
    if (decompressor) {
      const [exitCode] = (await decompressor.closed) as [number | null];
      if (exitCode !== 0) throw refused("it is cut short or damaged");
    }
  } finally {
    input.destroy();
    decompressor?.child.kill();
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
  const content = await zip.openReadStreamPromise(member);
  for await (const chunk of content as AsyncIterable<Buffer>) {
    checksum = crc32(chunk, checksum);
    if (isLink) linkTarget.push(chunk);
    else spool.append(chunk);
  }
  if (checksum !== member.crc32) throw new Error(`${shorten(name, 80)} does not match its checksum`);
  if (isLink) tree.add(name, { type: "symlink", target: Buffer.concat(linkTarget).toString() });
  else tree.add(name, spooledFile(spool.path, start, spool.length - start, isExecutable(mode)));
}

async function readZip(path: string, tree: Tree, spool: SpoolFile): Promise<void> {
  const { openPromise } = await import("yauzl");
  // The names stay bytes, as Nix takes them. The tree refuses those that are unsafe.
  const zip = await openPromise(path, { decodeStrings: false });
  let unpacked = 0;
  for await (const member of zip.eachEntry()) {
    unpacked += member.uncompressedSize;
    tree.checkSize(unpacked);
    await addZipMember(zip, member, tree, spool);
  }
}

/**
 * Unpacks an archive as `fetchzip` does. `stripRoot` removes a single top folder, while a single top file stays inside
 * the root.
 */
export async function unpackTree(
  path: string,
  spoolPath: string,
  stripRoot: boolean,
  limits = UNPACK_LIMITS,
): Promise<NarDirectory> {
  const tree = new Tree(limits);
  const spool = new SpoolFile(spoolPath);
  const firstBytes = await buffer(createReadStream(path, { end: 3 }));
  const magic = firstBytes.toString("hex");
  try {
    if (magic.startsWith("504b")) await readZip(path, tree, spool);
    else await readTar(path, magic, tree, spool);
  } catch (error) {
    throw error instanceof BadInput ? error : refused(`it is not a whole tar or zip file (${messageOf(error)})`);
  }
  spool.flush();
  const [only, ...others] = tree.root.entries.values();
  if (!only) throw refused("it is empty");
  if (stripRoot && others.length > 0) throw refused('it has several top entries, so give "stripRoot": false');
  return stripRoot && only.type === "directory" ? only : tree.root;
}
