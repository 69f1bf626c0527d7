import { mapConcurrently } from "../../domain/common/lists.js";
import { counted } from "../../domain/common/text.js";
import { iso } from "../../domain/common/time.js";
import { maskedAddress } from "../../domain/digest/follows.js";
import { draftDigests, readFollowed } from "../../features/notifications/digest/digest.js";
import { openStore } from "../../features/schema.js";
import type { Settings } from "../settings/settings.js";
import { clockOf, siteUrl, storeSettings } from "../settings/wiring.js";
import { withRunningSite } from "../temporal/dev-server.js";
import { Session } from "../temporal/session.js";
import { refuseFailure } from "../terminal/ingest-run.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

/** Shows the digests that are due, and sends nothing. */
async function dryRun(settings: Settings): Promise<void> {
  const store = await openStore(storeSettings(settings));
  const { readings, shards } = await readFollowed(store, iso(clockOf(settings)()), () => undefined);
  const draftsByShard = await mapConcurrently(shards, 1, (shard) =>
    draftDigests(store.bucket, shard, readings, siteUrl(settings)),
  );
  const drafts = draftsByShard.flat();
  const due = drafts
    .filter(({ changed }) => changed.length > 0)
    .map(({ subscription, changed, unchecked }) => ({ to: maskedAddress(subscription.address), changed, unchecked }));
  if (settings.format === "json") {
    sayJson({ due, quiet: drafts.length - due.length });
    return;
  }
  for (const { to, changed, unchecked } of due)
    say(
      `To ${to}`,
      ...changed.flatMap(({ heading, lines }) => [`  ${heading}`, ...lines.map((line) => `    ${line}`)]),
      ...unchecked.map((line) => `  Not checked: ${line}`),
      "",
    );
  say(
    `${counted(due.length, "digest")} would go out, and ${drafts.length - due.length} would be quiet. Nothing was sent.`,
  );
}

export const run: Run = async (given, _, lifetime) => {
  const settings = await withRunningSite(given);
  if (settings["dry-run"]) {
    await dryRun(settings);
    return 0;
  }
  const session = await Session.open(settings, lifetime);
  const report = await session.run("digest", "Send the digests now", session.digestRequest).catch(refuseFailure);
  if (settings.format === "json") sayJson(report);
  else
    say(
      `Sent ${counted(report.sent, "digest")} over ${counted(report.follows, "distinct follow")}. ${report.quiet} were quiet, and the mail server refused ${report.refused}.`,
    );
  return 0;
};
