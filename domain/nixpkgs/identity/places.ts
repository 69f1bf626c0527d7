// Reads from a URL where a project lives on the web: on a site of its own, or on a host that many projects share.

import { parse as parseHost } from "tldts";
import { plainName } from "./names.js";

export interface Place {
  host: string;
  /** The organisation's domain, or null on a host that many projects share. */
  site: string | null;
  /** The project on a shared host, such as `github.com/curl/curl`, or null on a site of its own. */
  project: string | null;
  /** The labels and path segments that may name the owner and the project. */
  words: string[];
  /** True when the URL is that of an advisory which the project itself has published. */
  isAdvisory?: boolean;
}

/** The hosts that many projects share, each with the number of path segments that name a project there. */
const SHARED_HOSTS: [RegExp, number][] = [
  [
    /^(github\.com|gitlab\..+|bitbucket\.org|codeberg\.org|gitee\.com|gitea\.com|salsa\.debian\.org|invent\.kde\.org|(git\.)?sr\.ht|framagit\.org)$/,
    2,
  ],
  [
    /^(pypi\.org|pypi\.python\.org|npmjs\.(com|org)|rubygems\.org|crates\.io|metacpan\.org|hackage\.haskell\.org|sourceforge\.net|code\.google\.com|hex\.pm|nuget\.org)$/,
    2,
  ],
  [/^(launchpad\.net|pagure\.io|docs\.rs)$/, 1],
];
/** Matches the services that give each owner a subdomain, and captures the owner and the service. */
const HOSTED_PAGES =
  /^([\w-]+)\.(github\.io|gitlab\.io|sourceforge\.(?:net|io)|sf\.net|readthedocs\.(?:io|org)|netlify\.app|blogspot\.com|wordpress\.com)$/;
/** Matches the hosts whose URLs do not identify a project. */
const UNINFORMATIVE_HOSTS =
  /^(web\.archive\.org|gist\.github\.com|sites\.google\.com|groups\.google\.com|medium\.com|marketplace\.visualstudio\.com|\w+\.wikipedia\.org)$/;

/** Returns the place that a URL points to, or null if it is malformed or identifies no project. */
export function placeOf(url: string): Place | null {
  const [, written, path = ""] =
    /^(?:\w+\+)?\w+:\/\/(?:[^/@]*@)?([\w.-]+)(?::\d+)?([^?#]*)/.exec(url.trim().toLowerCase()) ?? [];
  const host = written?.replace(/^www\d?\./, "");
  if (host === undefined || UNINFORMATIVE_HOSTS.test(host)) return null;
  const segments = path
    .split("/")
    .filter(Boolean)
    .map((segment) => segment.replace(/\.git$/, ""));
  const depth = SHARED_HOSTS.find(([pattern]) => pattern.test(host))?.[1];
  if (depth !== undefined) return placeOnSharedHost(host, segments, depth);
  return placeOnHostedPages(host, segments) ?? placeOnOwnSite(host, segments);
}

function placeOnSharedHost(host: string, segments: string[], depth: number): Place | null {
  const words = segments.slice(0, depth);
  if (words.length < depth || words[0] === "advisories") return null;
  const project = [host, ...words].join("/").replace("sourceforge.net/projects/", "sourceforge.net/p/");
  return { host, site: null, project, words, isAdvisory: segments[depth] === "security" };
}

/** Reads a host of `HOSTED_PAGES`. The pages of GitHub, GitLab and SourceForge count as the project behind them. */
function placeOnHostedPages(host: string, segments: string[]): Place | null {
  const [, owner, service = ""] = HOSTED_PAGES.exec(host) ?? [];
  if (owner === undefined) return null;
  let project = host;
  if (service.startsWith("git")) project = `${service.replace(".io", ".com")}/${owner}/${segments[0] ?? owner}`;
  if (/^(sourceforge|sf)\./.test(service)) project = `sourceforge.net/p/${owner}`;
  return { host, site: null, project, words: [owner, ...segments.slice(0, 1)] };
}

function placeOnOwnSite(host: string, segments: string[]): Place {
  const { domain, publicSuffix } = parseHost(host, { extractHostname: false, detectIp: false });
  const ownLabels = host.split(".").slice(0, -(publicSuffix ?? "").split(".").length);
  return { host, site: domain ?? host, project: null, words: [...ownLabels, ...segments.slice(0, 3)] };
}

export function placesOf(urls: readonly string[]): Place[] {
  return urls.flatMap((url) => placeOf(url) ?? []);
}

/** Returns the key under which packages and CVEs that point to this place are indexed. */
export const placeKey = ({ project, host }: Place): string => `at/${project ?? host}`;

/** Returns the name in a place's domain, such as `nginx` for nginx.org. It is empty on a shared host. */
export function domainName({ site }: Place): string {
  return site?.replace(/\..*/, "") ?? "";
}

/** Returns the last word of a place as `plainName` gives it. For a repository, that is its name. */
export function repositoryName({ words }: Place): string {
  return plainName(words.at(-1) ?? "");
}
