import { messageOf } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import { BadDownload, rejectEmptyOrHtml } from "../errors.js";

/** Parses a whole downloaded file, and names what is wrong with one that does not parse. */
export function parseJsonFile(name: string, bytes: Buffer): unknown {
  rejectEmptyOrHtml(name, bytes);
  try {
    return JSON.parse(decodeText(bytes));
  } catch (error) {
    throw new BadDownload(`${name} is cut short or is not JSON: ${messageOf(error)}`);
  }
}
