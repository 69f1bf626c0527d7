// The live upstreams on one loopback server, with a clock. A test changes records and moves the clock, and the files
// follow as each upstream's own publisher would write them. The year is 2003, so that NVD has only two feeds.
import { sha256 } from "../../domain/common/canonical-json.js";
import { groupBy } from "../../domain/common/lists.js";
import { DAY, HOUR, iso, isoDate } from "../../domain/common/time.js";
import { cvePath } from "../../sources/cvelist/record.js";
import { cveMembers, deltaRun, epssDay, kevFiles, nvdFiles, osvZip, zipOf } from "./fixtures.js";
import { json, startUpstream } from "./upstream.js";

export const START = Date.parse("2003-06-01T02:00:00Z");

const startOfDay = (time) => time - (time % DAY);
const withoutZone = (time) => iso(time).slice(0, -1);

/** Answers with a file as a bucket does: with an ETag, and with only the start of it if a range is asked for. */
function sendFile(response, request, content) {
  const bytes = Buffer.from(content);
  const etag = `"${sha256(bytes)}"`;
  if (request.headers["if-none-match"] === etag) return response.writeHead(304, { etag }).end();
  const end = /^bytes=0-(\d+)$/.exec(request.headers.range ?? "")?.[1];
  if (end === undefined) return response.writeHead(200, { etag }).end(bytes);
  return response.writeHead(206, { etag }).end(bytes.subarray(0, Number(end) + 1));
}

export class MovingUpstreams {
  now = START;
  /** Gives a function of the response that replaces the answer to a request, or nothing. */
  fault = () => undefined;

  /** Each CVE List record's versions, oldest first, as `{ at, record }`. */
  cves = new Map();
  log = [deltaRun(iso(START - 20 * DAY), [])];
  /** How many days old the content of the newest baseline is, and the day in its name. */
  baselineLag = { content: 0, name: 0 };
  /** The ids that the hourly archive leaves out. */
  notInArchive = new Set();

  nvd = new Map();
  nvdFeeds = {};
  nvdPageSize = 2000;

  /** By ecosystem, its records by id. */
  osv = new Map();
  epssDays = new Map();
  kev = [];

  static async start() {
    const upstreams = new MovingUpstreams();
    const paths = new Proxy(
      {},
      { get: (_, path) => (response, query, request) => upstreams.answer(path, response, query, request) },
    );
    return Object.assign(upstreams, { server: await startUpstream(paths) });
  }

  get urls() {
    return this.server.urls;
  }

  /** Returns the paths that matched a pattern and were sent with content, since the last call. */
  downloads(pattern) {
    const isSent = ({ method, response }) => method === "GET" && [200, 206].includes(response.statusCode);
    return this.server.requests
      .splice(0)
      .filter(isSent)
      .map(({ path }) => path)
      .filter((path) => pattern.test(path));
  }

  /** Publishes CVE List records in one run, at a time that is now unless it is given. */
  changeCves(records, at = this.now) {
    for (const record of records) {
      const { cveId } = record.cveMetadata;
      const dated = { ...record, cveMetadata: { ...record.cveMetadata, dateUpdated: iso(at) } };
      this.cves.set(cveId, [...(this.cves.get(cveId) ?? []), { at, record: dated }]);
    }
    this.log.unshift(
      deltaRun(
        iso(at),
        records.map(({ cveMetadata }) => cveMetadata.cveId),
      ),
    );
  }

  changeNvd(records, at = this.now) {
    for (const record of records) this.nvd.set(record.id, { ...record, lastModified: withoutZone(at) });
  }

  /** Writes the yearly feeds again, as NVD does once a day. */
  rebuildNvdFeeds() {
    const byYear = groupBy(this.nvd.values(), ({ id }) => id.slice(4, 8));
    for (const year of ["2002", "2003"])
      Object.assign(this.nvdFeeds, nvdFiles(byYear.get(year) ?? [], year, iso(this.now)));
  }

