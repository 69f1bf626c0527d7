import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { findProgram, TOOL_CACHE } from "../process/tools.js";
import { note } from "../terminal/terminal.js";

const DOWNLOADS = join(TOOL_CACHE, "temporal-download");

export async function findDownloaded(): Promise<string | undefined> {
  const names = await readdir(DOWNLOADS).catch(() => []);
  return names.filter((name) => !name.endsWith(".downloading")).map((name) => join(DOWNLOADS, name))[0];
}

/** Downloads the program with the SDK. The SDK does that only to start a server, so one is started and stopped. */
async function download(): Promise<string | undefined> {
  note("Downloading the Temporal CLI…");
  await mkdir(DOWNLOADS, { recursive: true });
  const { TestWorkflowEnvironment } = await import("@temporalio/testing");
  const executable = { type: "cached-download", downloadDir: DOWNLOADS } as const;
  const environment = await TestWorkflowEnvironment.createLocal({ server: { ip: "127.0.0.1", executable } });
  await environment.teardown();
  return findDownloaded();
}

/** Returns the path of Temporal's command-line program, and installs it first if need be. */
export async function findOrInstallTemporal(): Promise<string> {
  const refuse = (why: string): never => {
    throw new Refusal(
      `The Temporal CLI is not on PATH and could not be installed (${why}). Install it from https://docs.temporal.io/cli ` +
        'or with "conda install -c conda-forge temporalio-cli", or name a running server with --temporal HOST:PORT.',
    );
  };
  const found = (await findProgram("temporal", "temporalio-cli")) ?? (await findDownloaded());
  if (found !== undefined) return found;
  const downloaded = await download().catch((error: unknown) => refuse(messageOf(error)));
  return downloaded ?? refuse("the download left no file");
}
