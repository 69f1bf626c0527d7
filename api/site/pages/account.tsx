// A signed-in person's own page: their roles, and the projects that they follow by mail.
import { ALL_PROJECTS } from "../../../domain/access/roles.js";
import { readFollow, setFollow, stopByLink } from "../../../features/notifications/project-mail.js";
import { callerOf } from "../../http/access.js";
import { ApiError } from "../../http/errors.js";
import { follow } from "../../routes/access.js";
import { definePage, notice, type Page, type PageRequest, readForm } from "../page.js";
import { Choice, Facts } from "../parts.js";

async function accountPage(request: PageRequest, done?: string): Promise<Page> {
  const { settings, store } = request.services;
  const caller = callerOf(request);
  const followed = await readFollow(store.bucket, caller);
  const patterns = new Set([
    ...(followed?.projects ?? []),
    ...(request.query.follow === undefined ? [] : [request.query.follow]),
  ]);
  const roles = caller.grants.map(
    ({ role, projects }) => `${role} in ${projects.includes(ALL_PROJECTS) ? "every project" : projects.join(", ")}`,
  );
  const followForm = (
    <form method="post" action="/account">
      <label>
        Email address
        <input
          type="email"
          name="address"
          value={caller.email ?? followed?.address}
          readOnly={caller.email !== undefined}
          required
        />
      </label>
      <label>
        Projects, with commas between them; * stands for any text
        <input name="projects" value={[...patterns].join(", ") || ALL_PROJECTS} required />
      </label>
      <Choice
        name="frequency"
        label="When"
        options={{ at_once: "At once", daily: "Daily" }}
        chosen={followed?.frequency}
      />
      <p class="row">
        <button>{followed ? "Save" : "Follow"}</button>
        {followed && (
          <button name="action" value="stop" class="plain">
            Stop the mail
          </button>
        )}
      </p>
    </form>
  );
  const body = (
    <>
      <h1>Your account</h1>
      {done && (
        <p class="banner" role="status">
          {done}
        </p>
      )}
      <Facts facts={{ "Signed in as": caller.name, Roles: roles.join("; ") }} />
      <form method="post" action="/sign-out">
        <button class="plain">Sign out</button>
      </form>
      <h2>Alerts by mail</h2>
      {settings.sendsMail ? followForm : <p>This server sends no email. Its operator can turn that on with --smtp.</p>}
    </>
  );
  return { title: "Your account", body };
}

export const ACCOUNT_PAGES = [
  definePage({ path: "/account", role: "viewer" }, (request) => accountPage(request)),
  definePage({ path: "/account", method: "POST", role: "viewer", changesState: true }, async (request) => {
    const { store, settings } = request.services;
    const form = Object.fromEntries(await readForm(request));
    if (form.action === "stop") {
      await setFollow(store.bucket, callerOf(request), null, settings.baseUrl);
      return accountPage(request, "The mail has stopped, and your address is forgotten.");
    }
    await follow(request, form);
    return accountPage(request, "Saved. You will be mailed what happens from now on.");
  }),
  // Mail scanners open every link, so the link only shows a page. Its form, or a mail client's one click, does the work.
  definePage({ path: "/notify/stop/:token", alwaysOpen: true }, () => ({
    title: "Stop the alerts",
    body: (
      <>
        <h1>Stop the alerts about your projects?</h1>
        <form method="post">
          <button>Stop them</button>
        </form>
      </>
    ),
  })),
  definePage(
    { path: "/notify/stop/:token", method: "POST", alwaysOpen: true, changesState: true },
    async ({ params, services }) => {
      const isStopped = await stopByLink(services.store.bucket, await services.secret(), params.token ?? "");
      if (!isStopped) throw new ApiError(404, "This link is not one of this server's.");
      return notice("Stopped", "The mail has stopped, and your address is forgotten.");
    },
  ),
];
