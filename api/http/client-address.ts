import type { IncomingMessage } from "node:http";
import { BlockList, isIP, SocketAddress } from "node:net";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 6 ? "ipv6" : "ipv4");

/**
 * Returns a function that finds a request's client address. It reads `X-Forwarded-For` from right to left, and believes
 * an entry only if a trusted proxy added it. An IPv6 client is identified by its /64 network.
 */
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
      const forwardedFor = hop.trim().replace(/^\[(.*)\](:\d+)?$|^([\d.]+):\d+$/, "$1$3");
      if (!isIP(forwardedFor) || !trusted.check(address, familyOf(address))) break;
      address = forwardedFor;
    }
    return address.includes(":") ? ipv6Network(address) : address;
  };
}

/**
 * Returns the /64 network of an IPv6 address, or the IPv4 address that is embedded in it. One customer holds a whole
 * /64, and could otherwise use a new address for every request.
 */
function ipv6Network(address: string): string {
  const canonical = new SocketAddress({ address: address.replace(/%.*/, ""), family: "ipv6" }).address;
  if (canonical.includes(".")) return canonical.slice(canonical.lastIndexOf(":") + 1);
  const [head = [], tail = []] = canonical.split("::").map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  return `${groups.slice(0, 4).join(":")}::/64`;
}
