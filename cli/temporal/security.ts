import type { TLSConfig } from "@temporalio/client";
import { readFileSync } from "node:fs";
import { Refusal } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import type { Settings } from "../settings/settings.js";

/** For both of the SDK's connections. A certificate or an API key implies TLS; the built-in server has neither. */
export function securityOf(settings: Settings): { tls?: TLSConfig; apiKey?: string } {
  const [ca, crt, key] = (["temporal-ca", "temporal-cert", "temporal-key"] as const).map((name) =>
    settings[name] === null ? undefined : Buffer.from(decodeText(readFileSync(new URL(settings[name])))),
  );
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
