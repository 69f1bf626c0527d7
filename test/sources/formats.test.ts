import fc from "fast-check";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { brotliCompressSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { readCveRecord } from "../../sources/cvelist/record.js";
import { parseScores } from "../../sources/epss/scores.js";
import { BadDownload } from "../../sources/errors.js";
import { ArraySplitter } from "../../sources/formats/json-array.js";
import { ZipArchive } from "../../sources/formats/zip.js";
import { readKevEntry } from "../../sources/kev/record.js";
import { packageRows } from "../../sources/nixpkgs/packages.js";
import { readNvdRecord } from "../../sources/nvd/record.js";
import { readOsvRecord } from "../../sources/osv/record.js";
import { advisory, cve, kev, nvd, zipOf } from "../support/fixtures.js";
import { scratchFolder } from "../support/processes.js";

const seeded = { seed: 2, numRuns: 300 };

describe("the array splitter", () => {
  function split(bytes, size) {
    const splitter = new ArraySplitter("feed", "items");
    const items = [];
    for (let at = 0; at < bytes.length; at += size) items.push(...splitter.push(bytes.subarray(at, at + size)));
    splitter.end();
    return items.map((item) => JSON.parse(item));
  }
  const tricky = fc.string({ unit: fc.constantFrom('"', "\\", "{", "]", "}", "é", "items") });
  const documents = fc.record({
    before: fc.jsonValue(),
    items: fc.array(fc.dictionary(tricky, fc.oneof(tricky, fc.jsonValue()))),
    itemsLater: fc.array(fc.object()),
  });

  test("agrees with JSON.parse wherever the chunks end", () => {
    fc.assert(
      fc.property(documents, fc.integer({ min: 1, max: 40 }), fc.constantFrom(0, 2), (document, size, indent) => {
        const text = JSON.stringify(document, null, indent);
        expect(split(Buffer.from(text), size)).toEqual(JSON.parse(text).items);
      }),
      seeded,
    );
  });

  test("names a key that is not JSON", () => {
    const splitter = new ArraySplitter("feed", "items");
    splitter.push(Buffer.from('{"items":{"a\\x":{}}}'));
    expect(() => splitter.takeKeys(1)).toThrow(/^feed has a key that is not JSON/);
  });

  test("refuses every proper prefix", () => {
    fc.assert(
      fc.property(documents, fc.nat(), (document, cut) => {
        const bytes = Buffer.from(JSON.stringify(document));
        expect(() => split(bytes.subarray(0, cut % bytes.length), 7)).toThrow(BadDownload);
      }),
      seeded,
    );
  });
});

describe("the zip reader", () => {
  const path = join(scratchFolder(), "a.zip");
  function read(bytes) {
    writeFileSync(path, bytes);
    return ZipArchive.with("a.zip", path, (zip) =>
      [...zip.records()].map((entry) => [entry.name, String(entry.bytes())]),
    );
  }

  test("reads a ZIP64 directory", async () => {
    const plain = Buffer.from(zipOf({ "x/a.json": "{}", "__MACOSX/._a.json": "junk", "notes.txt": "" }));
    const end = plain.subarray(-22);
    const [record, locator] = [Buffer.alloc(56), Buffer.alloc(20)];
    record.writeUInt32LE(0x06064b50);
    record.writeBigUInt64LE(BigInt(end.readUInt32LE(12)), 40);
    record.writeBigUInt64LE(BigInt(end.readUInt32LE(16)), 48);
    locator.writeUInt32LE(0x07064b50);
    locator.writeBigUInt64LE(BigInt(plain.length - 22), 8);
    expect(
      await read(Buffer.concat([plain.subarray(0, -22), record, locator, Buffer.from(end).fill(0xff, 8, 20)])),
    ).toEqual([["a", "{}"]]);
  });

  test.each([
    [
      "a comment that swallows the next entries",
      (bytes, entry) => bytes.writeUInt16LE(0xffff, entry + 32),
      /lacks entries/,
    ],
    ["a directory cut at an entry's end", (bytes) => bytes.writeUInt32LE(52, bytes.length - 10), /lacks entries/],
    ["a zeroed end record", (bytes) => bytes.fill(0, bytes.length - 14), /lacks entries/],
    ["a wrong letter in a name", (bytes, entry) => bytes.write("x", entry + 51), /another name/],
  ])("loses no record to %s", async (_, spoil, cause) => {
    const bytes = Buffer.from(zipOf({ "a.json": "{}", "b.json": "[1]" }));
    spoil(bytes, bytes.indexOf("PK\x01\x02"));
    await expect(read(bytes)).rejects.toThrow(cause);
  });
});

test("a channel file that is cut short at any byte is refused, and never ends the process", async () => {
  const [path, sound] = [
    join(scratchFolder(), "packages.json.br"),
    brotliCompressSync('{"packages":{"a":{"version":"1"}}}'),
  ];
  for (let length = 1; length < sound.length; length++) {
    writeFileSync(path, sound.subarray(0, length));
    await expect(Readable.from(packageRows("channel", path)).toArray()).rejects.toThrow(BadDownload);
  }
});

describe("EPSS files", () => {
  const comment = "#model_version:v2025.03.14,score_date:2026-02-25T12:55:00Z";
  test.each([
    ["as published", `${comment}\ncve,epss,percentile\nCVE-2024-1000,9e-05,0.5\n`],
    ["with CRLF, capitals and a blank line", `${comment}\r\nCVE,EPSS,Percentile\r\ncve-2024-1000,0.00009,0.5\r\n\r\n`],
    [
      "quoted, in another column order",
      `"${comment}"\n"percentile","cve","epss"\n"0.5","CVE-2024-1000","0.00009"\n,,\n`,
    ],
    ["from a European spreadsheet", `${comment};;\ncve;epss;percentile\nCVE-2024-1000;0,00009;0,5\n`],
  ])("%s", (_, csv) => {
    expect(parseScores("f", csv, "1999-01-01")).toEqual({
      date: "2026-02-25",
      model: "v2025.03.14",
      scores: new Map([["CVE-2024-1000", { epss: 0.00009, percentile: 0.5 }]]),
      unreadable: [],
    });
  });

  test("the oldest have no comment and no percentile", () => {
    const day = parseScores("f", "cve,epss\nCVE-2020-1000,0.1\nCVE-2020-1001,\nCVE-2020-1002,7\n", "2021-04-14");
    expect([day.date, [...day.scores.values()], day.unreadable.map(({ line }) => line)]).toEqual([
      "2021-04-14",
      [{ epss: 0.1, percentile: null }],
      [3, 4],
    ]);
  });
});

test.each([
  ["CVE", readCveRecord, cve("CVE-2024-1000", { score: 9.8, cwe: "CWE-1", adp: { score: 7.5 } })],
  ["NVD", readNvdRecord, nvd("CVE-2024-1000", { score: 9.8, cwe: "CWE-1" })],
  ["OSV", readOsvRecord, advisory("GHSA-1", { score: 9.8, aliases: ["CVE-2024-1000"] })],
  ["KEV", readKevEntry, kev("CVE-2024-1000")],
])("a %s record is read whatever stands in one of its fields", (_, read, record) => {
  const fields = Object.keys(read(record));
  fc.assert(
    fc.property(fc.nat(60), fc.jsonValue(), (position, junk) => {
      let seen = 0;
      const corrupt = JSON.parse(JSON.stringify(record), (__, value) => (seen++ === position ? junk : value));
      expect(Object.keys(read(corrupt))).toEqual(fields);
    }),
    seeded,
  );
});
