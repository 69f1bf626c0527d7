// Defines every setting. Each is both a flag and an environment variable: --as-of is VULNLAKE_AS_OF.
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { parseGroupRoles, ROLES } from "../../domain/access/roles.js";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { nearest, printable } from "../../domain/common/text.js";
import { TRIAGE_STATES } from "../../domain/matching/findings.js";
import { VERDICTS } from "../../domain/nixpkgs/packages.js";
import { FAIL_ON } from "../../domain/policy/policy.js";
import { SOURCES } from "../../sources/registry.js";
import { type Upstream, UPSTREAMS } from "../../sources/upstreams.js";
import * as read from "./setting-values.js";
import { EVERYTHING } from "../../domain/ingest/choice.js";

interface Setting<T = unknown> {
  /** The placeholder in help. A switch has none. */
  takes: string | null;
  help: string;
  read: read.Reader<T>;
  fallback: T;
}

const value = <T, Fallback extends T | null>(
  takes: string,
  help: string,
  reader: read.Reader<T>,
  fallback: Fallback,
): Setting<T | Fallback> => ({
  takes,
  help,
  read: reader,
  fallback,
});
const toggle = (help: string): Setting<boolean> => ({ takes: null, help, read: read.flag, fallback: false });

const upstreamUrls = Object.fromEntries(
  Object.entries(UPSTREAMS).map(([name, { holds }]) => [
    `${name}-url`,
    value("url", `another address for ${holds}`, read.url, null),
  ]),
) as Record<`${Upstream}-url`, Setting<string | null>>;

/** The settings that the sources declare. Each is read as the URL of a file or a folder. */
const sourceSettings: object = Object.fromEntries(
  SOURCES.flatMap(({ settings = {} }) => Object.entries(settings)).map(([name, { takes, help }]) => [
    name,
    value(takes, help, takes === "dir" ? read.folderUrl : read.file, null),
  ]),
);

const sourceOptions: object = Object.fromEntries(
  SOURCES.flatMap(({ options = {} }) => Object.entries(options)).map(([name, { takes, help }]) => [
    name,
    value(takes, help, (text) => read.list(read.domainOrUrl)(text).join(" "), null),
  ]),
);

const FETCH_HOSTS =
  "github.com .github.com .githubusercontent.com gitlab.com codeberg.org git.sr.ht .gnu.org .kernel.org .sourceforge.net".split(
    " ",
  );

