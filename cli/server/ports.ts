import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { codeOf, messageOf, Refusal } from "../../domain/common/errors.js";

export const LOOPBACK = "127.0.0.1";

/** Gives the port that the server got. A failure names `setting`. */
export async function listen(server: Server, host: string, port: number, setting: string): Promise<number> {
  try {
    await once(server.listen(port, host), "listening");
    return (server.address() as AddressInfo).port;
  } catch (error) {
    if (codeOf(error) === "EADDRINUSE")
      throw new Refusal(`Port ${port} on ${host} is already in use. Choose another with ${setting}.`);
    throw new Refusal(`Cannot listen on ${host}, port ${port} (${messageOf(error)}). Check --host and ${setting}.`);
  }
}

/** A port for a child process: the one asked for, else the usual one if that is free, else any. */
export async function freePort(asked: number | null = null, setting = "", usual = 0): Promise<number> {
  const probe = createServer();
  try {
    return await listen(probe, LOOPBACK, asked ?? usual, setting);
  } catch (error) {
    if (asked !== null || usual === 0) throw error;
    return await freePort();
  } finally {
    await new Promise((closed) => probe.close(closed));
  }
}

export async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
