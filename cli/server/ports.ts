import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { codeOf, messageOf, Refusal } from "../../domain/common/errors.js";

export const LOOPBACK = "127.0.0.1";

/** Starts listening, and returns the port that the server got. The message of a failure names `setting`. */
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

/** Finds a port for a child process. If none is asked for, takes the usual one if that is free, and else any. */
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
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
