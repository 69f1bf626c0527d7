// A loopback server that stands in for the upstreams: static files with ETags, and handlers for the rest.
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { sha256 } from "../../domain/common/canonical-json.js";

export async function listenForTest(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export const json =
  (status, body, headers = {}) =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));

/** `paths` maps a path, without its leading slash, to content or to a function of (response, query, request). */
export async function startUpstream(paths = {}) {
  const requests = [];
  const url = await listenForTest((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://upstream");
    const path = decodeURIComponent(pathname.slice(1));
    const seen = {
      method: request.method,
      path,
      query: Object.fromEntries(searchParams),
      headers: request.headers,
      response,
    };
    requests.push(seen);
    const content = paths[path];
    if (typeof content === "function") return content(response, seen.query, request);
    if (content === undefined) return response.writeHead(404).end("Not found");
    const etag = `"${sha256(content)}"`;
    if (request.headers["if-none-match"] === etag) response.writeHead(304, { etag }).end();
    else response.writeHead(200, { etag }).end(content);
  });
  const urls = {
    cvelist: `${url}/raw`,
    "cvelist-releases": `${url}/releases`,
    "cve-services": `${url}/services`,
    "nvd-api": `${url}/nvd-api`,
    "nvd-feeds": `${url}/nvd`,
    osv: `${url}/osv`,
    kev: `${url}/kev/known_exploited_vulnerabilities.json`,
    "kev-fallback": `${url}/kev-copy.json`,
    epss: `${url}/epss`,
    cwe: `${url}/cwe/cwec_latest.xml.zip`,
    exploitdb: `${url}/exploits/files_exploits.csv`,
    metasploit: `${url}/exploits/modules_metadata_base.json`,
    nuclei: `${url}/exploits/cves.json`,
    poc: `${url}/exploits/PoC-in-GitHub.zip`,
    redhat: `${url}/redhat`,
    amazon: `${url}/amazon`,
    endoflife: `${url}/endoflife/api-v1-products-full.json`,
    github: `${url}/github`,
    ...Object.fromEntries(
      ["prometheus", "nix-channels", "nix-releases", "hydra", "repology", "github-archives", "crates"].map((name) => [
        name,
        `${url}/${name}`,
      ]),
    ),
  };
  /** The paths whose content was sent since the last call. */
  const served = () =>
    requests
      .splice(0)
      .filter(({ method, response }) => method === "GET" && response.statusCode === 200)
      .map(({ path }) => path);
  return { url, urls, paths, requests, served };
}
