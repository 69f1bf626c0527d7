import type { Dispatcher } from "undici";
import { Unreachable } from "../errors.js";

export type HttpReply = Dispatcher.ResponseData;

const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

export interface RedirectRules {
  /** Sends one request. It is called for every hop, so that each address can be checked before it is asked. */
  send(url: URL): Promise<HttpReply>;
  /** False for a request with a body, which must not reach an address that its sender did not choose. */
  mayRedirect: boolean;
  /** Names the request in the error about too many redirects. */
  name: string;
}

/** Sends a request and follows its redirects. Returns the last reply, with the address that gave it. */
export async function followRedirects(first: URL, rules: RedirectRules): Promise<HttpReply & { url: string }> {
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const reply = await rules.send(url);
    const [location] = [reply.headers.location].flat();
    const isRedirect = rules.mayRedirect && REDIRECT_STATUSES.includes(reply.statusCode);
    if (!isRedirect || location === undefined) return { ...reply, url: url.href };
    await reply.body.dump().catch(() => undefined);
    if (!URL.canParse(location, url.href)) throw new Unreachable(`${rules.name} redirects to something that is no URL`);
    url = new URL(location, url);
  }
  throw new Unreachable(`${rules.name} redirects more than ${MAX_REDIRECTS} times`);
}
