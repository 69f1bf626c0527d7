import { writeSample } from "../../../sources/sample/index.js";
import { Lake } from "../../support/lake.js";
import { scratchFolder, serve } from "../../support/processes.js";
import { latencies } from "../load.js";
import { median, milliseconds, repeat, report, timed } from "../report.js";

async function secondsToFirstAnswer(data, id) {
  const { seconds, result: api } = await timed(async () => {
    const server = await serve(["--data", data], { quiet: true });
    await latencies(server.url, [`/api/v1/cve/${id}`]);
    return server;
  });
  await api.stop();
  return seconds;
}

export async function benchStart({ data, upstream, rounds }) {
  const [sample, mirror] = [await Lake.open(), scratchFolder()];
  await writeSample(mirror);
  await sample.ingest(mirror);
  const pairs = await repeat(rounds + 2, async () => [
    await secondsToFirstAnswer(data, upstream.ids[0]),
    await secondsToFirstAnswer(sample.data, "CVE-2021-44228"),
  ]);
  const [large, small] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  report(
    "API start, to its first answer",
    `${milliseconds(large)} against ${milliseconds(small)}: ${(large / small).toFixed(2)} times`,
    "at most 3 times the sample's",
    large <= 3 * small,
  );
}
