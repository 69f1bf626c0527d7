// Sends one request to a Vulnlake server.
import { EnvHttpProxyAgent, request } from "undici";
import { type JsonObject, object } from "../../domain/common/json.js";

/** The answer is parsed whole, which takes several times its size. */
const MAX_ANSWER_BYTES = 256 << 20;

export interface Remote {
  server: string;
  token: string | null;
}

export interface Answer {
  status: number;
  answer: JsonObject;
}

/** Redirects are not followed, so the token goes to no other host. */
export async function askServer(
  { server, token }: Remote,
  method: "GET" | "POST" | "DELETE",
  path: string,
  body?: unknown,
): Promise<Answer> {
  const reply = await request(`${server.replace(/\/api\/v1$/, "")}/api/v1${path}`, {
    method,
    body: body === undefined ? undefined : JSON.stringify(body),
    headers: { "content-type": "application/json", ...(token !== null && { authorization: `Bearer ${token}` }) },
    dispatcher: new EnvHttpProxyAgent(),
  });
  if (Number(reply.headers["content-length"]) > MAX_ANSWER_BYTES) {
    reply.body.on("error", () => undefined).destroy();
    throw new Error(`its answer is larger than ${MAX_ANSWER_BYTES >> 20} MiB. Scan it in parts`);
  }
  return { status: reply.statusCode, answer: object(await reply.body.json().catch(() => null)) };
}
