// export, import, backup and restore.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { pack } from "tar-stream";
import { expect, onTestFinished, test } from "vitest";
import { JOBS } from "../../activities/jobs.js";
import { cleanUp } from "../../buckets/maintenance/clean-up.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { DAY, iso } from "../../domain/common/time.js";
import { startApi } from "../support/api.js";
import { bucketText, contentsOf } from "../support/contents.js";
import { advisory, cve, cveFiles, ids, kev, kevFiles, osvFiles } from "../support/fixtures.js";
import { Lake, storeIn } from "../support/lake.js";
import { startSmtp, subscribed } from "../support/mail.js";
import { scratchFolder, vulnlake, vulnlakeJson } from "../support/processes.js";
import { seedSubscribers } from "../support/subscribers.js";
import { listenForTest } from "../support/upstream.js";

const [A] = ids(1);
const FIRST = { ...cveFiles(ids(300).map((id) => cve(id, { score: 5.3 }))), ...osvFiles([advisory("GHSA-old")]) };
const SECOND = {
  ...cveFiles(ids(300).map((id) => cve(id, { score: id === A ? 9.8 : 5.3 }))),
  ...osvFiles([advisory("GHSA-old"), advisory("GHSA-new")]),
};

const on = (lake, ...args) => vulnlakeJson([...args, "--data", lake.data]);
const refusal = async (lake, ...args) => {
  const { code, stderr } = await vulnlake([...args, "--data", lake.data]);
  expect(code).toBe(1);
  return stderr;
};
async function exported(lake, ...flags) {
  const file = join(scratchFolder(), "lake.tar");
  return { file, ...(await on(lake, "export", file, ...flags)) };
}
async function filled(files = FIRST) {
  const lake = await Lake.open();
  await lake.ingest(files);
  return lake;
}
async function withMail(lake) {
  const smtp = await startSmtp();
  onTestFinished(smtp.stop);
  lake.context.outbound.smtp = smtp.url;
  const jobs = { sendWelcome: (id, baseUrl) => JOBS.sendWelcome(lake.context, id, baseUrl) };
  return { smtp, api: await startApi(lake, { sendsMail: true, jobs }) };
}

test("an import lands under a running server, keeps its subscribers, and raises the changes", async () => {
  const [outside, inside] = [await filled(), await Lake.open()];
  for (const round of [1, 2]) await outside.ingest(kevFiles(ids(round, 2020).map((id) => kev(id))));
  await seedSubscribers(outside.store.bucket, outside.context.outbound.secretFile, 1, () => [A]);
  const { api, smtp } = await withMail(inside);
  const whole = await exported(outside);
  expect(readFileSync(whole.file, "latin1")).not.toContain("reader0@");
  expect(await on(inside, "import", whole.file)).toMatchObject({ generation: 3, exported: 3 });
  await api.watcher.catchUp();
  await subscribed(api, smtp, "local@example.com", [
    { kind: "cve", key: A },
    { kind: "package", key: "widget", ecosystem: "npm" },
  ]);
  const events = [];
  const hook = await listenForTest(
    async (request, response) => (events.push(JSON.parse(await text(request)).type), response.end()),
  );
  await on(inside, "webhook", "add", hook, "--allow-private");
  // The inside's own workflows overtake the outside's numbers, and replace files that the next export leaves out.
  await inside.compact();
  for (let run = 0; run < 3; run++) await inside.followUp();
  await cleanUp(inside.store, Date.now() + 3 * DAY);

  await outside.ingest(SECOND);
  const delta = await exported(outside, "--since", "3");

  expect(delta.bytes).toBeLessThan(whole.bytes / 2);
  expect(await on(inside, "import", delta.file)).toMatchObject({ generation: 8, exported: 4, changes: 3 });
  expect(await on(inside, "import", delta.file)).toMatchObject({ generation: 8, published: false });
  await api.watcher.catchUp();
  expect((await api.data(`/cve/${A}`)).canonical.cvssScore).toBe(9.8);
  expect(await contentsOf(inside)).toEqual(await contentsOf(outside));
  expect(events.sort()).toEqual(["advisory_added", "cve_rescored", "cve_updated"]);
  const run = await JOBS.prepareDigest(inside.context, iso(Date.now()), "https://vulnlake.example");
  await JOBS.sendDigests(inside.context, run, run.shards);
  expect(smtp.inbox.map((mail) => [mail.recipients, /9\.8/.test(mail.text), /GHSA-new/.test(mail.text)])).toEqual([
    [["local@example.com"], true, true],
  ]);
});

