// Builds the tree that `fetchCargoVendor` in Nixpkgs outputs: the lock file, and the tarball of each crate as
// `tarballs/NAME-VERSION.tar.gz`.
import { BadInput, messageOf } from "../../../domain/common/errors.js";
import { type JsonObject, object, objects, text } from "../../../domain/common/json.js";
import { mapConcurrently } from "../../../domain/common/lists.js";
import { decodeText, shorten } from "../../../domain/common/text.js";
import { narDirectory, type NarDirectory, narFile, type NarFile, type NarNode } from "../../../domain/nixpkgs/nar.js";
import { BadDownload } from "../../../sources/errors.js";

const CRATES_IO = ["registry+https://github.com/rust-lang/crates.io-index", "sparse+https://index.crates.io/"];
const MAX_CRATES = 3000;
const CONCURRENT_DOWNLOADS = 5;

interface Crate {
  name: string;
  version: string;
  checksum: string;
}

/** Reads one package of a lock file. `metadata` is the table in which the first lock format kept its checksums. */
function readCrate(crate: JsonObject, metadata: JsonObject): Crate {
  const name = text(crate.name) ?? "";
  const version = text(crate.version) ?? "";
  const source = text(crate.source) ?? "";
  if (!CRATES_IO.includes(source)) {
    throw new BadInput(
      "unsupported",
      `${shorten(name, 64)} comes from git or another registry, which only Nix itself can fetch the same way.`,
    );
  }
  const checksum = text(crate.checksum ?? metadata[`checksum ${name} ${version} (${source})`]) ?? "";
  if (!/^[\w-]+ \d[\w.+-]* [\da-f]{64}$/.test(`${name} ${version} ${checksum}`)) {
    throw new BadInput("malformed", `Cargo.lock has no usable name, version and checksum for ${shorten(name, 64)}.`);
  }
  return { name, version, checksum };
}

/** Returns the crates of a lock file that have to be downloaded. */
async function parseLockfile(lockfile: Buffer): Promise<Crate[]> {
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
  return fetched.map((crate) => readCrate(crate, object(lock.metadata)));
}

export async function cargoVendorTree(
  lockfile: Buffer,
  download: (path: string) => Promise<{ file: NarFile; digest: Buffer }>,
): Promise<NarDirectory> {
  const downloadTarball = async ({ name, version, checksum }: Crate): Promise<[string, NarNode]> => {
    const { file, digest } = await download(`/${name}/${encodeURIComponent(version)}/download`);
    if (digest.toString("hex") !== checksum) {
      throw new BadDownload(`${name} ${version} does not match its checksum in Cargo.lock`);
    }
    return [`${name}-${version}.tar.gz`, file];
  };
  const crates = await parseLockfile(lockfile);
  const tarballs = await mapConcurrently(crates, CONCURRENT_DOWNLOADS, downloadTarball);
  const root = narDirectory([["Cargo.lock", narFile(lockfile)]]);
  if (tarballs.length > 0) root.entries.set("tarballs", narDirectory(tarballs));
  return root;
}
