// The reported cases through the command, and the sweeps over every record, on one store of the corpus.
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { Generation } from "../../warehouse/generations/generation.js";
import { CORPUS, HAS_CORPUS } from "../support/corpus.js";
import { storeIn } from "../support/lake.js";
import { scratchFolder, vulnlake, vulnlakeJson } from "../support/processes.js";
import { affectedAdvisoryFixes, listedButClear, unsoundCveFixes } from "./sweeps.js";

const CASES = join(CORPUS, "../cases");
const names = existsSync(CASES) ? readdirSync(CASES).filter((name) => existsSync(join(CASES, name, "case.json"))) : [];

describe.skipIf(!HAS_CORPUS)("answers on the corpus (skipped where there is none)", () => {
  const shared = scratchFolder();
  beforeAll(async () => {
    const ingest = (state, ...flags) =>
      vulnlakeJson(["ingest", "--data", shared, "--mirror", join(CORPUS, state), ...flags]);
    await ingest("earlier", "--as-of", "2024-07-15T12:00:00Z");
    await ingest("mirror");
  });
  const sweep = async (check) => (await Generation.latest(await storeIn(shared))).use(check);

  test("no version that an advisory lists as affected is no_match", async () => {
    const { checked, clear } = await sweep(listedButClear);
    expect([checked > 100_000, clear]).toEqual([true, []]);
  });

  test("nor is one that the newer ecosystems list", async () => {
    const [mirror, data] = [scratchFolder(), scratchFolder()];
    cpSync(join(CORPUS, "osv-current"), join(mirror, "osv"), { recursive: true });
    await vulnlakeJson(["ingest", "osv", "--data", data, "--mirror", mirror]);
    const { checked, clear } = await (await Generation.latest(await storeIn(data))).use(listedButClear);
    expect([checked > 1000, clear]).toEqual([true, []]);
  });

  test("no fix of an advisory is in that advisory's range", async () => {
    // This record lists the version among the affected ones too, so it is reported as affected, and is not called clear.
    const listedAmongAffected = ["PYSEC-2023-177 PyPI gevent 23.9.0"];
    const { checked, inRange } = await sweep(affectedAdvisoryFixes);
    expect([checked > 10_000, inRange]).toEqual([true, listedAmongAffected]);
  });

  test("no fix of a CVE record is in its range, or older than every affected version", async () => {
    const { checked, ...exceptions } = await sweep(unsoundCveFixes);
    expect([checked > 10_000, exceptions]).toEqual([true, { inRange: [], tooOld: [] }]);
  });

  test.each(names)("%s", async (name) => {
    const cwd = join(CASES, name);
    const {
      setup,
      args,
      mustInclude = [],
      mustExclude = [],
      orReason,
      status,
      exit,
    } = JSON.parse(readFileSync(join(cwd, "case.json"), "utf8"));
    const data = setup ? scratchFolder() : shared;
    if (setup) await vulnlake([...setup, "--data", data], { cwd });
    const { code, stdout } = await vulnlake([...args, "--data", data], { cwd });
    const { components = [], cves = [] } = JSON.parse(stdout);
    const findings = components.flatMap((component) => component.findings);
    const ids = [
      ...findings.flatMap(({ id, advisories, aliases }) => [id, ...advisories, ...aliases]),
      ...cves.map(({ cve }) => cve),
    ];
    const isExcused = orReason && components.some(({ reason }) => reason);
    expect({
      missing: isExcused ? [] : mustInclude.filter((id) => !ids.includes(id)),
      unwanted: mustExclude.filter((id) => ids.includes(id)),
      hasStatus: status === undefined || components.some((component) => component.status === status),
      hasExitCode: [exit ?? code].flat().includes(code),
    }).toEqual({ missing: [], unwanted: [], hasStatus: true, hasExitCode: true });
  });
});
