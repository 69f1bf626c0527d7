import { Refusal } from "../../domain/common/errors.js";
import { runningServer } from "../temporal/dev-server.js";
import { ensureSchedules } from "../temporal/schedules.js";
import { Session } from "../temporal/session.js";
import { say } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, _, lifetime) => {
  const address = settings.temporal ?? (await runningServer(settings))?.address;
  if (address === undefined)
    throw new Refusal('A worker needs a Temporal server: give --temporal HOST:PORT, or use "vulnlake up".');
  const session = await Session.open(settings, lifetime, address);
  // Beside `up`, the Schedules are that command's.
  if (settings.temporal !== null && !settings["no-schedules"])
    await ensureSchedules(
      session.client,
      session.request,
      (settings.smtp ?? settings.outbox) === null ? null : session.digestRequest,
      { runNow: true },
    );
  await session.work("info");
  say(`Working for ${session.store.bucket.location} on the task queue ${session.name} at ${address}`);
  return lifetime.untilSignalled();
};
