// The sessions of people on the site. A session is a signed cookie, so any replica can take it and none stores it.
import { randomBytes, timingSafeEqual } from "node:crypto";
import type { Signer } from "../../buckets/private/secret.js";
import { type Identity, OPERATOR } from "../../domain/access/roles.js";
import { HOUR } from "../../domain/common/time.js";
import { isTokenIdentity, type Tokens } from "./tokens.js";

/** A change of somebody's groups at the provider takes effect at their next sign-in, so within this time. */
export const SESSION_LASTS = 8 * HOUR;

export function isSameSecret(a: string, b: string): boolean {
  const [left, right] = [Buffer.from(a), Buffer.from(b)];
  return left.length === right.length && timingSafeEqual(left, right);
}

export class Sessions {
  /** The secret in the link that `up` prints. It lives as long as the process. */
  private linkSecret: string | undefined;

  constructor(
    private readonly secret: () => Promise<Signer>,
    private readonly tokens: Tokens,
  ) {}

  /** Signs a value for one purpose, so that a browser can keep it for a while and cannot change it. */
  async seal(purpose: string, value: unknown, lifetime: number): Promise<string> {
    const sign = await this.secret();
    const payload = Buffer.from(JSON.stringify({ value, expiresAt: Date.now() + lifetime })).toString("base64url");
    return `${payload}.${sign(purpose, payload).toString("base64url")}`;
  }

  /** Returns a sealed value, or null if it was changed or has expired. */
  async unseal<T>(purpose: string, sealed: string): Promise<T | null> {
    const sign = await this.secret();
    const [payload = "", signature = ""] = sealed.split(".");
    if (!isSameSecret(signature, sign(purpose, payload).toString("base64url"))) return null;
    const { value, expiresAt } = JSON.parse(Buffer.from(payload, "base64url").toString()) as {
      value: T;
      expiresAt: number;
    };
    return expiresAt > Date.now() ? value : null;
  }

  start(identity: Identity): Promise<string> {
    return this.seal("session", identity, SESSION_LASTS);
  }

  /** Returns whose session a cookie is. One that began with a token ends with that token. */
  async identify(cookie: string, now: number): Promise<Identity | null> {
    const identity = await this.unseal<Identity>("session", cookie);
    return identity && isTokenIdentity(identity) ? this.tokens.identityWithId(identity.id, now) : identity;
  }

  /** Returns the secret of a link that signs its holder in as the operator. */
  issueLink(): string {
    return (this.linkSecret ??= randomBytes(24).toString("base64url"));
  }

  identifyLink(secret: string): Identity | null {
    return this.linkSecret !== undefined && isSameSecret(secret, this.linkSecret) ? OPERATOR : null;
  }
}
