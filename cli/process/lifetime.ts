import { constants } from "node:os";
import { messageOf } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";

/** This leaves time for the longest --drain, and for the requests that are still under way after it. */
const LONGEST_SHUTDOWN = 45 * SECOND;

/** Keeps track of what a command has started, and stops it in reverse order when the command ends or is interrupted. */
export class Lifetime {
  private readonly steps: (() => unknown)[] = [];
  private finishing: Promise<never> | undefined;
  private serving = false;

  get ending(): boolean {
    return this.finishing !== undefined;
  }

  /**
   * Adds a step to run at the end. The first one also installs the signal handlers. Until then a signal keeps its
   * default effect, which ends the process even while its thread is busy.
   */
  defer(step: () => unknown): void {
    if (this.steps.push(step) > 1) return;
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.on(signal, () => void this.end(this.serving ? 0 : 128 + constants.signals[signal]));
    }
  }

  /** Waits for ever. A signal then gives the exit code 0, because that is the ordinary way to stop a server. */
  untilSignalled(): Promise<never> {
    this.serving = true;
    return new Promise(() => undefined);
  }

  /** Runs the deferred steps and exits. If it is called again, the first exit code stays. */
  end(code: number): Promise<never> {
    return (this.finishing ??= this.finish(code));
  }

  private async finish(code: number): Promise<never> {
    // Yield once, so that `ending` is already true when the first step runs.
    await Promise.resolve();
    const deadline = setTimeout(() => process.exit(code), LONGEST_SHUTDOWN);
    for (let step = this.steps.pop(); step; step = this.steps.pop()) {
      try {
        await step();
      } catch (error) {
        console.error(`vulnlake: while stopping: ${messageOf(error)}`);
      }
    }
    clearTimeout(deadline);
    // Output to a pipe is asynchronous, so wait until it is written.
    await new Promise((flushed) => process.stdout.write("", flushed));
    process.exit(code);
  }
}
