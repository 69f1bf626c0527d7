import type { TLSConfig } from "@temporalio/client";
import { readFileSync } from "node:fs";
import { Refusal } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import type { Settings } from "../settings/settings.js";

function readPem(url: string | null): Buffer | undefined {
  return url === null ? undefined : Buffer.from(decodeText(readFileSync(new URL(url))));
}

/**
 * Reads the TLS options and the API key, for the client's connection and the worker's.
 * A certificate or an API key implies TLS. The built-in server uses neither.
 */
export function readSecurityOptions(settings: Settings): { tls?: TLSConfig; apiKey?: string } {
  const ca = readPem(settings["temporal-ca"]);
  const crt = readPem(settings["temporal-cert"]);
  const key = readPem(settings["temporal-key"]);
  const apiKey = settings["temporal-api-key"] ?? undefined;
  if (settings.temporal === null || !(settings["temporal-tls"] || (ca ?? crt ?? key ?? apiKey))) return {};
  if (!crt !== !key) throw new Refusal("--temporal-cert and --temporal-key must be given together.");
  for (const [name, content] of Object.entries({ ca, cert: crt, key }))
    if (content?.includes("-----BEGIN ") === false) throw new Refusal(`The file of --temporal-${name} is not PEM.`);
  return {
    apiKey,
    tls: {
      serverRootCACertificate: ca,
      serverNameOverride: settings["temporal-server-name"] ?? undefined,
      clientCertPair: crt && key && { crt, key },
    },
  };
}