test("an export that is damaged, out of order, older or from elsewhere is refused, and changes nothing", async () => {
  const [outside, inside] = [await filled(), await Lake.open()];
  const older = await exported(outside);
  await outside.ingest(SECOND);
  const [delta, newer] = [await exported(outside, "--since", "1"), await exported(outside)];
  expect(await refusal(outside, "export", newer.file, "--since", "9")).toMatch(/past the newest generation/);
  expect(await refusal(inside, "import", delta.file)).toMatch(/only what is new since generation 1/);
  const bytes = readFileSync(newer.file);
  const flipped = Buffer.from(bytes);
  flipped[bytes.indexOf("VLP1")] ^= 1;
  const manifest = await outside.manifest();
  manifest.datasets.records.segments[0].key = "private/secret-check/0000000001.json";
  const stray = pack();
  stray.entry({ name: "vulnlake-export.json" }, JSON.stringify({ since: 0, manifest }));
  stray.finalize();
  for (const [content, cause] of [
    [bytes.subarray(0, bytes.length >> 1), /cut short/],
    [flipped, /not the file that was published/],
    ["", /not a Vulnlake export/],
    ["<html>".repeat(200), /not a Vulnlake export/],
    [await buffer(stray), /no data file/],
  ]) {
    writeFileSync(delta.file, content);
    expect(await refusal(inside, "import", delta.file)).toMatch(cause);
  }
  expect((await inside.manifest()).generation).toBe(0);
  await on(inside, "import", newer.file);
  for (const { file } of [older, await exported(await filled(SECOND))])
    expect(await refusal(inside, "import", file)).toMatch(/has observations that .* lacks/);
  expect(await contentsOf(inside)).toEqual(await contentsOf(outside));
});

test("a back-up restores the data, the subscribers and their links, and forgets who has left", async () => {
  const [lake, restored, folder] = [await filled(), await Lake.open(), scratchFolder()];
  const { api, smtp } = await withMail(lake);
  const [token, leaving] = await mapConcurrently(["stays", "leaves"], 1, (name) =>
    subscribed(api, smtp, `${name}@example.com`, [{ kind: "cve", key: A }]),
  );
  const first = await on(lake, "backup", folder);
  await api.post(`/notify/delete/${leaving}`);
  await lake.ingest(SECOND);
  expect((await on(lake, "backup", folder)).bytes).toBeLessThan(first.bytes / 2);
  expect(await bucketText((await storeIn(folder)).bucket)).not.toContain("leaves@example.com");
  expect(await refusal(await filled(), "backup", folder)).toMatch(/holds another store/);
  expect(await refusal(lake, "restore", folder)).toMatch(/is not empty/);

  const corrupt = join(folder, "bucket", (await lake.manifest()).datasets.records.segments[0].key);
  const size = readFileSync(corrupt).length;
  rmSync(corrupt);
  writeFileSync(corrupt, Buffer.alloc(size));
  expect(await on(lake, "backup", folder)).toMatchObject({ files: 1 });
  await cleanUp(lake.store, Date.now() + 3 * DAY);
  expect((await lake.store.bucket.list("private/")).filter(({ bytes }) => bytes === 0)).toEqual([]);
  await restored.store.bucket.write("data/stranger", Buffer.from("kept"));

  const expected = await contentsOf(lake);
  rmSync(lake.data, { recursive: true });
  expect(await on(restored, "restore", folder)).toMatchObject({ generation: 2, secret: true });
  expect(await contentsOf(restored)).toEqual(expected);
  expect(String(await restored.store.bucket.read("data/stranger"))).toBe("kept");
  expect(await (await withMail(restored)).api.data(`/notify/subscription/${token}`)).toMatchObject({
    follows: [{ key: A }],
  });
  expect(await restored.ingest(FIRST, { allowShrink: true })).toMatchObject({ generation: 3, snapshots: 1 });
});
