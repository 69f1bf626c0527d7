// The fixed output of Nixpkgs' `fetchCargoVendor`: the lock file, and each crate's tarball as `tarballs/NAME-VERSION.tar.gz`.
import { BadInput, messageOf } from "../../../domain/common/errors.js";
import { type JsonObject, object, objects, text } from "../../../domain/common/json.js";
import { mapConcurrently } from "../../../domain/common/lists.js";
import { decodeText, shorten } from "../../../domain/common/text.js";
import { narDirectory, type NarDirectory, narFile, type NarFile, type NarNode } from "../../../domain/nixpkgs/nar.js";
import { BadDownload } from "../../../sources/errors.js";

const CRATES_IO = ["registry+https://github.com/rust-lang/crates.io-index", "sparse+https://index.crates.io/"];
const MAX_CRATES = 3000;

async function lockedCrates(lockfile: Buffer): Promise<{ name: string; version: string; checksum: string }[]> {
  const { parse } = await import("smol-toml");
  let lock: JsonObject;
  try {
    lock = parse(decodeText(lockfile));
  } catch (error) {
    throw new BadInput("malformed", `Cargo.lock is not TOML: ${shorten(messageOf(error), 200)}`);
  }
  if (!Array.isArray(lock.package)) throw new BadInput("malformed", "Cargo.lock lists no packages.");
  const fetched = objects(lock.package).filter(({ source }) => source !== undefined);
  if (fetched.length > MAX_CRATES) throw new BadInput("too_large", `Cargo.lock has more than ${MAX_CRATES} crates.`);
  return fetched.map((crate) => {
    const [name = "", version = "", source = ""] = [crate.name, crate.version, crate.source].map(
      (value) => text(value) ?? "",
    );
    if (!CRATES_IO.includes(source))
      throw new BadInput(
        "unsupported",
        `${shorten(name, 64)} comes from git or another registry, which only Nix itself can fetch the same way.`,
      );
    // The first lock format kept checksums in a table of their own.
    const checksum = text(crate.checksum ?? object(lock.metadata)[`checksum ${name} ${version} (${source})`]) ?? "";
    if (!/^[\w-]+ \d[\w.+-]* [\da-f]{64}$/.test(`${name} ${version} ${checksum}`))
      throw new BadInput("malformed", `Cargo.lock has no usable name, version and checksum for ${shorten(name, 64)}.`);
    return { name, version, checksum };
  });
}

export async function cargoVendorTree(
  lockfile: Buffer,
  download: (path: string) => Promise<{ file: NarFile; digest: Buffer }>,
): Promise<NarDirectory> {
  const tarballs = await mapConcurrently(
    await lockedCrates(lockfile),
    5,
    async ({ name, version, checksum }): Promise<[string, NarNode]> => {
      const { file, digest } = await download(`/${name}/${encodeURIComponent(version)}/download`);
      if (digest.toString("hex") !== checksum)
        throw new BadDownload(`${name} ${version} does not match its checksum in Cargo.lock`);
      return [`${name}-${version}.tar.gz`, file];
    },
  );
  const root = narDirectory([["Cargo.lock", narFile(lockfile)]]);
  if (tarballs.length > 0) root.entries.set("tarballs", narDirectory(tarballs));
  return root;
}
