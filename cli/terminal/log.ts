import { destination, type Logger, pino, stdTimeFunctions } from "pino";
import type { Lifetime } from "../process/lifetime.js";
import type { Settings } from "../settings/settings.js";

/** Opens the log, which writes JSON lines to standard error in batches. */
export function openLog(settings: Settings, lifetime: Lifetime, defaultLevel = "info"): Logger {
  const stream = destination({ dest: 2, sync: false, minLength: 4096, periodicFlush: 100 });
  lifetime.defer(() => stream.flushSync());
  const formatters = { level: (level: string) => ({ level }) };
  return pino(
    { level: settings["log-level"] ?? defaultLevel, base: undefined, timestamp: stdTimeFunctions.isoTime, formatters },
    stream,
  );
}
