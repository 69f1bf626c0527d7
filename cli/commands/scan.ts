import { scanCommand } from "../scan/command.js";

// The store's libraries are loaded only for a scan that uses them.
export const run = scanCommand(async (request, settings) => {
  const { scanLocally } = await import("../scan/local.js");
  return scanLocally(request, settings);
});