/** The settings, grouped by their heading in the help text. */
export const GROUPS = {
  Store: {
    data: value(
      "dir",
      "holds the cache, and the bucket unless one is given (.vulnlake)",
      read.directory,
      resolve(".vulnlake"),
    ),
    bucket: value("where", "a directory or s3://BUCKET/PREFIX (DATA/bucket)", read.bucket, null),
    "s3-endpoint": value("url", "an S3 server other than AWS", read.url, null),
    now: value("time", "a fixed clock, for old data", read.time, null),
    format: value(
      "format",
      "table or json (table)",
      read.choice("table", "json", "sarif", "cyclonedx", "markdown", "openvex", "csv", "parquet"),
      "table",
    ),
    "log-level": value(
      "level",
      "debug, info, warn, error or silent (info)",
      read.choice("debug", "info", "warn", "error", "silent"),
      null,
    ),
  },
  Ingest: {
    mirror: value("where", "a directory or URL to read instead of the upstreams; implies --offline", read.mirror, null),
    offline: toggle("never ask an upstream"),
    sources: value(
      "list",
      "the sources to load: all, some names, or -NAME to leave one out (all)",
      read.sources,
      EVERYTHING,
    ),
    ecosystems: value(
      "list",
      "the ecosystems of OSV to load, written in the same way (all)",
      read.ecosystems,
      EVERYTHING,
    ),
    "as-of": value("time", "record an archived mirror as seen at this time", read.time, null),
    "allow-shrink": toggle("accept a copy that lacks over 10% of the stored records"),
    full: toggle("read every full copy, even if it seems unchanged"),
    "sample-fallback": toggle("serve the bundled sample if the store is empty and no upstream answers"),
    threads: value(
      "count",
      "threads that parse and derive (one a core, up to 4)",
      read.number(1, 64),
      Math.min(4, availableParallelism()),
    ),
    "nvd-api-key": value("key", "raises NVD's rate limit", read.anyText, null),
    "github-token": value("token", "raises GitHub's rate limit", read.anyText, null),
    contact: value("url", "where Hydra's and Repology's operators can reach you", read.url, null),
    ...sourceSettings,
    ...sourceOptions,
    "pause-factor": value(
      "number",
      "scales the pauses between requests to an upstream (1)",
      read.number(0, 100, { whole: false }),
      1,
    ),
  },
  History: {
    repo: value("url|path", "a repository or bundle, or a folder of EPSS days", read.anyText, null),
  },
  Scan: {
    image: value("ref", "scan a container image, by its name or as a saved file", read.anyText, null),
    rootfs: value("dir", "scan what is installed under this folder; / is this machine", read.existingDirectory, null),
    "nix-closure": value("path", "scan a Nix store path and all that it needs", read.anyText, null),
    exclude: value("pattern", "leave out paths, as .gitignore would; may be repeated", read.list(read.anyText), null),
    omit: value("what", "dev: leave out the packages that only development needs", read.choice("dev"), null),
    details: toggle("list every finding"),
    vex: value("file", "OpenVEX, CycloneDX or CSAF statements; may be repeated", read.list(read.anyText), null),
    subject: value("purl", "what the SBOM describes, for VEX, if it does not say", read.purl, null),
    at: value("date", "scan as of a past date", read.timeOrEndOfDay, null),
    plan: toggle("add an upgrade plan"),
    server: value("url", "ask this Vulnlake server instead of a local store", read.url, null),
    token: value("token", "your token for that server; prefer VULNLAKE_TOKEN", read.token, null),
    project: value("name", "store the scan as this project's inventory, and apply its decisions", read.anyText, null),
    "project-version": value("version", "the project's version (latest)", read.anyText, null),
    "fail-on": value(
      "what",
      "critical, high, medium, low, kev, not-checked or eol; may be repeated",
      read.list(read.choice(...FAIL_ON)),
      null,
    ),
    "only-fixed": toggle("fail only on findings that have a fix"),
    "allow-unscored": toggle("let a finding without a severity pass a severity gate"),
    "allow-unloaded": toggle("let a scan pass although one of its ecosystems has no usable data"),
    strict: toggle("fail also on what a distribution calls unimportant, and on kernel flaws in header packages"),
    baseline: value("file", "fail only on what this earlier JSON output lacks", read.anyText, null),
    "ignore-file": value("file", "findings that do not fail, each with a reason and an expiry", read.anyText, null),
    "max-age": value("duration", "refuse data older than this, such as 36h or 7d", read.duration, null),
  },
  Projects: {
    owner: value("name", "a project's owner", read.anyText, null),
    tag: value("list", "a project's tags", read.anyText, null),
    keep: value("list", "the older versions that are still in use, or none", read.anyText, null),
    state: value("state", TRIAGE_STATES.join(", "), read.anyText, null),
    justification: value("why", "why it is not affected, in the words of VEX", read.anyText, null),
    until: value("date", "the last day of the decision", read.timeOrEndOfDay, null),
    assignee: value("name", "who deals with it", read.anyText, null),
    comment: value("text", "a comment", read.anyText, null),
  },
  Access: {
    role: value("role", ROLES.join(", "), read.choice(...ROLES), null),
    projects: value("globs", "only these projects", read.list(read.anyText), null),
    expires: value("date", "its last day", read.timeOrEndOfDay, null),
    "require-auth": toggle("close the public routes and pages to callers without a credential"),
    "oidc-issuer": value("url", "sign people in at this OpenID Connect provider", read.issuer, null),
    "oidc-client-id": value("id", "this server's client id there", read.anyText, null),
    "oidc-client-secret": value("secret", "that client's secret, if it has one", read.anyText, null),
    "oidc-roles": value(
      "list",
      "GROUP=ROLE or GROUP=ROLE:GLOB, with commas; the group * is everyone",
      parseGroupRoles,
      null,
    ),
    "oidc-groups-claim": value("name", "the claim that lists a person's groups (groups)", read.anyText, "groups"),
    "oidc-scopes": value(
      "scopes",
      "the scopes to ask for (openid email profile)",
      read.anyText,
      "openid email profile",
    ),
  },
  Lists: {
    limit: value("count", "the most rows to show", read.number(1, 100_000), null),
    sort: value("order", "relevance, date or severity (relevance)", read.choice("relevance", "date", "severity"), null),
    ecosystem: value("name", "only this ecosystem", read.anyText, null),
    scope: value("corpus", "indexed, pkgset or nvd", read.choice("indexed", "pkgset", "nvd"), null),
    after: value("date", "only what was published on this day or later", read.anyText, null),
    before: value("date", "only what was published on this day or earlier", read.anyText, null),
    output: value("file", "where --format parquet writes", read.anyText, null),
    kev: toggle("only what KEV lists as exploited"),
    attribute: value("name", "a Nixpkgs attribute", read.anyText, null),
    maintainer: value("login", "a maintainer's GitHub login", read.anyText, null),
    channel: value("name", "a channel, such as nixos-unstable", read.anyText, null),
    verdict: value(
      "verdict",
      "in_affected_range, unknown, not_in_affected_range, open for the first two, or all (open)",
      read.choice("open", "all", ...VERDICTS),
      null,
    ),
  },
  API: {
    host: value("address", "the address to listen on (127.0.0.1)", read.anyText, "127.0.0.1"),
    port: value("port", "the port to listen on (8080)", read.port, 8080),
    "base-url": value("url", "where clients reach this server, for links", read.url, null),
    limits: value(
      "public|private",
      "the limit profile (private on loopback without a proxy)",
      read.choice("public", "private"),
      null,
    ),
    "trusted-proxies": value("list", "addresses and subnets whose X-Forwarded-For counts", read.subnets, null),
    "no-cache": toggle("keep no responses in memory"),
    "no-prepare": toggle("keep no unpacked copy of the CVEs on disk, and answer look-ups more slowly"),
    processes: value("count", "processes that share the port (1)", read.number(1, 64), 1),
    drain: value("seconds", "after a signal, fail /ready and go on answering for this long (0)", read.number(0, 30), 0),
  },
  Notifications: {
    smtp: value("url", "the mail server, as smtp:// or smtps://", read.smtp, null),
    outbox: value("dir", "without --smtp, write mail here (for up, DATA/outbox)", read.directory, null),
    "mail-from": value("address", "the sender of mail", read.sender, "Vulnlake <vulnlake@localhost>"),
    "secret-file": value("file", "the link secret, the same for servers and workers (DATA/secret)", read.anyText, null),
    "dry-run": toggle("show what would happen, and change nothing"),
    style: value("style", "write messages for slack or teams", read.choice("slack", "teams"), null),
    product: value("vendor:product", "only this product's CVEs", read.anyText, null),
    kind: value("list", "only these kinds of change", read.anyText, null),
    severity: value("list", "only these severities", read.anyText, null),
    package: value("name", "only this package", read.anyText, null),
    since: value("when", "where to begin: a date, a cursor or a generation", read.numberOrDate, null),
    name: value("name", "its name (the file's path)", read.anyText, null),
    "allow-private": toggle("let a webhook, /verify-fix and /prefetch reach HTTP and private addresses"),
    "fetch-hosts": value(
      "list",
      "the hosts that /verify-fix and /prefetch may ask; a leading dot takes in subdomains",
      read.list(read.anyText),
      FETCH_HOSTS,
    ),
  },
  Temporal: {
    temporal: value("host:port", "a running Temporal server, instead of the built-in one", read.hostAndPort, null),
    "temporal-namespace": value("name", "its namespace (default)", read.anyText, "default"),
    "temporal-tls": toggle("connect with TLS; the next four imply it"),
    "temporal-api-key": value("key", "its API key", read.anyText, null),
    "temporal-ca": value("file", "the authority of its certificate, as PEM", read.file, null),
    "temporal-cert": value("file", "a client certificate, as PEM", read.file, null),
    "temporal-key": value("file", "that certificate's key", read.file, null),
    "temporal-server-name": value("name", "the name in its certificate, if that is not the host", read.anyText, null),
    "temporal-port": value("port", "the built-in server's port (7233, or any that is free)", read.port, null),
    "temporal-ui-port": value("port", "its UI's port (8233, or any that is free)", read.port, null),
    "no-schedules": toggle("leave the Schedules as they are"),
  },
  Upstreams: upstreamUrls,
};

