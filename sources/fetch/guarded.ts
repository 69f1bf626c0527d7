import { lookup } from "node:dns";
import { BlockList, isIP, type LookupFunction } from "node:net";
import type { Dispatcher } from "undici";
import { BadInput, messageOf, Refusal } from "../../domain/errors.js";
import { shorten } from "../../domain/text.js";
import { SECOND } from "../../domain/time.js";
import { Unreachable } from "../errors.js";

// Requests to addresses that a caller chose.

export interface Reachable {
  /** A leading dot takes in every subdomain. */
  hosts: readonly string[];
  /** Also lets plain HTTP through. */
  allowPrivate: boolean;
}

export interface GuardedRequest {
  method?: "POST";
  headers?: Record<string, string>;
  body?: string;
  maxBytes: number;
  timeout: number;
}

const NOT_PUBLIC = new BlockList();
for (const subnet of "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 2001::/32 2002::/16".split(
  " ",
)) {
  const [address = "", bits] = subnet.split("/");
  NOT_PUBLIC.addSubnet(address, Number(bits), isIP(address) === 6 ? "ipv6" : "ipv4");
}
const MAX_REDIRECTS = 5;

/** Of IPv6, only the global unicast range is, which leaves out every way to embed an IPv4 address but the two above. */
export function isPublicAddress(address: string): boolean {
  return isIP(address) === 6
    ? /^[23][\da-f]{3}:/i.test(address) && !NOT_PUBLIC.check(address, "ipv6")
    : !NOT_PUBLIC.check(address, "ipv4");
}

const forbidden = (why: string): BadInput => new BadInput("unsupported", `This address may not be asked: ${why}.`);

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

/** The check is part of connecting, so a name cannot resolve one way for it and another way afterwards. */
const publicLookup: LookupFunction = (hostname, options, done) =>
  lookup(hostname, { ...options, all: true }, (error, addresses) => {
    if (error) done(error, []);
    else if (!addresses.every(({ address }) => isPublicAddress(address)))
      done(forbidden("it resolves to a private address"), []);
    else if (options.all) done(null, addresses);
    else done(null, addresses[0]?.address ?? "", addresses[0]?.family);
  });

const agents = new Map<boolean, Dispatcher>();

/** Gives `take` the body of a success. A POST follows no redirect. */
export async function guardedFetch<T>(
  written: string,
  reachable: Reachable,
  how: GuardedRequest,
  take: (body: AsyncIterable<Buffer>) => Promise<T>,
): Promise<T> {
  const { Agent, request } = await import("undici");
  const dispatcher =
    agents.get(reachable.allowPrivate) ??
    new Agent(reachable.allowPrivate ? {} : { connect: { lookup: publicLookup } });
  agents.set(reachable.allowPrivate, dispatcher);
  const { method, headers, body, maxBytes, timeout } = how;
  const signal = AbortSignal.timeout(timeout);
  const tooLarge = new BadInput("too_large", `The download is larger than ${maxBytes >> 20} MiB.`);
  let url = checkUrl(written, reachable);
  const failed = (error: unknown): never => {
    throw error instanceof Refusal
      ? error
      : new Unreachable(
          `${url.host}: ${signal.aborted ? `no answer within ${timeout / SECOND} seconds` : messageOf(error)}`,
        );
  };
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const reply = await request(url, {
      method,
      headers: { "user-agent": "vulnlake", ...headers },
      body,
      dispatcher,
      signal,
    }).catch(failed);
    try {
      const { location } = reply.headers;
      if (!method && reply.statusCode >= 301 && reply.statusCode <= 308 && typeof location === "string") {
        url = checkUrl(URL.canParse(location, url.href) ? new URL(location, url).href : location, reachable);
        continue;
      }
      if (reply.statusCode >= 300) throw new Unreachable(`${url.host} answered HTTP ${reply.statusCode}`);
      if (Number(reply.headers["content-length"]) > maxBytes) throw tooLarge;
      return await take(
        (async function* () {
          let bytes = 0;
          try {
            for await (const chunk of reply.body as AsyncIterable<Buffer>) {
              if ((bytes += chunk.length) > maxBytes) throw tooLarge;
              yield chunk;
            }
          } catch (error) {
            failed(error);
          }
        })(),
      );
    } finally {
      await reply.body.dump().catch(() => undefined);
    }
  }
  throw new Unreachable(`${url.host} redirects more than ${MAX_REDIRECTS} times`);
}
