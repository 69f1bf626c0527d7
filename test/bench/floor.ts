// The least that any ingest must do: one thread that unpacks, hashes and parses a mirror's files, and keeps nothing.
import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync, gunzipSync } from "node:zlib";
import { SaxesParser } from "saxes";
import { ZipArchive } from "../../sources/formats/zip.js";
import { SOURCE_NAMES } from "../../sources/registry.js";

function take(name, bytes) {
  hash("sha256", bytes);
  const text = bytes.toString();
  if (name === "cves.json") for (const line of text.trim().split("\n")) JSON.parse(line);
  else if (name.endsWith(".json")) JSON.parse(text);
  else if (name.endsWith(".xml")) new SaxesParser({ position: false }).write(text).close();
  else for (const line of text.split("\n")) line.split(",").slice(1).map(Number);
}

export async function floorSeconds(mirror) {
  const started = performance.now();
  for (const source of SOURCE_NAMES.filter((name) => existsSync(join(mirror, name)))) {
    for (const name of readdirSync(join(mirror, source), { recursive: true })) {
      const path = join(mirror, source, name);
      if (name.endsWith(".zip"))
        await ZipArchive.with(name, path, (zip) => {
          for (const member of zip.members()) if (member.size > 0) take(member.path, zip.content(member));
        });
      else if (name.endsWith(".gz")) take(name.slice(0, -3), gunzipSync(readFileSync(path)));
      else if (name.endsWith(".br")) take(name.slice(0, -3), brotliDecompressSync(readFileSync(path)));
      else if (/\.(json|csv)$/.test(name)) take(name, readFileSync(path));
    }
  }
  return (performance.now() - started) / 1000;
}
