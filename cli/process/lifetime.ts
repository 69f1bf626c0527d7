import { constants } from "node:os";
import { messageOf } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";

/** Room for the longest --drain, and the requests under way after it. */
const LONGEST_SHUTDOWN = 45 * SECOND;

/** What a command has started, stopped in reverse order when it ends or is interrupted. */
export class Lifetime {
  private readonly steps: (() => unknown)[] = [];
  private finishing: Promise<never> | undefined;
  private serving = false;

  get ending(): boolean {
    return this.finishing !== undefined;
  }

  /** Until there is something to stop, a signal keeps its default effect, which also ends a busy thread. */
  defer(step: () => unknown): void {
    if (this.steps.push(step) > 1) return;
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.on(signal, () => void this.end(this.serving ? 0 : 128 + constants.signals[signal]));
    }
  }

  /** For a server, a signal is the ordinary way to stop. */
  untilSignalled(): Promise<never> {
    this.serving = true;
    return new Promise(() => undefined);
  }

  end(code: number): Promise<never> {
    return (this.finishing ??= this.finish(code));
  }

  private async finish(code: number): Promise<never> {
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
    // Output to a pipe is asynchronous.
    await new Promise((flushed) => process.stdout.write("", flushed));
    process.exit(code);
  }
}
