import { join } from "node:path";
import { createTransport } from "nodemailer";
import { mapConcurrently } from "../../domain/common/lists.js";
import { MAIL_CONNECTIONS } from "../../features/notifications/digest/mailer.js";
import { Generation } from "../../warehouse/generations/generation.js";
import { linkStore, storeIn } from "../support/lake.js";
import { startSmtp } from "../support/mail.js";
import { scratchFolder, startTemporal, startWorker, vulnlakeJson } from "../support/processes.js";
import { seedSubscribers } from "../support/subscribers.js";
import { picker } from "./load.js";
import { report, timed } from "./report.js";

const DISTINCT_FOLLOWS = 5000;

/** Every follow of every subscriber has changed. The yardstick sends one finished digest as many times, over as many connections. */
export async function benchDigest({ data }) {
  const cves = await (
    await Generation.latest(await storeIn(data))
  ).use(async (generation) =>
    generation.query(`SELECT id FROM cves WHERE state = 'PUBLISHED' ORDER BY hash(id) LIMIT ${DISTINCT_FOLLOWS}`),
  );
  const pick = picker(cves.map(({ id }) => id));
  const [temporal, counting, parsing] = [await startTemporal(), await startSmtp({ parse: false }), await startSmtp()];
  const digest = async (count, smtp) => {
    const copy = scratchFolder();
    linkStore(data, copy);
    await seedSubscribers((await storeIn(copy)).bucket, join(copy, "secret"), count, () =>
      [...new Set(Array.from({ length: 30 }, pick))].slice(0, 25),
    );
    const args = ["--data", copy, "--temporal", temporal.address, "--smtp", smtp.url];
    const worker = await startWorker(args);
    const { seconds, result } = await timed(() => vulnlakeJson(["digest", ...args])).finally(() => worker.stop());
    if (result.sent !== count) throw new Error(`Only ${result.sent} of ${count} digests went out.`);
    return seconds;
  };
  try {
    await digest(1, parsing);
    const [few, many] = [await digest(1000, counting), await digest(10_000, counting)];
    const [{ subject, text, html }] = parsing.inbox;
    const transport = createTransport({
      url: counting.url,
      pool: true,
      maxConnections: MAIL_CONNECTIONS,
      maxMessages: Infinity,
    });
    const { seconds: bare } = await timed(() =>
      mapConcurrently([...Array(10_000).keys()], MAIL_CONNECTIONS, (index) =>
        transport.sendMail({ from: "lake@example.com", to: `reader${index}@example.com`, subject, text, html }),
      ),
    );
    transport.close();
    report(
      "10,000 digests of 25 follows",
      `${many.toFixed(1)} s, ${(many / bare).toFixed(1)} times only sending (${bare.toFixed(1)} s)`,
      "at most 3 times",
      many <= 3 * bare,
    );
    report("The same against 1,000", `${(many / few).toFixed(1)} times the time`, "at most 12 times", many <= 12 * few);
  } finally {
    await Promise.all([temporal.stop(), counting.stop(), parsing.stop()]);
  }
}
