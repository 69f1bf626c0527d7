import { EnvHttpProxyAgent, request } from "undici";
import { messageOf, Refusal } from "../../domain/errors.js";
import { object, text } from "../../domain/json.js";
import type { SbomScan } from "../../warehouse/answers/scan.js";
import type { Settings } from "../settings.js";

export async function scanRemotely(
  server: string,
  { at, plan }: Settings,
  sbom: unknown,
  vex: unknown[],
): Promise<SbomScan> {
  const url = `${server.replace(/\/api\/v1$/, "")}/api/v1/sbom/${at === null ? "scan" : "time-travel"}?plan=${String(plan)}`;
  const body = JSON.stringify({ sbom, vex, date: at ?? undefined });
  const refuse = (why: string): never => {
    throw new Refusal(`${server} did not scan: ${why}`);
  };
  const options = {
    method: "POST",
    body,
    headers: { "content-type": "application/json" },
    dispatcher: new EnvHttpProxyAgent(),
  } as const;
  const reply = await request(url, options).catch((error: unknown) => refuse(messageOf(error)));
  const answer = object(await reply.body.json().catch(() => null));
  const data = object(answer.data);
  // A log-in page or another service can answer 200 too.
  if (reply.statusCode === 200 && Array.isArray(data.components) && "summary" in data && "coverage" in data)
    return answer.data as SbomScan;
  return refuse(`HTTP ${reply.statusCode}, ${text(answer.error) ?? "and the answer is not Vulnlake's"}`);
}
