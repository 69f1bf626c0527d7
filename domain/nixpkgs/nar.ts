// Hashes a file tree in the Nix archive format (https://nix.dev/manual/nix/latest/protocols/nix-archive), and writes
// the hash in the notations of Nix.
import { createHash } from "node:crypto";

export interface NarFile {
  type: "regular";
  executable: boolean;
  size: number;
  read: () => AsyncIterable<Buffer> | Iterable<Buffer>;
}

export interface NarDirectory {
  type: "directory";
  entries: Map<string, NarNode>;
}

export type NarNode = NarFile | NarDirectory | { type: "symlink"; target: string };

const NIX32 = "0123456789abcdfghijklmnpqrsvwxyz";

export const narDirectory = (entries: [string, NarNode][] = []): NarDirectory => ({
  type: "directory",
  entries: new Map(entries),
});
export const narFile = (content: Buffer, executable = false): NarFile => ({
  type: "regular",
  executable,
  size: content.length,
  read: () => [content],
});

/** Returns the node at a path, given as its segments, or undefined if there is none. It follows no links. */
export function findNode(root: NarDirectory, segments: readonly string[]): NarNode | undefined {
  let node: NarNode | undefined = root;
  for (const segment of segments) node = node?.type === "directory" ? node.entries.get(segment) : undefined;
  return node;
}

export async function narDigest(root: NarNode): Promise<Buffer> {
  const hash = createHash("sha256");
  const writeLength = (size: number): void => void hash.update(new Uint8Array(BigUint64Array.of(BigInt(size)).buffer));
  const padToEightBytes = (size: number): void => void hash.update(Buffer.alloc(-size & 7));
  const write = (...words: string[]): void => {
    for (const bytes of words.map((word) => Buffer.from(word))) {
      writeLength(bytes.length);
      hash.update(bytes);
      padToEightBytes(bytes.length);
    }
  };
  async function visit(node: NarNode): Promise<void> {
    write("(", "type", node.type);
    if (node.type === "symlink") write("target", node.target);
    else if (node.type === "regular") {
      write(...(node.executable ? ["executable", ""] : []), "contents");
      writeLength(node.size);
      for await (const chunk of node.read()) hash.update(chunk);
      padToEightBytes(node.size);
    } else {
      const entries = [...node.entries].sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
      for (const [name, child] of entries) {
        write("entry", "(", "name", name, "node");
        await visit(child);
        write(")");
      }
    }
    write(")");
  }
  write("nix-archive-1");
  await visit(root);
  return hash.digest();
}

/** Writes a digest in three notations. nix32 is not RFC 4648: it reads the digest as a little-endian number. */
export function nixHashes(digest: Buffer): { sri: string; nix32: string; hex: string } {
  const number = BigInt(`0x${Buffer.from(digest).reverse().toString("hex")}`);
  return {
    sri: `sha256-${digest.toString("base64")}`,
    nix32: number
      .toString(32)
      .padStart(52, "0")
      .replace(/./g, (digit) => NIX32.charAt(Number.parseInt(digit, 32))),
    hex: digest.toString("hex"),
  };
}
