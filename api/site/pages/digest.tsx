// Mail scanners open every link, so a link only shows a page. Its form does the work.
import { foldId } from "../../../domain/claims/ids.js";
import { badRequest } from "../../../domain/common/errors.js";
import { text } from "../../../domain/common/json.js";
import { nonEmptyLines } from "../../../domain/common/text.js";
import { type Follow, followLabel, maskedAddress } from "../../../domain/digest/follows.js";
import type { Subscription } from "../../../features/notifications/digest/subscriptions.js";
import { API_PREFIX } from "../../http/declaration.js";
import { definePage, notice, readForm, type Page, type PageRequest, seeOther } from "../page.js";
import { dayOf, Facts } from "../parts.js";

function followAsLine({ kind, key, ecosystem }: Follow): string {
  if (kind === "product") return `product ${key}`;
  return ecosystem === undefined ? key : `${key} ${ecosystem}`;
}

/** Reads the form's list of follows. Each line is a CVE, a package, a package and its ecosystem, or a product. */
function parseFollows(form: FormData): object[] {
  return nonEmptyLines(text(form.get("follows")) ?? "").map((line) => {
    const product = /^product\s+(.*:.*)$/i.exec(line)?.[1];
    if (product !== undefined) return { kind: "product", key: product };
    const [key = "", ...ecosystem] = line.split(/\s+/);
    return /^CVE/.test(foldId(key)) && /\d$/.test(key)
      ? { kind: "cve", key: line }
      : { kind: "package", key, ecosystem: ecosystem.join(" ") || undefined };
  });
}

function FollowsField({ lines }: { lines: string }) {
  return (
    <label>
      What to follow, one a line: a CVE, a package, a package and its ecosystem, or a vendor's product
      <textarea name="follows" rows={6} placeholder={"CVE-2021-44228\nlodash npm\nproduct fortinet:fortios"}>
        {lines}
      </textarea>
    </label>
  );
}

function managePage(token: string, { address, status, follows, lastDigestAt }: Subscription, done?: string): Page {
  return {
    title: "Your digest",
    body: (
      <>
        <h1>Your digest</h1>
        {done && (
          <p class="banner" role="status">
            {done}
          </p>
        )}
        <Facts
          facts={{
            Address: maskedAddress(address),
            Status: status,
            "Last digest": lastDigestAt === null ? "none yet" : dayOf(lastDigestAt),
          }}
        />
        <form method="post" action={`/digest/manage/${token}`}>
          <FollowsField lines={follows.map(followAsLine).join("\n")} />
          <p class="row">
            <button name="action" value="follows">
              Save
            </button>
            {status === "subscribed" ? (
              <button name="action" value="unsubscribe" class="plain">
                Unsubscribe
              </button>
            ) : (
              <button name="action" value="resubscribe" class="plain">
                Subscribe again
              </button>
            )}
            <button name="action" value="delete" class="plain">
              Delete my address
            </button>
          </p>
        </form>
      </>
    ),
  };
}

async function unsubscribePage({ params: { token = "" }, services }: PageRequest): Promise<Page> {
  const subscription = await services.subscribers.read(token);
  if (subscription.status !== "subscribed") return managePage(token, subscription);
  return {
    title: "Unsubscribe",
    body: (
      <>
        <h1>Stop the digest for {maskedAddress(subscription.address)}?</h1>
        <form method="post" action={`/digest/manage/${token}`}>
          <button name="action" value="unsubscribe">
            Unsubscribe
          </button>
        </form>
      </>
    ),
  };
}

export const DIGEST_PAGES = [
  definePage({ path: "/digest" }, ({ query, services }) =>
    !services.settings.sendsMail
      ? notice("The weekly digest", "This server sends no email. Its operator can turn that on with --smtp.")
      : {
          title: "The weekly digest",
          body: (
            <>
              <h1>The weekly digest</h1>
              <p>
                On Mondays, and only when something that you follow has changed. If you get it already, you will be sent
                the link for changing your follows.
              </p>
              <form method="post" action="/digest">
                <label>
                  Email address
                  <input type="email" name="email" autocomplete="email" required />
                </label>
                <FollowsField lines={query.follow ?? ""} />
                <button>Send me a link</button>
              </form>
            </>
          ),
        },
  ),
  definePage({ path: "/digest", method: "POST", changesState: true }, async (request) => {
    const form = await readForm(request);
    await request.services.subscribers.subscribe(request.client, form.get("email"), parseFollows(form));
    return notice("Check your mail", "If this address can be mailed now, a link is on its way. It works for 48 hours.");
  }),
  definePage({ path: "/digest/confirm/:token", alwaysOpen: true }, async ({ params: { token = "" }, services }) => {
    const { address, follows } = await services.subscribers.read(token, "confirm");
    const body = (
      <>
        <h1>Start the digest for {maskedAddress(address)}?</h1>
        <ul>
          {follows.map((follow) => (
            <li>{followLabel(follow)}</li>
          ))}
        </ul>
        <form method="post">
          <button>Confirm</button>
        </form>
      </>
    );
    return { title: "Confirm", body };
  }),
  definePage(
    { path: "/digest/confirm/:token", alwaysOpen: true, method: "POST", changesState: true },
    async ({ params: { token = "" }, context, services }) => {
      const { linkToken } = await services.subscribers.confirm(token, context);
      return seeOther(`/digest/manage/${linkToken}`);
    },
  ),
  definePage({ path: "/digest/manage/:token", alwaysOpen: true }, async ({ params: { token = "" }, services }) =>
    managePage(token, await services.subscribers.read(token)),
  ),
  definePage(
    { path: "/digest/manage/:token", alwaysOpen: true, method: "POST", changesState: true },
    async (request) => {
      const { token = "" } = request.params;
      const { subscribers } = request.services;
      const form = await readForm(request);
      switch (form.get("action")) {
        case "delete":
          return subscribers.delete(token).then(() => notice("Deleted", "Your address and follows are gone."));
        case "unsubscribe":
          return managePage(
            token,
            await subscribers.unsubscribe(token),
            "The digest has stopped. Your address is forgotten after 30 days.",
          );
        case "resubscribe":
          return managePage(token, await subscribers.resubscribe(token), "The digest is on again.");
        case "follows":
          return managePage(token, await subscribers.setFollows(token, parseFollows(form), request.context), "Saved.");
        default:
          throw badRequest("The form names no action.");
      }
    },
  ),
  definePage({ path: "/digest/unsubscribe/:token", alwaysOpen: true }, unsubscribePage),
  // A mail client without one-click unsubscribing opens the URL of the List-Unsubscribe header in a browser.
  definePage({ path: `${API_PREFIX}/notify/unsubscribe/:token`, alwaysOpen: true }, unsubscribePage),
];
