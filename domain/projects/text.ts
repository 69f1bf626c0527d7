// Checks the text that people give to projects, tokens and decisions.
import { badRequest } from "../common/errors.js";
import { instantOrEndOfDay } from "../common/time.js";

const MAX_LINE_LENGTH = 255;
const MAX_COMMENT_LENGTH = 4000;
const MAX_ITEMS = 50;

/** Returns one line of text without surrounding spaces, or throws. `what` names it in the message. */
export function readLine(value: unknown, what: string): string {
  const line = typeof value === "string" ? value.trim().normalize() : "";
  if (line === "" || line.length > MAX_LINE_LENGTH || /[\p{C}\u2028\u2029]/u.test(line))
    throw badRequest(`${what} must be one line of 1 to ${MAX_LINE_LENGTH} characters`);
  return line;
}

/** Returns a project's name. A name of only dots could not be a step in a URL's path. */
export function readProjectName(value: unknown): string {
  const name = readLine(value, "A project's name");
  if (/^\.+$/.test(name)) throw badRequest("A project's name must not be only dots");
  return name;
}

/** Returns the distinct lines of a list, which may also be one text with commas. */
export function readLines(value: unknown, what: string): string[] {
  const items = typeof value === "string" ? value.split(",").filter((item) => item.trim() !== "") : value;
  if (!Array.isArray(items) || items.length > MAX_ITEMS)
    throw badRequest(`${what} must be a list of at most ${MAX_ITEMS} items`);
  return [...new Set(items.map((item) => readLine(item, `Each of ${what.toLowerCase()}`)))];
}

/** Returns one of some words, however it is capitalised or joined, or throws. */
export function readChoice<Word extends string>(value: unknown, words: readonly Word[], what: string): Word {
  const written = typeof value === "string" ? value.trim().toLowerCase().replace(/[ -]/g, "_") : "";
  const word = words.find((known) => known === written);
  if (word === undefined) throw badRequest(`"${what}" must be one of ${words.join(", ")}`);
  return word;
}

/** Returns a time that has not passed, or throws. A date stands for the end of its day. */
export function readComingTime(value: unknown, what: string, now: string): string {
  const time = typeof value === "string" ? instantOrEndOfDay(value) : null;
  if (time === null || time < now) throw badRequest(`"${what}" must be a date that is not in the past`);
  return time;
}

export function readComment(value: unknown): string {
  if (typeof value !== "string" || value.length > MAX_COMMENT_LENGTH)
    throw badRequest(`A comment must be text of at most ${MAX_COMMENT_LENGTH} characters`);
  return value.trim().toWellFormed();
}
