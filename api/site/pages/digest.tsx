// Mail scanners open every link, so a link only shows a page. Its form does the work.
import { badRequest, RequestFailed } from "../../../domain/common/errors.js";
import { text } from "../../../domain/common/json.js";
import { DAY } from "../../../domain/common/time.js";
import { type Follow, followLabel, maskedAddress } from "../../../domain/digest/follows.js";
import type { Subscription } from "../../../features/notifications/digest/subscriptions.js";
import { describeMatch, readTypedFollows } from "../../../features/notifications/digest/typed-follows.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { API_PREFIX } from "../../http/declaration.js";
import type { Reply } from "../../http/reply.js";
import { readCookie, withCookie } from "../cookies.js";
import { definePage, notice, type Page, pageReply, type PageRequest, readForm, seeOther } from "../page.js";
import { dayOf, Facts, Table } from "../parts.js";

/** Remembers a subscriber's link in their browser, so that Follow on any page leads to their own list. */
const LINK_COOKIE = { name: "vulnlake_digest", path: "/digest", lasts: 180 * DAY };
const MAIL_RULE = "An address gets at most one such mail an hour, and three a day.";
const OUTCOMES = new Map([
  ["confirmed", "The digest is on. Keep this page's address: it is your way back, and it is in every digest."],
  ["follows", "Saved."],
  ["unsubscribe", "The digest has stopped. Your address is forgotten after 30 days."],
  ["resubscribe", "Saved, and the digest is on again."],
]);

/** What a person has typed and not yet saved, with what is wrong with it. */
interface Draft {
  lines: string;
  problems?: string[];
}

function followAsLine({ kind, key, ecosystem }: Follow): string {
  if (kind === "product") return `product ${key}`;
  return ecosystem === undefined ? key : `${key} ${ecosystem}`;
}

function FollowsField({ lines, problems = [] }: Draft) {
  return (
    <>
      {problems.length > 0 && (
        <div class="banner" role="alert">
          Nothing was saved.
          <ul>
            {problems.map((problem) => (
              <li>{problem}</li>
            ))}
          </ul>
        </div>
      )}
      <label>
        What to follow, one a line: a CVE, a link, a purl, a package with or without its ecosystem, or a product
        <textarea name="follows" rows={6} placeholder={"CVE-2021-44228\nlodash npm\nproduct fortinet:fortios"}>
          {lines}
        </textarea>
      </label>
    </>
  );
}

function Matches({ context, follows }: { context: ReadContext; follows: readonly Follow[] }) {
  const rows = follows.map((follow) => [followLabel(follow), describeMatch(context, follow)]);
  return <Table label="Follows" headings={["You follow", "Today"]} rows={rows} empty="You follow nothing." />;
}

/** Returns the subscription that a link token opens, or null if it opens none. */
function subscriptionOf({ services }: PageRequest, token: string): Promise<Subscription | null> {
  return services.subscribers.read(token).catch((error: unknown) => {
    if (error instanceof RequestFailed && error.kind === "not_found") return null;
    throw error;
  });
}

function subscribePage(email: string, draft: Draft): Page {
  const emailField = (
    <label>
      Email address
      <input type="email" name="email" value={email} autocomplete="email" required />
    </label>
  );
  const body = (
    <>
      <h1>The weekly digest</h1>
      <p>On Mondays, and only when something that you follow has changed.</p>
      <form method="post" action="/digest">
        {emailField}
        <FollowsField {...draft} />
        <p class="row">
          <button>Send me a link</button>
          <button name="action" value="link" class="plain">
            I get it already: mail me my page
          </button>
        </p>
      </form>
      <p class="muted">{MAIL_RULE}</p>
    </>
  );
  return { title: "The weekly digest", body, status: draft.problems ? 400 : undefined };
}

async function subscribe(request: PageRequest): Promise<Page> {
  const { context, client, services } = request;
  const form = await readForm(request);
  if (form.get("action") === "link") {
    await services.subscribers.mailLink(client, form.get("email"));
    return notice("Check your mail", `If this address has a digest, the link to its page is on its way. ${MAIL_RULE}`);
  }
  const lines = text(form.get("follows")) ?? "";
  const { follows, problems } = readTypedFollows(context, lines);
  if (follows.length === 0 && problems.length === 0) problems.push("Follow at least one CVE, package or product.");
  if (problems.length > 0) return subscribePage(text(form.get("email")) ?? "", { lines, problems });
  await services.subscribers.subscribe(client, form.get("email"), follows);
  const body = (
    <>
      <h1>Check your mail</h1>
      <p>
        Open the link in it within 48 hours. {MAIL_RULE} If you have just asked and not yet confirmed, no second mail
        comes, and the first link confirms this list.
      </p>
      <Matches context={context} follows={follows} />
      <p>
        If this address gets the digest already, nothing was added. The mail then leads to your page, where you can.
      </p>
    </>
  );
  return { title: "Check your mail", body };
}

