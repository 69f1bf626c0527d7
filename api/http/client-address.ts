import type { IncomingMessage } from "node:http";
import { BlockList, isIP, SocketAddress } from "node:net";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 6 ? "ipv6" : "ipv4");

/** Tells who is asking. A forwarded-for header counts only as far back as the trusted proxies reach. */
export function clientAddresses(trustedProxies: readonly string[]): (request: IncomingMessage) => string {
  const trusted = new BlockList();
  for (const proxy of trustedProxies) {
    const [address = "", bits] = proxy.split("/");
    if (bits === undefined) trusted.addAddress(address, familyOf(address));
    else trusted.addSubnet(address, Number(bits), familyOf(address));
  }
  return (request) => {
    let address = request.socket.remoteAddress ?? "unknown";
    const hops = trustedProxies.length === 0 ? [] : String(request.headers["x-forwarded-for"] ?? "").split(",");
    for (const hop of hops.reverse()) {
      // Some proxies add the client's port.
      const named = hop.trim().replace(/^\[(.*)\](:\d+)?$|^([\d.]+):\d+$/, "$1$3");
      if (!isIP(named) || !trusted.check(address, familyOf(address))) break;
      address = named;
    }
    return address.includes(":") ? subscriberOf(address) : address;
  };
}

/** One IPv6 subscriber holds a whole /64, and could otherwise take a fresh address for every request. */
function subscriberOf(address: string): string {
  const canonical = new SocketAddress({ address: address.replace(/%.*/, ""), family: "ipv6" }).address;
  if (canonical.includes(".")) return canonical.slice(canonical.lastIndexOf(":") + 1);
  const [head = [], tail = []] = canonical.split("::").map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  return `${groups.slice(0, 4).join(":")}::/64`;
}
