import { BadInput } from "../../../../domain/common/errors.js";

/** Returns the error for a file that its parser refuses. It says where and what to do, in place of the parser's words. */
export function brokenSyntax(language: string, line: number | undefined): BadInput {
  const where = line === undefined ? "" : `, on line ${line}`;
  return new BadInput(
    "malformed",
    `It is not valid ${language}, or is cut short${where}. Have its tool write it again.`,
  );
}
