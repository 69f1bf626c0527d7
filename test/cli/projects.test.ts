import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { watchDocument } from "../../features/notifications/watches/store.js";
import { deleteProject } from "../../features/projects/changes.js";
import { Lake } from "../support/lake.js";
import { bom } from "../support/packages.js";
import { serve, vulnlake, vulnlakeJson } from "../support/processes.js";
import { FIXED_WIDGET, WIDGET, WIDGET_CVE, world } from "../support/projects.js";

async function open() {
  const lake = await Lake.open();
  await lake.ingest(world());
  const sbom = (...purls) => {
    writeFileSync(join(lake.data, "bom.json"), JSON.stringify(bom(...purls)));
    return join(lake.data, "bom.json");
  };
  return { lake, sbom, local: ["--data", lake.data] };
}

test("the commands give on a server what they give on the store", async () => {
  const { sbom, local } = await open();
  const { token } = await vulnlakeJson(["token", "add", "ada", "--role", "admin", ...local]);
  const server = await serve(local);
  onTestFinished(() => server.stop());
  const remote = ["--server", server.url, "--token", token];

  expect(await vulnlake(["scan", sbom(WIDGET), "--project", "shop", "--server", server.url])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--token"),
  });
  expect(
    (await vulnlake(["scan", sbom(WIDGET), "--project", "shop", "--project-version", "1", "--owner", "kim", ...remote]))
      .code,
  ).toBe(1);
  expect(await vulnlake(["exposure", WIDGET_CVE, ...remote])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/shop +1 +kim +widget@1.0.0 +2.0.0 +open/),
  });
  await vulnlakeJson(["triage", "shop", WIDGET_CVE, "--state", "accepted", "--until", "2999-01-01", ...remote]);
  expect((await vulnlake(["scan", sbom(WIDGET, FIXED_WIDGET), "--project", "shop", "--dry-run", ...local])).code).toBe(
    0,
  );
  const [here, there] = await Promise.all(
    [local, remote].map((where) => vulnlake(["projects", "findings", "shop", ...where])),
  );
  expect([here.stdout, here.stdout]).toEqual([
    there.stdout,
    expect.stringMatching(/CVE-2024-1000 +high +widget@1.0.0 +2.0.0 +accepted/),
  ]);
  const query =
    "SELECT p.owner, p.components, f.state, t.made_by FROM projects p, project_findings f, project_triage t, project_components";
  expect(await vulnlakeJson(["sql", query, ...local])).toEqual([
    { owner: "kim", components: 1, state: "accepted", made_by: "ada" },
  ]);
  await vulnlakeJson(["projects", "remove", "shop", ...remote]);
  expect(await vulnlake(["projects", "findings", "shop", ...local])).toMatchObject({
    code: 1,
    stderr: "vulnlake: There is no such project among yours\n",
  });
});

test("a watch is a project, also one from before there were projects, and a new SBOM raises what the last lacked", async () => {
  const { lake, sbom, local } = await open();
  await vulnlakeJson(["watch", "add", sbom(FIXED_WIDGET), "--name", "shop", ...local]);
  await vulnlakeJson(["watch", "add", sbom(WIDGET), "--name", "shop", ...local]);
  const document = watchDocument(lake.store.bucket, "shop");
  const watch = await document.read();
  expect(watch.events).toMatchObject([{ kind: "watch_finding", id: "GHSA-widget" }]);
  await deleteProject(lake.store.bucket, "shop");
  await document.update(() => watch);
  expect((await vulnlakeJson(["projects", ...local])).projects).toMatchObject([
    { name: "shop", findings: { open: 1 } },
  ]);
  await vulnlakeJson(["watch", "remove", "shop", ...local]);
  expect((await vulnlakeJson(["projects", ...local])).projects).toEqual([]);
});

test("verify finds a damaged file of a project", async () => {
  const { lake, sbom, local } = await open();
  await vulnlakeJson(["scan", sbom(FIXED_WIDGET), "--project", "shop", ...local]);
  const files = readdirSync(join(lake.data, "bucket/private-files"), { recursive: true, withFileTypes: true });
  const file = files.find((entry) => entry.isFile());
  writeFileSync(join(file.parentPath, file.name), "rot");
  expect(await vulnlake(["verify", ...local])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`${file.name} in`),
  });
});
