import { defineConfig } from "vitest/config";

/** The quick tier starts no Temporal, MinIO, SMTP server or browser, and needs no corpus. */
const QUICK = [
  "test/architecture.test.ts",
  "test/{domain,features,warehouse}/**/*.test.ts",
  "test/buckets/{pack,disk-map,private/*}.test.ts",
  "test/sources/formats.test.ts",
];
/** These replay long histories, or run the built command. */
const SLOW_AMONG_QUICK = ["test/warehouse/{incremental,stored-data}.test.ts"];

export default defineConfig(({ mode }) => ({
  test: {
    ...(mode === "quick"
      ? { include: QUICK, exclude: SLOW_AMONG_QUICK, globalSetup: "test/support/scratch-setup.ts" }
      : { include: ["test/**/*.test.ts"], globalSetup: ["test/support/scratch-setup.ts", "test/support/setup.ts"] }),
    testTimeout: 180_000,
    hookTimeout: 900_000,
    maxWorkers: 2,
    // Far from UTC, so that a timestamp read as local time fails a test.
    env: { TZ: "Pacific/Auckland" },
  },
}));
