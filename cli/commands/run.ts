import type { Lifetime } from "../process/lifetime.js";
import type { Settings } from "../settings/settings.js";

/** Runs a command, and returns its exit code. */
export type Run = (settings: Settings, args: string[], lifetime: Lifetime) => Promise<number>;
