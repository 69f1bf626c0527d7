import { sourceTitle } from "../../features/cves/wording.js";
import { parseForm } from "../http/request-body.js";
import type { ComponentChildren } from "preact";
import { renderToString } from "preact-render-to-string";
import { NotLoaded } from "../../domain/common/errors.js";
import { expectedSources, type ReadContext, sourceCondition } from "../../features/status/coverage.js";
import { type ApiError, reportError } from "../http/errors.js";
import type { Reply } from "../http/reply.js";
import type { Route, RouteRequest } from "../http/route.js";
import { Text } from "../wire/common.js";
import { SignInForm } from "./sign-in-form.js";

export interface PageRequest extends Omit<RouteRequest, "query" | "params"> {
  params: Record<string, string | undefined>;
  /** The query's parameters, without the empty fields that a form sends. */
  query: Record<string, string | undefined>;
}

export interface Page {
  title: string;
  body: ComponentChildren;
  /** The scripts that the page loads, as names of files in `assets/`. */
  scripts?: string[];
  status?: number;
}

export const PAGE_HEADERS = {
  "Content-Security-Policy":
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  // Some of the site's URLs hold a token, which must not reach other sites. With `no-referrer`, a browser would
  // also hide the origin of the site's own forms.
  "Referrer-Policy": "same-origin",
};
const NAVIGATION = {
  "/scan": "Scan",
  "/projects": "Projects",
  "/nixpkgs": "Nixpkgs",
  "/analytics": "Analytics",
  "/digest": "Digest",
  "/status": "Status",
  "/reference": "API",
};
const HEADINGS: Record<number, string> = {
  400: "That cannot be read",
  403: "That is not allowed",
  404: "Not found",
  413: "That is too large",
  422: "That is not supported",
  429: "Too many requests",
  503: "This cannot be told yet",
};

function Notices({ context }: { context: ReadContext }) {
  const { manifest } = context.generation;
  const behind = expectedSources(manifest).filter((name) => sourceCondition(context, name).state !== "ok");
  return (
    <>
      {manifest.sample && <p class="banner">This is the bundled sample of a few dozen CVEs. Do not act on it.</p>}
      {manifest.generation === 0 ? (
        <p class="banner">
          The store is empty. Its operator can fill it with <code>vulnlake ingest</code>.
        </p>
      ) : (
        behind.length > 0 && (
          <p class="banner">
            Missing or out of date: {behind.map(sourceTitle).join("; ")}. What is not shown may still exist.{" "}
            <a href="/status">See each source</a>
          </p>
        )
      )}
    </>
  );
}

export function pageReply(
  { title, body, scripts = [], status }: Page,
  context: ReadContext,
): Reply & { text: string; type: string } {
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{title} · Vulnlake</title>
        <link rel="icon" href="/assets/icon.svg" />
        {/* With this id present, the graph library adds no inline style of its own. */}
        <link rel="stylesheet" href="/assets/site.css" id="__________cytoscape_stylesheet" />
        <link rel="alternate" type="application/atom+xml" title="New CVEs" href="/feed/atom" />
        {["forms.js", ...scripts].map((name) => (
          <script src={`/assets/${name}`} defer />
        ))}
      </head>
      <body>
        <header>
          <a class="skip" href="#main">
            Skip to the content
          </a>
          <nav aria-label="Site">
            <a class="brand" href="/">
              Vulnlake
            </a>
            <a href="/search">Search</a>
            {Object.entries(NAVIGATION).map(([path, label]) => (
              <a href={path}>{label}</a>
            ))}
          </nav>
          <Notices context={context} />
        </header>
        <main id="main">{body}</main>
        <footer>
          An empty result is never proof of safety. <a href="/status#credits">Credits and licences</a>
        </footer>
      </body>
    </html>
  );
  return {
    text: `<!doctype html>${renderToString(page)}`,
    type: "text/html",
    headers: PAGE_HEADERS,
    status,
    transient: status !== undefined,
  };
}

export function errorPage({ status, message, fields }: ApiError): Page {
  const title = HEADINGS[status] ?? "Something failed";
  const body = (
    <>
      <h1>{title}</h1>
      {message !== "not_found" && <p>{message}</p>}
      {typeof fields.hint === "string" && <p>{fields.hint}</p>}
      {fields.code === "TOKEN_UNKNOWN" && (
        <p>
          <a href="/digest">Ask for a new link</a>
        </p>
      )}
      <p>
        Go back and try again, <a href="/search">search</a>, or check <a href="/status">the sources</a>.
      </p>
    </>
  );
  return { title, body, status };
}

/** Defines a page: a route at the root of the host that also shows its errors as pages. */
export function definePage(
  route: Pick<Route, "path" | "cacheSeconds" | "limit" | "changesState" | "role" | "alwaysOpen" | "personal"> & {
    method?: "POST";
  },
  show: (request: PageRequest) => Page | Reply | Promise<Page | Reply>,
): Route {
  return {
    method: "GET",
    limit: "pages",
    ...route,
    atRoot: "only",
    operationId: route.path,
    summary: "",
    response: Text,
    onRefusal(refusal, url, { context, services }) {
      if (refusal.status !== 401) return pageReply(errorPage(refusal), context);
      // A form cannot be sent again by a redirect.
      const body = <SignInForm next={route.method === "POST" ? "/" : url} services={services} />;
      return pageReply({ title: "Sign in", body, status: 401 }, context);
    },
    async handle(request) {
      const query = Object.fromEntries(
        [...new URLSearchParams(request.queryString)].filter(([, value]) => value.trim() !== ""),
      );
      try {
        const shown = await show({ ...request, params: request.params as PageRequest["params"], query });
        return "title" in shown ? pageReply(shown, request.context) : shown;
      } catch (error) {
        return pageReply(errorPage(reportError(request.services, error, route.path)), request.context);
      }
    },
  };
}

/** Returns a page that says one thing. */
export const notice = (title: string, words: string): Page => ({
  title,
  body: (
    <>
      <h1>{title}</h1>
      <p>{words}</p>
    </>
  ),
});

export const seeOther = (path: string): Reply => ({
  text: "",
  type: "text/plain",
  status: 303,
  headers: { Location: path },
  transient: true,
});

/** Reads a request's body as a submitted form. */
export async function readForm({ read, headers }: PageRequest, maxBytes = 64 << 10): Promise<FormData> {
  const body = await read(maxBytes, `${Math.round(maxBytes / 1024).toLocaleString("en-US")} KiB`);
  return parseForm(body, headers["content-type"] ?? "");
}

/**
 * Renders one part of a page. If its data is not loaded, it says so instead, and the rest of the page is still shown.
 */
export async function unlessUnloaded(
  part: () => ComponentChildren | Promise<ComponentChildren>,
): Promise<ComponentChildren> {
  try {
    return await part();
  } catch (error) {
    if (!(error instanceof NotLoaded)) throw error;
    return <p class="muted">{error.message}</p>;
  }
}