  changeOsv(ecosystem, records, at = this.now) {
    if (!this.osv.has(ecosystem)) this.osv.set(ecosystem, new Map());
    for (const record of records) this.osv.get(ecosystem).set(record.id, { ...record, modified: iso(at) });
  }

  publishEpss(rows, at = this.now) {
    this.epssDays.set(isoDate(at), Object.values(epssDay(isoDate(at), rows))[0]);
  }

  answer(path, response, query, request) {
    const fault = this.fault(path, query);
    if (fault) return fault(response);
    if (path === "nvd-api") return json(200, this.nvdPage(query))(response);
    const content = this.file(path);
    if (content !== undefined) return sendFile(response, request, content);
    // EPSS is in a bucket that may not be listed, and such a bucket answers 403 for a name that it lacks.
    return response.writeHead(path.startsWith("epss/") ? 403 : 404).end();
  }

  file(path) {
    const [host, ...rest] = path.split("/");
    if (host === "osv") return this.osvFile(...rest);
    if (host === "nvd") return this.nvdFeeds[path];
    if (host === "kev") return Object.values(kevFiles(this.kev, `${isoDate(this.now)}T00:00:00.0000Z`))[0];
    if (host === "epss")
      return this.epssDays.get(/\d{4}-\d\d-\d\d/.exec(path)?.[0] ?? [...this.epssDays.keys()].sort().at(-1));
    return this.cveListFile(path);
  }

  cvesAt(time, since = -Infinity) {
    const versions = [...this.cves.values()].flatMap((all) => all.findLast(({ at }) => at <= time) ?? []);
    return versions.filter(({ at }) => at > since).map(({ record }) => record);
  }

  cveListFile(path) {
    const midnight = startOfDay(this.now);
    const hour = this.now - (this.now % HOUR);
    if (path === "raw/cves/deltaLog.json") return JSON.stringify(this.log);
    if (path === "releases/latest") {
      const names = [
        `${isoDate(midnight - this.baselineLag.name * DAY)}_all_CVEs_at_midnight.zip.zip`,
        `${isoDate(midnight)}_delta_CVEs_at_${iso(hour).slice(11, 13)}00Z.zip`,
      ];
      return JSON.stringify({
        assets: names.map((name) => ({ name, browser_download_url: `${this.server.url}/assets/${name}` })),
      });
    }
    if (path.includes("_all_CVEs"))
      return zipOf({ "cves.zip": zipOf(cveMembers(this.cvesAt(midnight - this.baselineLag.content * DAY))) });
    if (path.includes("_delta_CVEs"))
      return zipOf(
        cveMembers(this.cvesAt(hour, midnight).filter(({ cveMetadata }) => !this.notInArchive.has(cveMetadata.cveId))),
      );
    const id = /CVE-\d+-\d+/.exec(path)?.[0];
    return this.cves.has(id) && path === `raw/${cvePath(id)}`
      ? JSON.stringify(this.cves.get(id).at(-1).record)
      : undefined;
  }

  nvdPage({ lastModStartDate, lastModEndDate, startIndex, resultsPerPage = Infinity }) {
    const inWindow = ({ lastModified }) => lastModified >= lastModStartDate && lastModified <= lastModEndDate;
    const matching = [...this.nvd.values()].filter(inWindow);
    const page = matching.slice(Number(startIndex)).slice(0, Math.min(this.nvdPageSize, Number(resultsPerPage)));
    return { totalResults: matching.length, vulnerabilities: page.map((cve) => ({ cve })) };
  }

  osvFile(ecosystem, name) {
    if (ecosystem === "ecosystems.txt") return `${[...this.osv.keys()].join("\n")}\n`;
    const records = this.osv.get(ecosystem);
    if (!records) return undefined;
    if (name === "all.zip") return osvZip([...records.values()]);
    if (name !== "modified_id.csv") return JSON.stringify(records.get(name.replace(/\.json$/, "")));
    return [...records.values()]
      .map(({ modified, id }) => `${modified},${id}\n`)
      .sort()
      .reverse()
      .join("");
  }
}

export const status =
  (code, headers = {}) =>
  (response) =>
    response.writeHead(code, headers).end();
