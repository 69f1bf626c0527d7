// Where on the web a project lives, as far as an address tells.

import { parse as parseHost } from "tldts";

export interface Place {
  host: string;
  /** The organisation's domain. Null on a host that many projects share. */
  site: string | null;
  /** On a shared host, the one project: `github.com/curl/curl`. */
  project: string | null;
  /** The words of its owner and path. */
  words: string[];
  /** It is an advisory that the project itself has published there. */
  isAdvisory?: boolean;
}

/** How many steps of the path name a project there. */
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
const HOSTED_PAGES =
  /^([\w-]+)\.(github\.io|gitlab\.io|sourceforge\.(?:net|io)|sf\.net|readthedocs\.(?:io|org)|netlify\.app|blogspot\.com|wordpress\.com)$/;
const UNTELLING =
  /^(web\.archive\.org|gist\.github\.com|sites\.google\.com|groups\.google\.com|medium\.com|marketplace\.visualstudio\.com|\w+\.wikipedia\.org)$/;

export function placeOf(url: string): Place | null {
  const [, written, path = ""] =
    /^(?:\w+\+)?\w+:\/\/(?:[^/@]*@)?([\w.-]+)(?::\d+)?([^?#]*)/.exec(url.trim().toLowerCase()) ?? [];
  const host = written?.replace(/^www\d?\./, "");
  if (host === undefined || UNTELLING.test(host)) return null;
  const steps = path
    .split("/")
    .filter(Boolean)
    .map((step) => step.replace(/\.git$/, ""));
  const depth = SHARED_HOSTS.find(([pattern]) => pattern.test(host))?.[1];
  if (depth !== undefined) {
    const own = steps.slice(0, depth);
    if (own.length < depth || own[0] === "advisories") return null;
    return {
      host,
      site: null,
      project: [host, ...own].join("/").replace("sourceforge.net/projects/", "sourceforge.net/p/"),
      words: own,
      isAdvisory: steps[depth] === "security",
    };
  }
  const [, owner, service = ""] = HOSTED_PAGES.exec(host) ?? [];
  if (owner !== undefined) {
    const project = service.startsWith("git")
      ? `${service.replace(".io", ".com")}/${owner}/${steps[0] ?? owner}`
      : /^s/.test(service)
        ? `sourceforge.net/p/${owner}`
        : host;
    return { host, site: null, project, words: [owner, ...steps.slice(0, 1)] };
  }
  const { domain, publicSuffix } = parseHost(host, { extractHostname: false, detectIp: false });
  const ownLabels = host.split(".").slice(0, -(publicSuffix ?? "").split(".").length);
  return { host, site: domain ?? host, project: null, words: [...ownLabels, ...steps.slice(0, 3)] };
}

export function placesOf(urls: readonly string[]): Place[] {
  return urls.flatMap((url) => placeOf(url) ?? []);
}

export const placeKey = ({ project, host }: Place): string => `at/${project ?? host}`;

/** The name in a place's domain: `nginx` for nginx.org. */
export function domainName({ site }: Place): string {
  return site?.replace(/\..*/, "") ?? "";
}
