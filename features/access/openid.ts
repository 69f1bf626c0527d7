// Signs people in at an OpenID Connect provider, by the authorization code flow with PKCE.
import type { Configuration } from "openid-client";
import type { Grant, Identity } from "../../domain/access/roles.js";
import { messageOf, RequestFailed } from "../../domain/common/errors.js";
import { type JsonObject, object, text, texts } from "../../domain/common/json.js";
import { printable, shorten } from "../../domain/common/text.js";

export interface OpenIdSettings {
  issuer: string;
  clientId: string;
  clientSecret: string | null;
  scopes: string;
  /** The claim that lists a person's groups. Dots lead into nested claims. */
  groupsClaim: string;
  roles: (Grant & { group: string })[];
}

/** What the browser keeps while it is at the provider. */
export interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
}

function failed(error: unknown): never {
  const reason = text(object(error).error) ?? messageOf(error);
  throw new RequestFailed("upstream_failed", `Signing in at the provider failed: ${shorten(reason, 200)}`, {
    code: "SIGN_IN_FAILED",
  });
}

export class OpenIdProvider {
  private configuration: Configuration | undefined;

  constructor(
    private readonly settings: OpenIdSettings,
    private readonly redirectUri: string,
  ) {}

  private async discover(): Promise<Configuration> {
    const client = await import("openid-client");
    const { issuer, clientId, clientSecret } = this.settings;
    const authentication = clientSecret === null ? client.None() : client.ClientSecretBasic(clientSecret);
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- It is marked so only to stand out. The setting allows HTTP on loopback alone.
    const execute = issuer.startsWith("http:") ? [client.allowInsecureRequests] : [];
    this.configuration ??= await client
      .discovery(new URL(issuer), clientId, undefined, authentication, { execute })
      .catch(failed);
    return this.configuration;
  }

  /** Returns the provider's page to send the browser to, and what its return must match. */
  async begin(): Promise<{ url: string; attempt: Attempt }> {
    const client = await import("openid-client");
    const attempt = {
      state: client.randomState(),
      nonce: client.randomNonce(),
      verifier: client.randomPKCECodeVerifier(),
    };
    const url = client.buildAuthorizationUrl(await this.discover(), {
      redirect_uri: this.redirectUri,
      scope: this.settings.scopes,
      state: attempt.state,
      nonce: attempt.nonce,
      code_challenge: await client.calculatePKCECodeChallenge(attempt.verifier),
      code_challenge_method: "S256",
    });
    return { url: url.href, attempt };
  }

  /** Returns who has come back with a query, or throws if they have no role here. */
  async finish(query: string, { state, nonce, verifier }: Attempt): Promise<Identity> {
    const client = await import("openid-client");
    const configuration = await this.discover();
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
    const tokens = await client
      .authorizationCodeGrant(configuration, new URL(`${this.redirectUri}?${query}`), checks)
      .catch(failed);
    const stated = { sub: "", ...tokens.claims() };
    // Some providers give the groups and the address only on request.
    const needsMore = this.groupsIn(stated) === undefined || !("email" in stated);
    const canAsk = configuration.serverMetadata().userinfo_endpoint !== undefined;
    const more =
      needsMore && canAsk
        ? await client.fetchUserInfo(configuration, tokens.access_token, stated.sub).catch(failed)
        : {};
    return this.identityOf({ ...more, ...stated });
  }

  private groupsIn(claims: JsonObject): unknown {
    const { groupsClaim } = this.settings;
    return (
      claims[groupsClaim] ?? groupsClaim.split(".").reduce<unknown>((within, step) => object(within)[step], claims)
    );
  }

  private identityOf(claims: JsonObject): Identity {
    const groups = texts([this.groupsIn(claims)].flat());
    const grants = this.settings.roles
      .filter(({ group }) => group === "*" || groups.includes(group))
      .map(({ role, projects }) => ({ role, projects }));
    if (grants.length === 0) {
      const hint = "The operator gives roles to groups with --oidc-roles.";
      throw new RequestFailed("forbidden", "None of your groups has a role here", { code: "NO_ROLE", hint });
    }
    const email = claims.email_verified === false ? null : text(claims.email);
    const subject = text(claims.sub) ?? "";
    const name = shorten(printable(email ?? text(claims.preferred_username) ?? subject), 200);
    return { id: `person:${subject}`, name, grants, email: email ?? undefined };
  }
}
