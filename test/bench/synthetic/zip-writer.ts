import { crc32, deflateRawSync } from "node:zlib";
import { SpoolFile } from "../../../buckets/storage/spool-file.js";

function fields(widths, values) {
  const bytes = Buffer.alloc(widths.reduce((a, b) => a + b));
  let at = 0;
  for (const [index, width] of widths.entries()) at = bytes.writeUIntLE(values[index] ?? 0, at, width);
  return bytes;
}

/** Streams `[path, text]` pairs to a zip of up to 4 GiB. Like some real writers, it lets the count of entries wrap. */
export function writeZip(path, members) {
  const [file, directory] = [new SpoolFile(path), []];
  for (const [memberPath, text] of members) {
    const [name, content] = [Buffer.from(memberPath), Buffer.from(text)];
    const packed = deflateRawSync(content);
    const shared = fields(
      [2, 2, 2, 2, 2, 4, 4, 4, 2, 2],
      [20, 0x800, 8, 0, 33, crc32(content), packed.length, content.length, name.length],
    );
    directory.push(
      Buffer.concat([
        fields([4, 2], [0x02014b50, 20]),
        shared,
        fields([2, 2, 2, 4, 4], [0, 0, 0, 0, file.length]),
        name,
      ]).toString("latin1"),
    );
    file.append(Buffer.concat([fields([4], [0x04034b50]), shared, name, packed]));
  }
  const [start, count] = [file.length, directory.length % 65_536];
  file.append(Buffer.from(directory.join(""), "latin1"));
  file.append(fields([4, 2, 2, 2, 2, 4, 4, 2], [0x06054b50, 0, 0, count, count, file.length - start, start]));
  file.flush();
}
