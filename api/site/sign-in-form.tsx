// The form by which a person signs in. A page that needs a credential shows it in its own place.
import type { Services } from "../http/services.js";

export function SignInForm({ next, services, problem }: { next: string; services: Services; problem?: string }) {
  return (
    <>
      <h1>Sign in</h1>
      {problem && (
        <p class="banner" role="alert">
          {problem}
        </p>
      )}
      {services.openId && (
        <p>
          <a class="button" href={`/sign-in/openid?next=${encodeURIComponent(next)}`}>
            Sign in with your organisation's account
          </a>
        </p>
      )}
      <form method="post" action="/sign-in">
        <input type="hidden" name="next" value={next} />
        <label>
          Token
          <input type="password" name="token" autocomplete="current-password" required />
        </label>
        <button class={services.openId ? "plain" : undefined}>Sign in with a token</button>
      </form>
      <p class="muted">
        The operator makes one with <code>vulnlake token add NAME --role viewer</code>. On your own machine, use the
        link that <code>vulnlake up</code> prints.
      </p>
    </>
  );
}
