import { Refusal } from "../../domain/common/errors.js";
import { findRunningServer } from "../temporal/dev-server.js";
import { ensureSchedules } from "../temporal/schedules.js";
import { Session } from "../temporal/session.js";
import { say } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, _, lifetime) => {
  const address = settings.temporal ?? (await findRunningServer(settings))?.address;
  if (address === undefined)
    throw new Refusal('A worker needs a Temporal server: give --temporal HOST:PORT, or use "vulnlake up".');
  const session = await Session.open(settings, lifetime, address);
  // Without --temporal the server belongs to `vulnlake up`, which manages the Schedules itself.
  if (settings.temporal !== null && !settings["no-schedules"]) {
    const canSendMail = (settings.smtp ?? settings.outbox) !== null;
    await ensureSchedules(session.client, session.request, canSendMail ? session.digestRequest : null, {
      runNow: true,
    });
  }
  await session.work("info");
  say(`Working for ${session.store.bucket.location} on the task queue ${session.name} at ${address}`);
  return lifetime.untilSignalled();
};
