// Readers of a setting's text. Each throws an error that completes the sentence "<setting> …".
import { statSync } from "node:fs";
import { isIP } from "node:net";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { durationOf, instant, instantOrEndOfDay } from "../../domain/common/time.js";
import { purlOrNull } from "../../domain/matching/ecosystems/purl.js";
import { nearest } from "../../domain/common/text.js";
import { type Choice, parseChoice } from "../../domain/ingest/choice.js";
import { ECOSYSTEMS, knownEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { SOURCE_NAMES } from "../../sources/registry.js";

export type Reader<T> = (text: string) => T;

export const anyText: Reader<string> = (text) => text;

export const flag: Reader<boolean> = (text) => {
  if (/^(1|true|yes|on)$/i.test(text)) return true;
  if (/^(0|false|no|off)$/i.test(text)) return false;
  throw new Error("must be 1 or 0");
};

export function number(least: number, most: number, { whole = true } = {}): Reader<number> {
  return (text) => {
    const value = (whole ? /^\d+$/ : /^\d*\.?\d+$/).test(text) ? Number(text) : NaN;
    if (value >= least && value <= most) return value;
    throw new Error(`must be a ${whole ? "whole " : ""}number from ${least} to ${most}`);
  };
}

export const port = number(0, 65535);

export function choice<Word extends string>(...words: Word[]): Reader<Word> {
  return (text) => {
    const word = words.find((candidate) => candidate === text.toLowerCase());
    if (word === undefined) throw new Error(`must be one of ${words.join(", ")}`);
    return word;
  };
}

export const time: Reader<string> = (text) => {
  const value = instant(text);
  if (value === null) throw new Error("must be an ISO 8601 date or time, such as 2024-07-15T12:00:00Z");
  return value;
};

/** Reads a whole number, or else checks a date and returns it as it is written. */
export const numberOrDate: Reader<number | string> = (text) => {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  if (instantOrEndOfDay(text) === null) throw new Error("must be a whole number, or a date such as 2024-08-01");
  return text;
};

export const timeOrEndOfDay: Reader<string> = (text) => instantOrEndOfDay(text) ?? time(text);

/** Reads a duration, and returns it in milliseconds. */
export const duration: Reader<number> = (text) => {
  const milliseconds = durationOf(text);
  if (milliseconds === null) throw new Error("must be a number of hours, days or weeks, such as 36h, 7d or 2w");
  return milliseconds;
};

export function list<T>(item: Reader<T>): Reader<T[]> {
  return (text) => text.split(",").map((one) => item(one.trim()));
}

export const url: Reader<string> = (text) => {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) throw new Error("must be an http or https URL");
  const { username, password, href } = new URL(text);
  if (username || password) throw new Error("must not hold a user name or password");
  return href.replace(/\/+$/, "");
};

export const domainOrUrl: Reader<string> = (text) => {
  if (/^([a-z\d-]+\.)+[a-z]{2,}$/i.test(text)) return text.toLowerCase();
  if (!/^https?:/i.test(text)) throw new Error("must be a domain such as example.com, or an http or https URL");
  return url(text);
};

export function isLoopback(host: string): boolean {
  return ["localhost", "::1", "[::1]"].includes(host) || (isIP(host) === 4 && host.startsWith("127."));
}

/** An issuer is compared letter for letter with what its tokens say, so a slash at its end is kept. */
export const issuer: Reader<string> = (text) => {
  const { protocol, hostname } = new URL(url(text));
  if (protocol === "http:" && !isLoopback(hostname)) throw new Error("must be an https URL, except on loopback");
  return text;
};

export const token: Reader<string> = (text) => {
  if (!/^vlk_[\w-]+$/.test(text)) throw new Error('must be a token from "vulnlake token add", which starts with vlk_');
  return text;
};

export const hostAndPort: Reader<string> = (text) => {
  if (!/^([\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i.test(text)) throw new Error("must be HOST:PORT, such as 127.0.0.1:7233");
  return text;
};

/** Tells whether a path is a directory. Returns undefined if nothing is there. */
function isDirectory(path: string): boolean | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isDirectory();
  } catch {
    return false;
  }
}

/** Reads the path of a directory, which need not exist yet. */
export const directory: Reader<string> = (text) => {
  if (isDirectory(text) === false) throw new Error("must be a directory");
  return resolve(text);
};

export const existingDirectory: Reader<string> = (text) => {
  if (isDirectory(text) !== true) throw new Error("must be an existing directory");
  return resolve(text);
};

export const bucket: Reader<string> = (text) => {
  if (/^s3:\/\/[a-z0-9][a-z0-9.-]+(\/|$)/.test(text)) return text.replace(/\/+$/, "");
  if (/^\w{2,}:\//.test(text)) throw new Error("must be a directory or s3://BUCKET/PREFIX");
  return directory(text);
};

export const mirror: Reader<string> = (text) => {
  if (/^\w{2,}:\//.test(text)) return url(text);
  if (!isDirectory(text)) throw new Error("must be an existing directory, or a URL");
  return resolve(text);
};

export const subnets: Reader<string[]> = (text) =>
  text.split(",").map((item) => {
    const [address = "", bits = "0", ...rest] = item.trim().split("/");
    const fits = /^\d+$/.test(bits) && Number(bits) <= (isIP(address) === 6 ? 128 : 32);
    if (!isIP(address) || !fits || rest.length > 0)
      throw new Error("must list addresses or subnets, such as 10.0.0.0/8,::1");
    return item.trim();
  });

/** Reads the path of an existing file, and returns it as a `file:` URL. */
export const file: Reader<string> = (text) => {
  if (isDirectory(text) !== false) throw new Error("must be an existing file");
  return pathToFileURL(text).href;
};

export const folderUrl: Reader<string> = (text) => pathToFileURL(existingDirectory(text)).href;

export const smtp: Reader<string> = (text) => {
  if (!/^smtps?:\/\//i.test(text) || !URL.canParse(text))
    throw new Error("must be like smtp://HOST:587 or smtps://USER:PASSWORD@HOST");
  return text;
};

export const sender: Reader<string> = (text) => {
  if (!/^([^<>\p{Cc}]*<[^\s<>@]+@[^\s<>@]+>|[^\s<>@]+@[^\s<>@]+)$/u.test(text))
    throw new Error("must be an email address");
  return text;
};

export const purl: Reader<string> = (text) => {
  if (purlOrNull(text) === null) throw new Error("must be a purl, such as pkg:oci/shop");
  return text;
};

export const sources: Reader<Choice> = (text) =>
  parseChoice(text, (name) => {
    if (SOURCE_NAMES.includes(name.toLowerCase())) return name.toLowerCase();
    throw new Error(`must be all, or names among ${SOURCE_NAMES.join(", ")}, each with a - before it to leave it out`);
  });

/** OSV gains ecosystems all the time, so an unknown name is refused only if it looks like a typo. */
export const ecosystems: Reader<Choice> = (text) =>
  parseChoice(text, (name) => {
    const known = knownEcosystem(name);
    if (known) return known.name;
    if (name === "") throw new Error("must not have an empty name");
    const meant = nearest(
      name,
      ECOSYSTEMS.map((ecosystem) => ecosystem.name),
    );
    if (meant) throw new Error(`must name ecosystems, such as ${meant}`);
    return name;
  });
