// The routes that fetch an address of the caller's choice.
import { Type } from "@sinclair/typebox";
import { buffer } from "node:stream/consumers";
import { badRequest } from "../../domain/common/errors.js";
import { object } from "../../domain/common/json.js";
import { SECOND } from "../../domain/common/time.js";
import { nixHashes } from "../../domain/nixpkgs/nar.js";
import { checkMentions } from "../../features/cves/mentions.js";
import { prefetch, PREFETCH_OPERATIONS } from "../../features/nixpkgs/prefetch/index.js";
import { checkUrl, guardedFetch } from "../../sources/http/guarded.js";
import { ApiError } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import type { Services } from "../http/services.js";
import { requireCveId } from "../http/validation.js";
import { envelope, Hash, oneOf, Text, Texts } from "../wire/common.js";
import { LIVE_ERRORS } from "../wire/nixpkgs.js";

const MAX_PAGE_BYTES = 8 << 20;
const MAX_CVES = 50;
const MAX_PREFETCHES = 2;
const errors = {
  413: "The download is too large",
  422: "The address, operation or archive is not supported",
  ...LIVE_ERRORS,
};

function requireOnline({ settings }: Services): void {
  if (settings.offline)
    throw new ApiError(503, "This needs to fetch an address, and this server is offline", {
      code: "SOURCE_UNAVAILABLE",
    });
}

const verifyFix = defineRoute({
  method: "GET",
  path: "/verify-fix",
  operationId: "verifyFix",
  summary: "Whether a release or commit page names the given CVEs",
  query: Type.Object({
    url: Type.String({ examples: ["https://github.com/curl/curl/releases"] }),
    cves: Type.String({ description: "A comma list", examples: ["CVE-2023-38545"] }),
  }),
  errors,
  cacheSeconds: 900,
  response: envelope({
    data: Type.Object({ url: Text, allMentioned: Type.Boolean(), mentioned: Texts, missing: Texts, note: Text }),
  }),
  async handle({ query, services }) {
    const ids = [...new Set(query.cves.split(",").map(requireCveId))];
    if (ids.length > MAX_CVES) throw badRequest(`Give at most ${MAX_CVES} CVEs`);
    const { reachable } = services.settings;
    const { host } = checkUrl(query.url, reachable);
    requireOnline(services);
    const page = await services.upstreams.ask(host, () =>
      guardedFetch(query.url, reachable, { maxBytes: MAX_PAGE_BYTES, timeout: 20 * SECOND }, buffer),
    );
    return { members: { data: checkMentions(query.url, page, ids) } };
  },
});

let runningPrefetches = 0;

const prefetchRoute = defineRoute({
  method: "POST",
  path: "/prefetch/:operation",
  operationId: "prefetch",
  changesState: true,
  summary: "The hash that Nix expects for a source or for vendored crates",
  params: Type.Object({
    operation: Type.String({ description: PREFETCH_OPERATIONS.join(", "), examples: ["github"] }),
  }),
  body: Type.Partial(
    Type.Object({
      url: Text,
      stripRoot: Type.Boolean(),
      owner: Text,
      repo: Text,
      rev: Text,
      lockfile: Text,
      cargoRoot: Text,
    }),
    { examples: [{ owner: "tukaani-project", repo: "xz", rev: "v5.4.6" }] },
  ),
  maxBodyBytes: 2 << 20,
  errors,
  limit: "prefetch",
  response: envelope({
    data: Type.Object({
      operation: Text,
      mode: oneOf(["flat", "recursive"]),
      hash: Text,
      sri: Text,
      nix32: Text,
      hex: Hash,
    }),
  }),
  async handle({ params, body, services }) {
    const operation = PREFETCH_OPERATIONS.find((known) => known === params.operation);
    if (!operation)
      throw new ApiError(422, `The operations are ${PREFETCH_OPERATIONS.join(", ")}`, {
        code: "UNSUPPORTED",
        operations: PREFETCH_OPERATIONS,
      });
    requireOnline(services);
    if (runningPrefetches >= MAX_PREFETCHES)
      throw new ApiError(503, "Too many sources are being fetched", { code: "BUSY" }, { "Retry-After": "10" });
    const { upstreams, settings, store } = services;
    runningPrefetches++;
    const work = () =>
      store.withScratch((scratch) =>
        prefetch(operation, object(body), {
          reachable: settings.reachable,
          url: (name) => upstreams.url(name),
          scratch,
        }),
      );
    const { mode, digest } = await upstreams.ask("The source", work).finally(() => runningPrefetches--);
    const hashes = nixHashes(digest);
    return { members: { data: { operation, mode, hash: hashes.sri, ...hashes } } };
  },
});

export const FETCHING_ROUTES = [verifyFix, prefetchRoute];
