// The states of a digest subscription. Every step is one atomic update, so servers that race leave one result.
import { randomUUID, timingSafeEqual } from "node:crypto";
import type { Signer } from "../../../buckets/private/secret.js";
import type { Store } from "../../../buckets/store.js";
import { badRequest, RequestFailed } from "../../../domain/common/errors.js";
import { DAY, HOUR, MINUTE } from "../../../domain/common/time.js";
import { type Follow, followKey, maskedAddress, readAddress, readFollows } from "../../../domain/digest/follows.js";
import { compareReadings } from "../../../domain/digest/readings.js";
import { RateLimiter } from "../../access/rate-limiter.js";
import type { ReadContext } from "../../status/coverage.js";
import { type WorkflowClient, WorkflowsUnavailable } from "../../workflow-client.js";
import { takeReading } from "./readings.js";
import {
  subscriberDocument,
  subscriberId,
  type Subscription,
  signToken,
  type TokenPurpose,
  withoutExpired,
} from "./subscriptions.js";

/** How often one client may ask to subscribe. */
const SUBSCRIBES_A_DAY = 10;
/** How many welcome emails one address may be sent. They are also at least an hour apart. */
const MAILS_A_DAY = 3;
/** For this long after a confirmation, the same form sent again is taken for a double click or a reload. */
const REPEAT_WITHIN = 2 * MINUTE;

const TOKEN = /^[\da-f]{32}[\w-]{32}$/;

const mayBeMailed = (mailedAt: readonly number[], now: number): boolean =>
  mailedAt.length < MAILS_A_DAY && mailedAt.every((time) => now - time >= HOUR);

