// The files of one scan. Readers get other files only from here, so they work the same on a disk and on an upload.
import { posix } from "node:path";
import { BadInput } from "../../../domain/common/errors.js";
import { decodeText } from "../../../domain/common/text.js";

/** A file that a user gave. Its path has forward slashes. */
export interface InputFile {
  path: string;
  bytes: Uint8Array;
  /** Set when it is not scanned itself, and only tells more about another file. */
  isContext?: boolean;
  /** Set when the user named it, so that it must be understood whatever its name. */
  isNamed?: boolean;
  /** Why its bytes could not be had. */
  problem?: string;
}

/** A file's text, with line feeds for line ends. */
export interface TextFile {
  path: string;
  text: string;
}

export function asText({ path, bytes }: Pick<InputFile, "path" | "bytes">): TextFile {
  return { path, text: decodeText(bytes).replace(/\r\n?/g, "\n") };
}

/** Returns the path of a file that is given relative to another file's folder. */
export function pathBeside({ path }: Pick<TextFile, "path">, relative: string): string {
  return posix.join(posix.dirname(path), relative.replaceAll("\\", "/"));
}

/** Returns the folder whose manifest a lock file belongs to. Older Gradle keeps its lock files further down. */
export const projectFolder = (path: string): string => posix.dirname(path.replace(/gradle\/dependency-locks\//, ""));

export class FileSet {
  private readonly byPath: Map<string, InputFile>;
  private readonly byLowerCasePath: Map<string, InputFile>;
  private readonly texts = new Map<InputFile, TextFile>();

  constructor(readonly files: readonly InputFile[]) {
    const readable = files.filter(({ problem }) => problem === undefined);
    this.byPath = new Map(readable.map((file) => [file.path, file]));
    this.byLowerCasePath = new Map(readable.map((file) => [file.path.toLowerCase(), file]));
  }

  textOf(file: InputFile): TextFile {
    const text = this.texts.get(file) ?? asText(file);
    this.texts.set(file, text);
    return text;
  }

  /** Returns the file at a path relative to another file's folder, in any letter case. */
  beside(file: Pick<TextFile, "path">, relative: string): TextFile | undefined {
    const path = pathBeside(file, relative);
    const found = this.byPath.get(path) ?? this.byLowerCasePath.get(path.toLowerCase());
    return found && this.textOf(found);
  }

  /** Parses a file beside another. One that is missing or broken gives undefined, since it would only add detail. */
  parseBeside<T>(file: Pick<TextFile, "path">, relative: string, parse: (text: string) => T): T | undefined {
    const found = this.beside(file, relative);
    try {
      return found && parse(found.text);
    } catch (error) {
      if (error instanceof BadInput) return undefined;
      throw error;
    }
  }
}
