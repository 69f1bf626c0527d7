// A closed-loop load on raw sockets. It parses only what it must, so that the server is what is measured.
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { Client } from "undici";

const CONNECTIONS = 32;

/** Repeatable random picks. */
export function picker(items, seed = 1) {
  let state = seed;
  return () => items[(state = (state * 48271) % 2147483647) % items.length];
}

export async function load(url, nextPath, seconds, headers = "") {
  const { hostname, port } = new URL(url);
  const started = performance.now();
  const totals = { requests: 0, bytes: 0 };
  const lane = () =>
    new Promise((resolve, reject) => {
      const socket = connect({ host: hostname, port: Number(port), noDelay: true });
      const ask = () => socket.write(`GET ${nextPath()} HTTP/1.1\r\nHost: ${hostname}\r\n${headers}\r\n`);
      let awaited = 0;
      socket.on("connect", ask).on("error", reject);
      socket.on("data", (chunk) => {
        if (awaited === 0) {
          const head = chunk.toString("latin1", 0, chunk.indexOf("\r\n\r\n") + 4);
          if (!head.startsWith("HTTP/1.1 200")) return reject(new Error(`The server answered ${head.slice(0, 30)}`));
          const length = Number(/content-length: (\d+)/i.exec(head)[1]);
          totals.bytes += length;
          awaited = head.length + length;
        }
        if ((awaited -= chunk.length) > 0) return;
        totals.requests++;
        if (performance.now() - started < seconds * 1000) ask();
        else socket.end(resolve);
      });
    });
  await Promise.all(Array.from({ length: CONNECTIONS }, lane));
  return {
    perSecond: totals.requests / ((performance.now() - started) / 1000),
    meanBytes: totals.bytes / totals.requests,
  };
}

/** The seconds that each request takes, one at a time on one connection. */
export async function latencies(url, paths) {
  const client = new Client(url);
  const seconds = [];
  for (const path of paths) {
    const started = performance.now();
    const { statusCode, body } = await client.request({ method: "GET", path });
    await body.arrayBuffer();
    if (statusCode !== 200) throw new Error(`${path} answered ${statusCode}`);
    seconds.push((performance.now() - started) / 1000);
  }
  await client.close();
  return seconds;
}

/** So that the server is measured, and not the disk. */
export function warmPageCache(data) {
  for (const name of readdirSync(data, { recursive: true }))
    if (/(bucket|prepared)\/.*\.pack$/.test(name)) readFileSync(join(data, name));
}
