import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/setup.ts",
    testTimeout: 180_000,
    hookTimeout: 900_000,
    maxWorkers: 2,
    // Far from UTC, so that a timestamp read as local time fails a test.
    env: { TZ: "Pacific/Auckland" },
  },
});
