// Runs another program for what it prints.
import { execFile, type ExecFileOptions } from "node:child_process";
import { basename } from "node:path";
import { Refusal } from "../../domain/common/errors.js";
import { nonEmptyLines, shorten } from "../../domain/common/text.js";
import { MAX_FILE_BYTES } from "./inputs.js";

/** Returns a program's standard output and standard error, or refuses with the last of what it complained of. */
export function outputOf(
  program: string,
  args: string[],
  options: Pick<ExecFileOptions, "cwd" | "env"> = {},
): Promise<{ stdout: Buffer; stderr: string }> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { ...options, encoding: "buffer", maxBuffer: MAX_FILE_BYTES }, (error, stdout, stderr) => {
      const complaint = shorten(nonEmptyLines(stderr.toString()).slice(-4).join(" "), 600);
      if (error) reject(new Refusal(`${basename(program)} failed: ${complaint || error.message}`));
      else resolve({ stdout, stderr: stderr.toString() });
    });
  });
}