function managePage({ context, query }: PageRequest, token: string, subscription: Subscription, draft?: Draft): Page {
  const { address, status, follows, lastDigestAt } = subscription;
  const saved = follows.map(followAsLine);
  const added = query.follow !== undefined && !saved.includes(query.follow) ? [query.follow] : [];
  const outcome = added.length > 0 ? `Press Save to follow ${added.join()} too.` : OUTCOMES.get(query.done ?? "");
  const isOn = status === "subscribed";
  const body = (
    <>
      <h1>Your digest</h1>
      {outcome && (
        <p class="banner" role="status">
          {outcome}
        </p>
      )}
      <Facts
        facts={{
          Address: maskedAddress(address),
          Status: status,
          "Last digest": lastDigestAt === null ? "none yet" : dayOf(lastDigestAt),
        }}
      />
      <Matches context={context} follows={follows} />
      <form method="post" action={`/digest/manage/${token}`}>
        <FollowsField {...(draft ?? { lines: [...saved, ...added].join("\n") })} />
        <p class="row">
          <button name="action" value="follows">
            Save
          </button>
          <button name="action" value={isOn ? "unsubscribe" : "resubscribe"} class="plain">
            {isOn ? "Unsubscribe" : "Subscribe again"}
          </button>
          <button name="action" value="ask-delete" class="plain">
            Delete my address
          </button>
        </p>
      </form>
    </>
  );
  return { title: "Your digest", body, status: draft ? 400 : undefined };
}

function questionPage(token: string, question: string, action: string, button: string): Page {
  const body = (
    <>
      <h1>{question}</h1>
      <form class="row" method="post" action={`/digest/manage/${token}`}>
        <button name="action" value={action}>
          {button}
        </button>
        <a href={`/digest/manage/${token}`}>No, go to my digest</a>
      </form>
    </>
  );
  return { title: button, body };
}

async function manage(request: PageRequest): Promise<Page | Reply> {
  const { context, services } = request;
  const { subscribers } = services;
  const { token = "" } = request.params;
  const form = await readForm(request);
  const action = text(form.get("action")) ?? "";
  if (action === "delete") {
    if (await subscriptionOf(request, token)) await subscribers.delete(token);
    const gone = notice("Deleted", "The address and the follows of this link are gone.");
    return withCookie(pageReply(gone, context), services, { ...LINK_COOKIE, value: "", lasts: 0 });
  }
  const subscription = await subscribers.read(token);
  const address = maskedAddress(subscription.address);
  if (action === "ask-delete")
    return questionPage(token, `Delete ${address} and its follows?`, "delete", "Delete for good");
  if (action === "unsubscribe") await subscribers.unsubscribe(token);
  else if (action === "follows" || action === "resubscribe") {
    const lines = text(form.get("follows")) ?? "";
    const { follows, problems } = readTypedFollows(context, lines);
    if (problems.length > 0) return managePage(request, token, subscription, { lines, problems });
    if (form.has("follows")) await subscribers.setFollows(token, follows, context);
    if (action === "resubscribe" && subscription.status === "unsubscribed") await subscribers.resubscribe(token);
  } else throw badRequest("The form names no action.");
  return seeOther(`/digest/manage/${token}?done=${action}`);
}

async function confirmPage({ params: { token = "" }, context, services }: PageRequest): Promise<Page | Reply> {
  const linkToken = await services.subscribers.justConfirmed(token);
  if (linkToken !== null) return seeOther(`/digest/manage/${linkToken}`);
  const { address, follows } = await services.subscribers.read(token, "confirm");
  const body = (
    <>
      <h1>Start the digest for {maskedAddress(address)}?</h1>
      <Matches context={context} follows={follows} />
      <form class="row" method="post">
        <button>Confirm</button>
      </form>
    </>
  );
  return { title: "Confirm", body };
}

async function confirm({ params: { token = "" }, context, services: { subscribers } }: PageRequest): Promise<Reply> {
  const linkToken = await subscribers.confirm(token, context).then(
    (confirmed) => confirmed.linkToken,
    async (error: unknown) => {
      const ofFirstClick = await subscribers.justConfirmed(token);
      if (ofFirstClick === null) throw error;
      return ofFirstClick;
    },
  );
  return seeOther(`/digest/manage/${linkToken}?done=confirmed`);
}

async function unsubscribePage(request: PageRequest): Promise<Page> {
  const { token = "" } = request.params;
  const subscription = await request.services.subscribers.read(token);
  if (subscription.status !== "subscribed") return managePage(request, token, subscription);
  return questionPage(
    token,
    `Stop the digest for ${maskedAddress(subscription.address)}?`,
    "unsubscribe",
    "Unsubscribe",
  );
}

export const DIGEST_PAGES = [
  definePage({ path: "/digest" }, async (request) => {
    const { query, headers, services } = request;
    if (!services.settings.sendsMail)
      return notice("The weekly digest", "This server sends no email. Its operator can turn that on with --smtp.");
    const token = readCookie(headers, LINK_COOKIE.name) ?? "";
    const subscription = query.follow === undefined ? null : await subscriptionOf(request, token);
    return subscription ? managePage(request, token, subscription) : subscribePage("", { lines: query.follow ?? "" });
  }),
  definePage({ path: "/digest", method: "POST", changesState: true }, subscribe),
  definePage({ path: "/digest/confirm/:token", alwaysOpen: true }, confirmPage),
  definePage({ path: "/digest/confirm/:token", alwaysOpen: true, method: "POST", changesState: true }, confirm),
  definePage({ path: "/digest/manage/:token", alwaysOpen: true }, async (request) => {
    const { params, context, services } = request;
    const { token = "" } = params;
    const page = managePage(request, token, await services.subscribers.read(token));
    return withCookie(pageReply(page, context), services, { ...LINK_COOKIE, value: token });
  }),
  definePage({ path: "/digest/manage/:token", alwaysOpen: true, method: "POST", changesState: true }, manage),
  definePage({ path: "/digest/unsubscribe/:token", alwaysOpen: true }, unsubscribePage),
  // A mail client without one-click unsubscribing opens the URL of the List-Unsubscribe header in a browser.
  definePage({ path: `${API_PREFIX}/notify/unsubscribe/:token`, alwaysOpen: true }, unsubscribePage),
];
