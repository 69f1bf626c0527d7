// Makes requests to addresses that a caller chose, and keeps them to the allowed hosts.
import ipaddr from "ipaddr.js";
import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import type { Dispatcher } from "undici";
import { BadInput, messageOf, Refusal } from "../../domain/common/errors.js";
import { shorten } from "../../domain/common/text.js";
import { SECOND } from "../../domain/common/time.js";
import { Unreachable } from "../errors.js";
import { followRedirects, type HttpReply } from "./redirects.js";
import { requestedWait } from "./replies.js";

/** Says which addresses may be asked. */
export interface Reachable {
  /** The allowed host names. One with a leading dot allows every subdomain. */
  hosts: readonly string[];
  /** Allows private addresses, and also plain HTTP. */
  allowPrivate: boolean;
}

export interface GuardedRequest {
  method?: "POST";
  headers?: Record<string, string>;
  body?: string;
  maxBytes: number;
  timeout: number;
}

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** Whether an IP address is an ordinary one on the internet, and not in a private, local, reserved or tunnel range. */
export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.parse(address);
  // Most IPv6 addresses outside the global range are unassigned, and some of them embed an IPv4 address.
  const isAssigned = parsed.kind() === "ipv4" || parsed.match(GLOBAL_IPV6);
  return isAssigned && parsed.range() === "unicast";
}

const forbidden = (why: string): BadInput => new BadInput("unsupported", `This address may not be asked: ${why}.`);

/** Parses a URL, and throws `BadInput` when it may not be asked. */
export function checkUrl(written: string, { hosts, allowPrivate }: Reachable): URL {
  if (!URL.canParse(written)) throw new BadInput("malformed", "That is not a URL.");
  const url = new URL(written);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (url.protocol !== "https:" && !(allowPrivate && url.protocol === "http:")) throw forbidden("it is not HTTPS");
  if (url.username || url.password) throw forbidden("it holds a user name or password");
  if (!allowPrivate && isIP(host) && !isPublicAddress(host)) throw forbidden("it is private");
  if (!hosts.some((allowed) => (allowed.startsWith(".") ? url.hostname.endsWith(allowed) : url.hostname === allowed)))
    throw forbidden(`${shorten(url.hostname, 80)} is not among --fetch-hosts`);
  return url;
}

/**
 * Resolves a host name, and fails when it has a private address. The check is part of connecting, so a name cannot
 * resolve one way for the check and another way afterwards.
 */
export const publicLookup: LookupFunction = (hostname, options, done) =>
  lookup(hostname, { ...options, all: true }, (error, addresses) => {
    if (error) done(error, []);
    else if (!addresses.every(({ address }) => isPublicAddress(address)))
      done(forbidden("it resolves to a private address"), []);
    else if (options.all) done(null, addresses);
    else done(null, addresses[0]?.address ?? "", addresses[0]?.family);
  });

/** The connection pools, by `allowPrivate`. */
const agents = new Map<boolean, Dispatcher>();

/** Requests an address that a caller chose, and gives `take` the body of a success. A POST follows no redirect. */
export async function guardedFetch<T>(
  written: string,
  reachable: Reachable,
  { method, headers, body, maxBytes, timeout }: GuardedRequest,
  take: (body: AsyncIterable<Buffer>) => Promise<T>,
): Promise<T> {
  const { Agent, request } = await import("undici");
  const { allowPrivate } = reachable;
  const dispatcher = agents.get(allowPrivate) ?? new Agent(allowPrivate ? {} : { connect: { lookup: publicLookup } });
  agents.set(allowPrivate, dispatcher);

  const signal = AbortSignal.timeout(timeout);
  let url = checkUrl(written, reachable);
  const fail = (error: unknown): never => {
    if (error instanceof Refusal) throw error;
    const cause = signal.aborted ? `no answer within ${timeout / SECOND} seconds` : messageOf(error);
    throw new Unreachable(`${url.host}: ${cause}`);
  };
  const send = (next: URL): Promise<HttpReply> => {
    url = checkUrl(next.href, reachable);
    const sent = { "user-agent": "vulnlake", ...headers };
    return request(url, { method, headers: sent, body, dispatcher, signal }).catch(fail);
  };

  const reply = await followRedirects(url, { send, mayRedirect: method === undefined, name: url.host });
  try {
    if (reply.statusCode >= 300) throw new ErrorStatus(url.host, reply.statusCode, requestedWait(reply));
    checkSize(Number(reply.headers["content-length"]), maxBytes);
    return await take(limitedBody(reply, maxBytes, fail));
  } finally {
    await reply.body.dump().catch(() => undefined);
  }
}

/** A server answered with a status other than success. `wait` is the milliseconds of its `Retry-After`, if it has one. */
export class ErrorStatus extends Unreachable {
  constructor(
    host: string,
    readonly status: number,
    readonly wait: number | null,
  ) {
    super(`${host} answered HTTP ${status}`);
  }
}

function checkSize(bytes: number, maxBytes: number): void {
  if (bytes > maxBytes) throw new BadInput("too_large", `The download is larger than ${maxBytes >> 20} MiB.`);
}

/** Yields a reply's body until it passes `maxBytes`. `fail` turns a broken transfer into the caller's error. */
async function* limitedBody(
  reply: HttpReply,
  maxBytes: number,
  fail: (error: unknown) => never,
): AsyncIterable<Buffer> {
  let bytes = 0;
  try {
    for await (const chunk of reply.body as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      checkSize(bytes, maxBytes);
      yield chunk;
    }
  } catch (error) {
    fail(error);
  }
}
