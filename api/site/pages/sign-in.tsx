// Signs people in and out: by a token, at an OpenID provider, or by the link that `up` prints.
import type { Identity } from "../../../domain/access/roles.js";
import { badRequest } from "../../../domain/common/errors.js";
import { text } from "../../../domain/common/json.js";
import { MINUTE } from "../../../domain/common/time.js";
import type { Attempt } from "../../../features/access/openid.js";
import { SESSION_LASTS } from "../../../features/access/sessions.js";
import { renewFollow } from "../../../features/notifications/project-mail.js";
import { ApiError } from "../../http/errors.js";
import { SESSION_COOKIE } from "../../http/middleware/authenticate.js";
import type { Reply } from "../../http/reply.js";
import type { Services } from "../../http/services.js";
import { readCookie, withCookie } from "../cookies.js";
import { definePage, type Page, type PageRequest, readForm, seeOther } from "../page.js";
import { SignInForm } from "../sign-in-form.js";

const ATTEMPT_COOKIE = "vulnlake_attempt";
const ATTEMPT_LASTS = 10 * MINUTE;

/** Returns the page to go to after signing in. It must be one of this site's, or a link could lead people elsewhere. */
function ownPath(next: string | null | undefined): string {
  return next && /^\/(?!\/)[!-[\]-~]*$/.test(next) ? next : "/projects";
}

async function signedIn(services: Services, identity: Identity, next: string | null | undefined): Promise<Reply> {
  await renewFollow(services.store.bucket, identity);
  const value = await services.sessions.start(identity);
  return withCookie(seeOther(ownPath(next)), services, { name: SESSION_COOKIE, value, lasts: SESSION_LASTS });
}

function signInPage(services: Services, next: string | null | undefined, problem?: string): Page {
  const body = <SignInForm next={ownPath(next)} services={services} problem={problem} />;
  return { title: "Sign in", body, status: problem === undefined ? undefined : 401 };
}

function providerOf({ services }: PageRequest) {
  if (!services.openId) throw new ApiError(404, "This server has no OpenID provider.");
  return services.openId;
}

const open = { alwaysOpen: true, limit: "default" } as const;

export const SIGN_IN_PAGES = [
  definePage({ ...open, path: "/sign-in" }, ({ query: { link, next }, services }) => {
    if (link === undefined) return signInPage(services, next);
    const identity = services.sessions.identifyLink(link);
    return identity
      ? signedIn(services, identity, next)
      : signInPage(services, next, "That link is from an earlier start of the server.");
  }),
  definePage({ ...open, path: "/sign-in", method: "POST", changesState: true }, async (request) => {
    const { services, context } = request;
    const form = await readForm(request);
    const next = text(form.get("next"));
    const identity = await services.tokens.identify(text(form.get("token"))?.trim() ?? "", context.now);
    return identity
      ? signedIn(services, identity, next)
      : signInPage(services, next, "That token is not known here, was removed, or has expired.");
  }),
  definePage({ ...open, path: "/sign-in/openid" }, async (request) => {
    const { services, query } = request;
    const { url, attempt } = await providerOf(request).begin();
    const value = await services.sessions.seal("attempt", { attempt, next: ownPath(query.next) }, ATTEMPT_LASTS);
    return withCookie(seeOther(url), services, { name: ATTEMPT_COOKIE, value, lasts: ATTEMPT_LASTS });
  }),
  definePage({ ...open, path: "/sign-in/callback" }, async (request) => {
    const { services, headers, queryString } = request;
    const sealed = readCookie(headers, ATTEMPT_COOKIE) ?? "";
    const begun = await services.sessions.unseal<{ attempt: Attempt; next: string }>("attempt", sealed);
    if (!begun) throw badRequest("This sign-in was not begun in this browser, or took too long. Sign in again.");
    return signedIn(services, await providerOf(request).finish(queryString, begun.attempt), begun.next);
  }),
  definePage({ ...open, path: "/sign-out", method: "POST", changesState: true }, ({ services }) =>
    withCookie(seeOther("/sign-in"), services, { name: SESSION_COOKIE, value: "", lasts: 0 }),
  ),
];
