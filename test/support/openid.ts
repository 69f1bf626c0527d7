// A real OpenID Connect provider on loopback. Its sign-in page takes any of its people by name.
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { listenForTest } from "./upstream.js";

export const CLIENT = { client_id: "vulnlake", client_secret: "vulnlake-test-secret" };

/** `groups` maps each person's name to their groups. */
export async function startOpenId(redirectUri, groups) {
  const issuer = await listenForTest((request, response) => void answer(request, response));
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [redirectUri] }],
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    cookies: { keys: ["for the test"] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, name) => ({
      accountId: name,
      claims: () => ({ sub: name, email: `${name}@example.com`, email_verified: true, groups: groups[name] }),
    }),
  });
  const ownAnswer = provider.callback();

  async function answer(request, response) {
    if (!request.url.startsWith("/interaction/")) return ownAnswer(request, response);
    if (request.method === "GET") {
      const form =
        '<link rel="icon" href="data:,"><form method="post"><input name="name" aria-label="Name"><button>Continue</button></form>';
      return response.writeHead(200, { "content-type": "text/html" }).end(form);
    }
    const accountId = new URLSearchParams(await text(request)).get("name");
    const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
    grant.addOIDCScope("openid email profile");
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }
  return issuer;
}