/** Returns a subscription's next state: null deletes it, and undefined leaves it as it is. */
type Transition = (current: Subscription) => Subscription | null | undefined;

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

  /**
   * Stores a pending subscription and emails the address. An address that is subscribed already keeps its
   * subscription. The answer is the same in every state, so that the caller learns nothing about the address.
   */
  async subscribe(client: string, email: unknown, asked: unknown): Promise<void> {
    const sign = await this.signer();
    const address = readAddress(email);
    const follows = readFollows(asked);
    if (follows.length === 0) throw badRequest("Follow at least one CVE or package");
    this.requests.require(client);
    const id = subscriberId(sign, address);
    const pending: Subscription = {
      address,
      status: "pending",
      follows,
      readings: {},
      nonce: randomUUID(),
      since: this.settings.now(),
      lastDigestAt: null,
    };
    const recorded = await this.recordRequest(id, pending);
    if (!recorded) return;
    try {
      await this.parts.jobs.sendWelcome(id, this.settings.baseUrl);
    } catch (error) {
      await this.undoRequest(id, pending, recorded.previous);
      if (error instanceof WorkflowsUnavailable) throw error;
      throw new RequestFailed("upstream_failed", "The confirmation email could not be sent, so nothing has changed", {
        code: "MAIL_FAILED",
      });
    }
  }

  /** Stores a request to subscribe, and counts its email. Returns null if the address may not be emailed again yet. */
  private async recordRequest(id: string, pending: Subscription): Promise<{ previous: Subscription | null } | null> {
    const now = pending.since;
    let recorded = null as { previous: Subscription | null } | null;
    await subscriberDocument(this.parts.store.bucket, id).update((stored) => {
      const shard = withoutExpired(stored, now);
      const { mailedAt = [], subscription: previous = null } = shard[id] ?? {};
      recorded = mayBeMailed(mailedAt, now) ? { previous } : null;
      if (!recorded) {
        // The link that was already sent then confirms the corrected request, and shows it first.
        const corrected = previous?.status === "pending" && { ...previous, follows: pending.follows };
        return corrected ? { ...shard, [id]: { mailedAt, subscription: corrected } } : undefined;
      }
      const subscription = previous?.status === "subscribed" ? previous : pending;
      return { ...shard, [id]: { mailedAt: [...mailedAt, now], subscription } };
    });
    return recorded;
  }

  /** Undoes `recordRequest` after its email failed. A subscription that another request has stored since is kept. */
  private async undoRequest(id: string, pending: Subscription, previous: Subscription | null): Promise<void> {
    const now = pending.since;
    await subscriberDocument(this.parts.store.bucket, id).update((shard) => {
      const { mailedAt = [], subscription = null } = shard?.[id] ?? {};
      const restored = {
        mailedAt: mailedAt.filter((time) => time !== now),
        subscription: subscription?.nonce === pending.nonce ? previous : subscription,
      };
      return withoutExpired({ ...shard, [id]: restored }, now);
    });
  }

  /** Mails a subscriber the link to their page, within the same limits. The caller learns nothing about the address. */
  async mailLink(client: string, email: unknown): Promise<void> {
    const id = subscriberId(await this.signer(), readAddress(email));
    this.requests.require(client);
    const now = this.settings.now();
    let isDue = false as boolean;
    await subscriberDocument(this.parts.store.bucket, id).update((stored) => {
      const shard = withoutExpired(stored, now);
      const { mailedAt = [], subscription = null } = shard[id] ?? {};
      isDue = subscription !== null && mayBeMailed(mailedAt, now);
      return isDue ? { ...shard, [id]: { mailedAt: [...mailedAt, now], subscription } } : undefined;
    });
    if (isDue) await this.parts.jobs.sendWelcome(id, this.settings.baseUrl);
  }

  /** Returns the link token of a subscription that this token confirmed a moment ago, or null. */
  async justConfirmed(token: string): Promise<string | null> {
    const sign = await this.signer();
    const id = token.slice(0, 32);
    const shard = TOKEN.test(token) ? await subscriberDocument(this.parts.store.bucket, id).read() : null;
    const subscription = shard?.[id]?.subscription;
    if (subscription?.status !== "subscribed" || this.settings.now() - subscription.since > REPEAT_WITHIN) return null;
    const isOwn = timingSafeEqual(Buffer.from(token), Buffer.from(signToken(sign, "confirm", id, subscription)));
    return isOwn ? signToken(sign, "link", id, subscription) : null;
  }

  async read(token: string, purpose: TokenPurpose = "link"): Promise<Subscription> {
    const { subscription } = await this.change(token, purpose, () => undefined);
    return subscription;
  }

  async confirm(token: string, context: ReadContext) {
    const { subscription, linkToken } = await this.change(token, "confirm", (pending) =>
      withFollows({ ...pending, status: "subscribed", since: context.now }, pending.follows, context),
    );
    return { ...subscriptionView(subscription), linkToken };
  }

  async setFollows(token: string, asked: unknown, context: ReadContext): Promise<Subscription> {
    await this.signer();
    const follows = readFollows(asked);
    const { subscription } = await this.change(token, "link", (current) => withFollows(current, follows, context));
    return subscription;
  }

  async unsubscribe(token: string): Promise<Subscription> {
    const { subscription } = await this.change(token, "link", (current) =>
      current.status === "subscribed" ? { ...current, status: "unsubscribed", since: this.settings.now() } : undefined,
    );
    return subscription;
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

  /** Returns the signer of tokens. Throws if this server sends no email, since it then has no subscriptions. */
  private signer(): Promise<Signer> {
    if (!this.settings.sendsMail)
      throw new RequestFailed("unavailable", "This server sends no email; its operator can set --smtp", {
        code: "MAIL_UNAVAILABLE",
      });
    return this.parts.secret();
  }

  /** Applies a transition to the subscription that a token belongs to. Throws if the token is not valid. */
  private async change(
    token: string,
    purpose: TokenPurpose,
    transition: Transition,
  ): Promise<{ subscription: Subscription; linkToken: string }> {
    const sign = await this.signer();
    if (!TOKEN.test(token)) throw unknownToken();
    const id = token.slice(0, 32);
    let result = null as Subscription | null;
    await subscriberDocument(this.parts.store.bucket, id).update((stored) => {
      const shard = withoutExpired(stored, this.settings.now());
      const { subscription, mailedAt = [] } = shard[id] ?? {};
      // A pending subscription accepts only its confirmation token, and any other only its link token.
      const isValid =
        subscription &&
        (subscription.status === "pending") === (purpose === "confirm") &&
        timingSafeEqual(Buffer.from(token), Buffer.from(signToken(sign, purpose, id, subscription)));
      if (!isValid) throw unknownToken();
      const changed = transition(subscription);
      result = changed ?? subscription;
      return changed === undefined ? undefined : { ...shard, [id]: { mailedAt, subscription: changed } };
    });
    if (!result) throw unknownToken();
    return { subscription: result, linkToken: signToken(sign, "link", id, result) };
  }
}

/**
 * Replaces what a subscription follows. A new follow is read at once, so that the first digest has something to compare
 * with.
 */
function withFollows(subscription: Subscription, follows: Follow[], context: ReadContext): Subscription {
  const readings = follows.map((follow) => {
    const key = followKey(follow);
    const reading = subscription.readings[key] ?? compareReadings(undefined, takeReading(context, follow)).next;
    return [key, reading] as const;
  });
  return { ...subscription, follows, readings: Object.fromEntries(readings) };
}