export const SETTINGS = {
  ...GROUPS.Store,
  ...GROUPS.Ingest,
  ...GROUPS.History,
  ...GROUPS.Scan,
  ...GROUPS.Projects,
  ...GROUPS.Access,
  ...GROUPS.Lists,
  ...GROUPS.API,
  ...GROUPS.Notifications,
  ...GROUPS.Temporal,
  ...GROUPS.Upstreams,
};

export type SettingName = keyof typeof SETTINGS;
export type Settings = { [N in SettingName]: ReturnType<(typeof SETTINGS)[N]["read"]> };

/** Matches the settings whose values must never appear in a message. */
const SECRET = /key|token|smtp|secret/;

function variableOf(name: string): string {
  return `VULNLAKE_${name.toUpperCase().replaceAll("-", "_")}`;
}

/** Refuses a VULNLAKE_ variable that looks like a typo of a setting, and warns of any other that is not a setting. */
function checkVariableNames(environment: NodeJS.ProcessEnv, warn: (message: string) => void): void {
  const known = Object.keys(SETTINGS).map(variableOf);
  const unknown = Object.keys(environment).filter((name) => /^VULNLAKE_/i.test(name) && !known.includes(name));
  for (const variable of unknown) {
    const meant = nearest(variable, known);
    if (meant) throw new Refusal(`${variable} is not a setting. Did you mean ${meant}?`);
    warn(`${variable} is not a setting, and is ignored.`);
  }
}

