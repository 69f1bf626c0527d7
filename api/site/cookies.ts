import type { IncomingHttpHeaders } from "node:http";
import { SECOND } from "../../domain/common/time.js";
import type { Reply } from "../http/reply.js";
import type { Services } from "../http/services.js";

export function withCookie(
  reply: Reply,
  { settings }: Services,
  { name, value, lasts, path = "/" }: { name: string; value: string; lasts: number; path?: string },
): Reply {
  const secure = settings.baseUrl.startsWith("https:") ? "; Secure" : "";
  const attributes = `Path=${path}; Max-Age=${lasts / SECOND}; HttpOnly; SameSite=Lax${secure}`;
  return { ...reply, headers: { ...reply.headers, "Set-Cookie": `${name}=${value}; ${attributes}` } };
}

export function readCookie({ cookie = "" }: IncomingHttpHeaders, name: string): string | undefined {
  return new RegExp(`(?:^|; )${name}=([^;]*)`).exec(cookie)?.[1];
}
