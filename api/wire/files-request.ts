// Reads the body of POST /scan, which is JSON with the files and options, a form with files, or one file by itself.
import { Type } from "@sinclair/typebox";
import { BadInput, badRequest } from "../../domain/common/errors.js";
import { isObject, type JsonObject, object, text } from "../../domain/common/json.js";
import { counted, shorten } from "../../domain/common/text.js";
import { parseDocument } from "../../domain/sbom/document.js";
import type { InputFile } from "../../features/scans/inputs/file-set.js";
import { startOf } from "../../features/scans/inputs/sbom/document.js";
import { parseForm } from "../http/request-body.js";
import { Text } from "./common.js";

const MAX_FILES = 10_000;
const MAX_PATH_LENGTH = 1000;

export const WireFiles = Type.Array(
  Type.Object({
    path: Type.String({ description: "Its name tells its format, as in app/package-lock.json" }),
    content: Type.Optional(Text),
    base64: Type.Optional(Type.String({ description: "In place of content, for a file that is not UTF-8" })),
    context: Type.Optional(Type.Boolean({ description: "It is not scanned, and only tells more about another file" })),
    named: Type.Optional(Type.Boolean({ description: "False if a walk found it: it is then known by its name alone" })),
    problem: Type.Optional(Type.String({ description: "Why the client could not read it" })),
  }),
);

export interface Upload {
  files: InputFile[];
  /** The options that came with the files. */
  members: JsonObject;
}

/** The members that are documents or lists, which a form sends as JSON. */
const JSON_MEMBERS = ["vex", "policy"];
const WRAPPER_MEMBERS = ["files", "sbom", "filename", "subject", "omit", "date", ...JSON_MEMBERS];

function checkFiles(files: InputFile[]): InputFile[] {
  if (files.length > MAX_FILES) throw new BadInput("too_large", `There are more than ${counted(MAX_FILES, "file")}.`);
  const paths = new Set<string>();
  return files.map((file) => {
    if (file.path.length > MAX_PATH_LENGTH) throw badRequest(`A path is longer than ${MAX_PATH_LENGTH} characters`);
    const path = file.path.replaceAll("\\", "/").replace(/^(\.\/)+(?=.)/, "");
    if (paths.has(path)) throw badRequest(`Two files have the path "${shorten(path, 100)}". Give each its folder`);
    paths.add(path);
    return { ...file, path };
  });
}

function fileOf(entry: unknown, index: number): InputFile {
  const { path, content, base64, context, named, problem } = object(entry);
  const hasBody = typeof content === "string" || typeof base64 === "string";
  if (typeof path !== "string" || path === "" || !hasBody)
    throw badRequest(`File ${index + 1} needs a "path", and its "content" or "base64"`);
  const bytes = typeof content === "string" ? Buffer.from(content) : Buffer.from(String(base64), "base64");
  return { path, bytes, isContext: context === true, isNamed: named !== false, problem: text(problem) ?? undefined };
}

async function readForm(body: Uint8Array, contentType: string): Promise<Upload> {
  const upload: Upload = { files: [], members: {} };
  for (const [name, value] of await parseForm(body, contentType)) {
    const bytes = typeof value === "string" ? Buffer.from(value) : new Uint8Array(await value.arrayBuffer());
    if (JSON_MEMBERS.includes(name)) upload.members[name] = parseDocument(bytes, `Send "${name}" as JSON.`);
    else if (typeof value === "string") upload.members[name] = value;
    // A browser sends an empty part for a field in which nothing was chosen.
    else if (value.name !== "") upload.files.push({ path: value.name, bytes, isNamed: true });
  }
  return upload;
}

/** Returns the members of a body of the form `{files, …}` or `{sbom, …}`, or null if the body is a file itself. */
function wrapperIn(body: Uint8Array): JsonObject | null {
  const firstKey = /^\{\s*"(\w+)"/.exec(startOf(body))?.[1] ?? "";
  if (!WRAPPER_MEMBERS.includes(firstKey)) return null;
  const members = object(parseDocument(body));
  // An SPDX document has `files` too.
  return members.spdxVersion === undefined && members.bomFormat === undefined ? members : null;
}

function filesIn({ files = [], sbom, filename }: JsonObject): InputFile[] {
  if (!Array.isArray(files)) throw badRequest('"files" must be a list of {path, content}');
  if (sbom !== undefined && !isObject(sbom)) throw badRequest('"sbom" must be an SBOM as JSON');
  const ofSbom = sbom
    ? [{ path: text(filename) ?? "sbom", bytes: Buffer.from(JSON.stringify(sbom)), isNamed: true }]
    : [];
  return [...files.map(fileOf), ...ofSbom];
}

export async function readUpload(body: Uint8Array, contentType: string, filename = "upload"): Promise<Upload> {
  if (/^multipart\//i.test(contentType)) {
    const { files, members } = await readForm(body, contentType);
    if (files.length === 0) throw badRequest("Choose a file to scan.");
    return { files: checkFiles(files), members };
  }
  const members = wrapperIn(body);
  if (!members) return { files: checkFiles([{ path: filename, bytes: body, isNamed: true }]), members: {} };
  if (members.files === undefined && members.sbom === undefined) throw badRequest('The body needs "files" or "sbom"');
  const stray = Object.keys(members).find((name) => !WRAPPER_MEMBERS.includes(name));
  if (stray !== undefined) throw badRequest(`The body has the unknown member "${shorten(stray, 40)}"`);
  return { files: checkFiles(filesIn(members)), members };
}
