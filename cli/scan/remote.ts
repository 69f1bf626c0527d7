import { EnvHttpProxyAgent, request } from "undici";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { doubt, doubtFields } from "../../domain/coverage/doubt.js";
import type { SbomScan } from "../../domain/scan/result.js";
import type { Settings } from "../settings/settings.js";

/** The answer is parsed whole, which takes several times its size. */
const MAX_ANSWER_BYTES = 256 << 20;

/** Completes the answer of a 0.1.0 server, which has no doubts. The one that decides exit codes is in its coverage. */
function withDoubts(scan: Omit<SbomScan, "doubts"> & Partial<SbomScan>): SbomScan {
  if (scan.doubts) return { ...scan, doubts: scan.doubts };
  const components = scan.components.map((component) => {
    const isUnloaded = scan.coverage.ecosystems[component.ecosystem ?? ""]?.state === "not_loaded";
    return isUnloaded ? { ...component, ...doubtFields([doubt("not_loaded", component.reason ?? "")]) } : component;
  });
  const summary = { ...scan.summary, distinctFindings: scan.summary.findings, notPackages: 0 };
  return { ...scan, doubts: [], summary, components, notPackages: [] };
}

/** Has a Vulnlake server scan an SBOM. Refuses any answer that is not a scan. */
export async function scanRemotely(
  server: string,
  { at, plan, subject }: Settings,
  sbom: unknown,
  vex: unknown[],
): Promise<SbomScan> {
  const route = at === null ? "scan" : "time-travel";
  const url = `${server.replace(/\/api\/v1$/, "")}/api/v1/sbom/${route}?plan=${String(plan)}`;
  const body = JSON.stringify({ sbom, vex, subject: subject ?? undefined, date: at ?? undefined });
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
  if (Number(reply.headers["content-length"]) > MAX_ANSWER_BYTES) {
    reply.body.on("error", () => undefined).destroy();
    refuse(`its answer is larger than ${MAX_ANSWER_BYTES >> 20} MiB. Scan the SBOM in parts`);
  }
  const answer = object(await reply.body.json().catch(() => null));
  const data = object(answer.data);
  // A log-in page or another service can answer 200 too.
  if (reply.statusCode === 200 && Array.isArray(data.components) && "summary" in data && "coverage" in data)
    return withDoubts(answer.data as SbomScan);
  return refuse(`HTTP ${reply.statusCode}, ${text(answer.error) ?? "and the answer is not Vulnlake's"}`);
}
