import { Refusal } from "../domain/common/errors.js";

/** An upstream could not be asked, or did not answer. It says nothing about the data. */
export class Unreachable extends Refusal {
  override readonly name = "Unreachable";
}

/** An upstream answered with something that cannot be trusted. */
export class BadDownload extends Refusal {
  override readonly name = "BadDownload";
}

/** Throws when a download's first bytes show that it is empty or an HTML page, such as a proxy's error page. */
export function rejectEmptyOrHtml(name: string, head: Buffer): void {
  const start = head
    .toString("utf8", 0, 512)
    .replaceAll(/[\0\ufeff\ufffd]/g, "")
    .trimStart();
  if (head.length < 512 && head.toString().trim() === "") throw new BadDownload(`${name} is empty`);
  if (/^<(!doctype html|html|head|body|title|h1|!--)/i.test(start)) {
    throw new BadDownload(`${name} is an HTML page, not data`);
  }
}

/** Returns the message of an upstream's fault, for a read that keeps what it has so far. Throws any other error. */
export function failureOf(error: unknown): string {
  if (error instanceof Unreachable || error instanceof BadDownload) return error.message;
  throw error;
}
