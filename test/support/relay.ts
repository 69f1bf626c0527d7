// A TCP relay in front of a loopback server, which a test can cut or slow down.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";

export async function startRelay(url) {
  const [state, sockets] = [{ down: false, delay: 0 }, new Set()];
  const server = createServer(async (client) => {
    client.on("error", () => undefined);
    await sleep(state.delay);
    if (state.down) return client.destroy();
    sockets.add(client);
    const target = connect(Number(new URL(url).port), "127.0.0.1");
    await Promise.allSettled([pipeline(client, target), pipeline(target, client)]);
    sockets.delete(client);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const cut = () => {
    state.down = true;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => (cut(), void server.close()));
  return { url: `http://127.0.0.1:${server.address().port}`, state, cut };
}
