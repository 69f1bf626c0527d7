// The Nix archive format (https://nix.dev/manual/nix/latest/protocols/nix-archive), and Nix's ways to write a hash.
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

export async function narDigest(root: NarNode): Promise<Buffer> {
  const hash = createHash("sha256");
  const length = (size: number): void => void hash.update(new Uint8Array(BigUint64Array.of(BigInt(size)).buffer));
  const pad = (size: number): void => void hash.update(Buffer.alloc(-size & 7));
  const write = (...words: string[]): void => {
    for (const bytes of words.map((word) => Buffer.from(word))) {
      length(bytes.length);
      hash.update(bytes);
      pad(bytes.length);
    }
  };
  async function visit(node: NarNode): Promise<void> {
    write("(", "type", node.type);
    if (node.type === "symlink") write("target", node.target);
    else if (node.type === "regular") {
      write(...(node.executable ? ["executable", ""] : []), "contents");
      length(node.size);
      for await (const chunk of node.read()) hash.update(chunk);
      pad(node.size);
    } else {
      for (const [name, child] of [...node.entries].sort(([a], [b]) =>
        Buffer.compare(Buffer.from(a), Buffer.from(b)),
      )) {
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

/** nix32 reads the digest as a little-endian number, and is not RFC 4648. */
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
