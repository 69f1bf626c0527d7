import { describeApi, startApi } from "../api-server.js";
import { openLog } from "../log.js";
import type { Run } from "../main.js";
import { say } from "../terminal.js";

export const run: Run = async (settings, _, lifetime) => {
  const api = await startApi(settings, openLog(settings, lifetime), lifetime);
  const { manifest, trouble } = api.follower;
  say(...describeApi(api));
  if (trouble !== null) say(`The store cannot be read, and is being tried again: ${trouble}`);
  else if (manifest.generation === 0)
    say('The store is empty, so data routes answer 503 until "vulnlake ingest" or a worker has filled it.');
  return lifetime.untilSignalled();
};
