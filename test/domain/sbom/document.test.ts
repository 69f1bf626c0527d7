import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { MAX_NESTING, parseDocument, unwrap } from "../../../domain/sbom/document.js";

const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);

test.each([
  ["UTF-8 with a byte-order mark", Buffer.from('\ufeff{"a":1}')],
  ["UTF-16", Buffer.from('\ufeff{"a":1}', "utf16le")],
])("JSON in %s is read", (_title, bytes) => expect(parseDocument(bytes)).toEqual({ a: 1 }));

test.each([
  ["white space", "is empty", " \n"],
  ["gzip", "compressed file", gzipSync("{}")],
  ["XML", "This is XML", "<bom/>"],
  ["tag-value SPDX", "tag-value", "SPDXVersion: SPDX-2.3"],
  ["requirements.txt", "a list of dependencies", "flask==1.0"],
  ["JSON that is cut short", "not valid JSON", '{"components": ["a'],
  ["too many levels", "nested more than", nested(MAX_NESTING + 1)],
  ["too many levels after an escaped backslash", "nested more than", `["\\\\", ${nested(MAX_NESTING)}]`],
])("%s is refused with %j", (_title, message, content) => {
  expect(() => parseDocument(Buffer.from(content))).toThrow(message);
});

test.each([
  ["the most levels allowed", nested(MAX_NESTING)],
  ["brackets in a string, after an escaped quote", JSON.stringify([`"${"[".repeat(300)}`])],
])("JSON with %s is read", (_title, json) => expect(parseDocument(Buffer.from(json))).toEqual(JSON.parse(json)));

test.each([
  ["no wrapper", { a: 1 }],
  ["an in-toto statement", { predicate: { a: 1 } }],
  ["an older statement of cosign", { predicate: { Data: '{"a":1}' } }],
  ["a signed envelope", { payloadType: "application/vnd.in-toto+json", payload: btoa('{"predicate":{"a":1}}') }],
])("a document in %s is unwrapped", (_title, wrapped) => expect(unwrap(wrapped)).toEqual({ a: 1 }));