/** Returns a setting's value from its flag, or else from its variable, or else its default. */
function resolveSetting(
  name: string,
  setting: Setting,
  flag: string | undefined,
  environment: NodeJS.ProcessEnv,
): unknown {
  const text = (flag ?? environment[variableOf(name)] ?? "").trim();
  const givenAs = flag === undefined ? variableOf(name) : `--${name}`;
  if (text === "" && flag !== undefined) throw new Refusal(`${givenAs} needs a value.`);
  try {
    return text === "" ? setting.fallback : setting.read(text);
  } catch (error) {
    const mayBeSecret = SECRET.test(name) || text.includes("@");
    const quoted = mayBeSecret ? "" : `, but is "${printable(text)}"`;
    throw new Refusal(`${givenAs} ${messageOf(error)}${quoted}.`);
  }
}

/** Reads and checks every setting. A flag wins over its variable, and a mirror implies --offline. */
export function resolveSettings(
  flags: ReadonlyMap<string, string>,
  environment: NodeJS.ProcessEnv,
  warn: (message: string) => void,
): Settings {
  checkVariableNames(environment, warn);
  const entries = Object.entries<Setting>(SETTINGS).map(([name, setting]) => [
    name,
    resolveSetting(name, setting, flags.get(name), environment),
  ]);
  const settings = Object.fromEntries(entries) as Settings;
  return { ...settings, offline: settings.offline || settings.mirror !== null };
}
