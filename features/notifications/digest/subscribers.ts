// The states of a digest subscription. Every step is one atomic update, so servers that race leave one result.
import { randomUUID, timingSafeEqual } from "node:crypto";
import type { Signer } from "../../../buckets/private/secret.js";
import type { Store } from "../../../buckets/store.js";
import { badRequest, RequestFailed } from "../../../domain/common/errors.js";
import { DAY, HOUR } from "../../../domain/common/time.js";
import { type Follow, followKey, maskedAddress, readAddress, readFollows } from "../../../domain/digest/follows.js";
import { newsOf } from "../../../domain/digest/readings.js";
import { RateLimiter } from "../../access/rate-limiter.js";
import type { ReadContext } from "../../status/coverage.js";
import { type WorkflowClient, WorkflowsUnavailable } from "../../workflow-client.js";
import { takeReading } from "./readings.js";
import {
  documentOfSubscriber,
  subscriberId,
  type Subscription,
  type SubscriptionShard,
  tokenOf,
  type TokenPurpose,
  withoutExpired,
} from "./subscriptions.js";

const SUBSCRIBES_A_DAY = 10;
const MAILS_A_DAY = 3;

const unknownToken = (): RequestFailed =>
  new RequestFailed("not_found", "This link was never issued, has expired, or was used already", {
    code: "TOKEN_UNKNOWN",
  });

export function subscriptionView({ address, status, follows, lastDigestAt }: Subscription) {
  return { email: maskedAddress(address), status, follows, lastDigestAt };
}

export class Subscribers {
  private readonly requests = new RateLimiter(SUBSCRIBES_A_DAY, DAY);

  constructor(
    private readonly settings: { baseUrl: string; sendsMail: boolean; now(): number },
    private readonly parts: { store: Store; jobs: WorkflowClient; secret: () => Promise<Signer> },
  ) {}

  /** Whatever the address's state, the caller learns nothing of it. */
  async subscribe(client: string, email: unknown, asked: unknown): Promise<void> {
    const sign = await this.signer();
    const [address, follows] = [readAddress(email), readFollows(asked)];
    if (follows.length === 0) throw badRequest("Follow at least one CVE or package");
    this.requests.require(client);
    const [id, now, nonce] = [subscriberId(sign, address), this.settings.now(), randomUUID()];
    const document = documentOfSubscriber(this.parts.store.bucket, id);
    let attempt = null as { before: SubscriptionShard[string] | undefined } | null;
    await document.update((stored) => {
      const shard = withoutExpired(stored, now);
      const { mailedAt = [], subscription = null } = shard[id] ?? {};
      attempt =
        mailedAt.length >= MAILS_A_DAY || mailedAt.some((time) => now - time < HOUR) ? null : { before: shard[id] };
      const pending: Subscription = {
        address,
        status: "pending",
        follows,
        readings: {},
        nonce,
        since: now,
        lastDigestAt: null,
      };
      return attempt
        ? {
            ...shard,
            [id]: {
              mailedAt: [...mailedAt, now],
              subscription: subscription?.status === "subscribed" ? subscription : pending,
            },
          }
        : undefined;
    });
    if (!attempt) return;
    const { before } = attempt;
    try {
      await this.parts.jobs.sendWelcome(id, this.settings.baseUrl);
    } catch (error) {
      await document.update((shard) => {
        const { mailedAt = [], subscription = null } = shard?.[id] ?? {};
        return withoutExpired(
          {
            ...shard,
            [id]: {
              mailedAt: mailedAt.filter((time) => time !== now),
              subscription: subscription?.nonce === nonce ? (before?.subscription ?? null) : subscription,
            },
          },
          now,
        );
      });
      throw error instanceof WorkflowsUnavailable
        ? error
        : new RequestFailed("upstream_failed", "The confirmation email could not be sent, so nothing has changed", {
            code: "MAIL_FAILED",
          });
    }
  }

  async read(token: string, purpose: TokenPurpose = "link"): Promise<Subscription> {
    return (await this.change(token, purpose, () => undefined)).subscription;
  }

  async confirm(token: string, context: ReadContext) {
    const { subscription, linkToken } = await this.change(token, "confirm", (pending) =>
      following({ ...pending, status: "subscribed", since: context.now }, pending.follows, context),
    );
    return { ...subscriptionView(subscription), linkToken };
  }

  async setFollows(token: string, asked: unknown, context: ReadContext): Promise<Subscription> {
    await this.signer();
    const follows = readFollows(asked);
    return (await this.change(token, "link", (current) => following(current, follows, context))).subscription;
  }

  async unsubscribe(token: string): Promise<Subscription> {
    return (
      await this.change(token, "link", (current) =>
        current.status === "subscribed"
          ? { ...current, status: "unsubscribed", since: this.settings.now() }
          : undefined,
      )
    ).subscription;
  }

  async resubscribe(token: string): Promise<Subscription> {
    const { subscription } = await this.change(token, "link", (current) => {
      if (current.status !== "unsubscribed")
        throw new RequestFailed("conflict", "This subscription is not unsubscribed", { code: "NOT_UNSUBSCRIBED" });
      return { ...current, status: "subscribed", since: this.settings.now() };
    });
    return subscription;
  }

  async delete(token: string): Promise<void> {
    await this.change(token, "link", () => null);
  }

  private signer(): Promise<Signer> {
    if (!this.settings.sendsMail)
      throw new RequestFailed("unavailable", "This server sends no email; its operator can set --smtp", {
        code: "MAIL_UNAVAILABLE",
      });
    return this.parts.secret();
  }

  private async change(
    token: string,
    purpose: TokenPurpose,
    next: (current: Subscription) => Subscription | null | undefined,
  ): Promise<{ subscription: Subscription; linkToken: string }> {
    const sign = await this.signer();
    if (!/^[\da-f]{32}[\w-]{32}$/.test(token)) throw unknownToken();
    const id = token.slice(0, 32);
    let result = null as Subscription | null;
    await documentOfSubscriber(this.parts.store.bucket, id).update((stored) => {
      const shard = withoutExpired(stored, this.settings.now());
      const { subscription, mailedAt = [] } = shard[id] ?? {};
      const fits =
        subscription &&
        (subscription.status === "pending") === (purpose === "confirm") &&
        timingSafeEqual(Buffer.from(token), Buffer.from(tokenOf(sign, purpose, id, subscription)));
      if (!fits) throw unknownToken();
      const changed = next(subscription);
      result = changed ?? subscription;
      return changed === undefined ? undefined : { ...shard, [id]: { mailedAt, subscription: changed } };
    });
    if (!result) throw unknownToken();
    return { subscription: result, linkToken: tokenOf(sign, "link", id, result) };
  }
}

/** A new follow is read at once, so that the first digest has something to compare with. */
function following(subscription: Subscription, follows: Follow[], context: ReadContext): Subscription {
  const readings = follows.map(
    (follow) =>
      [
        followKey(follow),
        subscription.readings[followKey(follow)] ?? newsOf(undefined, takeReading(context, follow)).next,
      ] as const,
  );
  return { ...subscription, follows, readings: Object.fromEntries(readings) };
}
