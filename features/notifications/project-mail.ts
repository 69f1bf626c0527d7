// Mails the alerts about projects to the people who follow them, at once or daily.
import { type Static, Type } from "@sinclair/typebox";
import { PrivateCollection } from "../../buckets/private/collection.js";
import { openSecret, type Signer } from "../../buckets/private/secret.js";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { type Grant, hasRoleIn, type Identity, matchesAny } from "../../domain/access/roles.js";
import { sha256 } from "../../domain/common/canonical-json.js";
import { counted } from "../../domain/common/text.js";
import { DAY } from "../../domain/common/time.js";
import { type Alert, messageOf } from "../../domain/projects/alerts.js";
import { isSameSecret } from "../access/sessions.js";
import { isTokenIdentity, Tokens } from "../access/tokens.js";
import type { JobContext } from "../job-context.js";
import { ALERTS, alertsAfter, narrowed } from "../projects/alerts.js";
import { alertsLetter } from "./digest/letters.js";
import { type Mailer, MailFailure, withMailer } from "./digest/mailer.js";

export const FREQUENCIES = ["at_once", "daily"] as const;

/** The provider is not asked between sign-ins, so a person's groups are believed for this long after the last. */
const GRANTS_TRUSTED = 30 * DAY;
const MAX_ALERTS_IN_LETTER = 50;

const FollowSchema = Type.Object({
  identity: Type.String(),
  grants: Type.Array(Type.Unsafe<Grant>(Type.Object({ role: Type.String(), projects: Type.Array(Type.String()) }))),
  /** When the person last showed those grants. */
  seenAt: Type.Number(),
  address: Type.String(),
  projects: Type.Array(Type.String()),
  frequency: Type.Union(FREQUENCIES.map((word) => Type.Literal(word))),
  baseUrl: Type.String(),
  since: Type.Number(),
  /** The last round of alerts that has been mailed or passed over. */
  round: Type.Number(),
  lastSentAt: Type.Number(),
});
type Follow = Static<typeof FollowSchema>;

const FOLLOWS = new PrivateCollection("project-follows", FollowSchema);
const followId = (identity: string): string => sha256(identity).slice(0, 32);

export type FollowChoice = Pick<Follow, "address" | "projects" | "frequency">;

export async function readFollow(bucket: Bucket, { id }: Identity): Promise<FollowChoice | null> {
  const follow = await FOLLOWS.document(bucket, followId(id)).read();
  return follow && { address: follow.address, projects: follow.projects, frequency: follow.frequency };
}

/** Replaces what somebody follows. Null stops it, and forgets their address. */
export async function setFollow(
  bucket: Bucket,
  { id, grants }: Identity,
  choice: FollowChoice | null,
  baseUrl: string,
): Promise<void> {
  const start = { since: Date.now(), round: await ALERTS.newest(bucket), lastSentAt: 0 };
  await FOLLOWS.document(bucket, followId(id)).update((stored) => {
    if (!choice) return stored ? null : undefined;
    return { ...start, ...stored, ...choice, identity: id, grants, seenAt: Date.now(), baseUrl };
  });
}

/** Notes a sign-in, so that a follow goes by the person's present roles. */
export async function renewFollow(bucket: Bucket, { id, grants }: Identity): Promise<void> {
  await FOLLOWS.document(bucket, followId(id)).update((stored) =>
    stored ? { ...stored, grants, seenAt: Date.now() } : undefined,
  );
}

const stopToken = (sign: Signer, id: string): string =>
  id + sign("stop following", id).toString("base64url").slice(0, 32);

/** Stops the follow that a letter's link is for. Returns false if the link is not one of this server's. */
export async function stopByLink(bucket: Bucket, sign: Signer, token: string): Promise<boolean> {
  const id = token.slice(0, 32);
  if (!/^[\da-f]{32}$/.test(id) || !isSameSecret(token, stopToken(sign, id))) return false;
  await FOLLOWS.document(bucket, id).update((stored) => (stored ? null : undefined));
  return true;
}

/** Returns what a follower may see now. A token's holder sees nothing once the token is gone. */
async function grantsOf(follow: Follow, tokens: Tokens, now: number): Promise<Grant[]> {
  const { identity: id, grants, seenAt } = follow;
  if (!isTokenIdentity({ id })) return id.startsWith("person:") && Date.now() - seenAt > GRANTS_TRUSTED ? [] : grants;
  const identity = await tokens.identityWithId(id, now);
  return identity?.grants ?? [];
}

async function waitingAlerts(
  bucket: Bucket,
  follow: Follow,
  grants: Grant[],
): Promise<{ alerts: Alert[]; round: number }> {
  const waiting = { alerts: [] as Alert[], round: follow.round };
  for await (const { alert, next } of alertsAfter(bucket, { round: follow.round, index: 0 })) {
    const own = narrowed(alert, ({ name, raisedAt }) => {
      return raisedAt >= follow.since && matchesAny(follow.projects, name) && hasRoleIn({ grants }, "viewer", name);
    });
    if (own) waiting.alerts.push(own);
    waiting.round = next.round;
  }
  return waiting;
}

function sendAlerts(mailer: Mailer, sign: Signer, follow: Follow, alerts: Alert[]): Promise<void> {
  const { baseUrl, address, round } = follow;
  const id = followId(follow.identity);
  const messages = alerts.map(messageOf);
  const sections = messages
    .slice(0, MAX_ALERTS_IN_LETTER)
    .map(({ title, lines, path }) => ({ heading: title, lines, url: baseUrl + path }));
  const left = messages.length - sections.length;
  if (left > 0) sections.push({ heading: `And ${counted(left, "more alert")}`, lines: [], url: `${baseUrl}/projects` });
  const subject =
    messages.length === 1 ? (messages[0]?.title ?? "") : `${counted(messages.length, "alert")} about your projects`;
  // A letter that is sent again after a crash keeps its id.
  const messageId = `<${sign("alerts", id).toString("hex").slice(0, 24)}.${round}@vulnlake.invalid>`;
  return mailer.send(address, { ...alertsLetter(baseUrl, stopToken(sign, id), subject, sections), messageId });
}

/** Sends each follower whose turn it is one letter with all that waits for them. Returns the number of letters. */
export async function mailAlerts({ store: { bucket }, outbound, progress }: JobContext, time: string): Promise<number> {
  const now = Date.parse(time);
  const newest = await ALERTS.newest(bucket);
  const isDue = ({ round, frequency, lastSentAt }: Follow): boolean =>
    round < newest && (frequency === "at_once" || now - lastSentAt >= DAY);
  const due = (await FOLLOWS.readAll(bucket)).filter(isDue);
  if (due.length === 0) return 0;
  const sign = await openSecret(outbound.secretFile, bucket);
  const tokens = new Tokens(bucket);
  let sent = 0;
  await withMailer(outbound, async (mailer) => {
    for (const follow of due) {
      const { alerts, round } = await waitingAlerts(bucket, follow, await grantsOf(follow, tokens, now));
      try {
        if (alerts.length > 0) await sendAlerts(mailer, sign, follow, alerts);
      } catch (error) {
        // One refused address holds up no other, and is tried again in the next run.
        if (error instanceof MailFailure && error.onlyThisOne) continue;
        throw error;
      }
      const lastSentAt = alerts.length > 0 ? now : follow.lastSentAt;
      await FOLLOWS.document(bucket, followId(follow.identity)).update((stored) =>
        stored ? { ...stored, round, lastSentAt } : undefined,
      );
      progress((sent += Number(alerts.length > 0)));
    }
  });
  return sent;
}
