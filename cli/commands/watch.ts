import { randomBytes } from "node:crypto";
import { Store } from "../../buckets/store.js";
import { Refusal } from "../../domain/errors.js";
import { cveId } from "../../domain/ids.js";
import { sum } from "../../domain/lists.js";
import { readSbom } from "../../domain/sbom/read.js";
import { embeddedVex, readVex } from "../../domain/sbom/vex.js";
import { counted } from "../../domain/text.js";
import { coverageOf } from "../../warehouse/answers/coverage.js";
import { scanSbom } from "../../warehouse/answers/scan.js";
import { allWatches, rescanned, watchDocument, watchedExposure } from "../../warehouse/watches.js";
import type { Run } from "../main.js";
import { noteDoubts, openView } from "../reading.js";
import { MAX_COMPONENTS, readInput } from "../scan/inputs.js";
import { type Settings } from "../settings.js";
import { say, sayJson, table } from "../terminal.js";
import { storeSettings } from "../wiring.js";

/** Adding a name again replaces its SBOM. What is found today is the baseline, and raises no event. */
async function add(settings: Settings, { bucket }: Store, file: string): Promise<void> {
  const name = settings.name ?? file;
  const { sbom, vex } = await readInput(file, (document) => ({
    sbom: readSbom(document, MAX_COMPONENTS),
    vex: embeddedVex(document),
  }));
  for (const path of settings.vex ?? [])
    vex.push(...(await readInput(path, readVex, "Send OpenVEX or CycloneDX as JSON.")));
  const view = await openView(settings);
  const scanned = rescanned(view, {
    uid: randomBytes(6).toString("hex"),
    name,
    sbom,
    vex,
    generation: 0,
    known: {},
    lastEvent: 0,
    events: [],
  });
  await watchDocument(bucket, name).update((held) => ({
    ...scanned,
    uid: held?.uid ?? scanned.uid,
    lastEvent: held?.lastEvent ?? 0,
    events: held?.events ?? [],
  }));
  const { components, findings, notChecked } = scanSbom(view, sbom, { vex }).summary;
  if (settings.format === "json") {
    sayJson({ name, components, findings, notChecked });
    return;
  }
  say(
    `Watching ${name}: ${counted(components, "component")}, with ${counted(findings, "finding")} today and ${notChecked} not checked.`,
  );
}

async function list(settings: Settings, { bucket }: Store): Promise<void> {
  const watches = (await allWatches(bucket)).map(({ name, sbom, generation, events }) => ({
    name,
    components: sbom.components.length,
    generation,
    events,
  }));
  if (settings.format === "json") {
    sayJson(watches);
    return;
  }
  const rows = watches.map(({ name, components, generation, events }) => [
    name,
    components,
    generation,
    events.length,
    events
      .slice(-1)
      .map(({ kind, id }) => `${kind} ${id}`)
      .join() || null,
  ]);
  say(
    ...(rows.length > 0
      ? table(["name", "components", "generation", "events", "last event"], rows)
      : ["No SBOM is watched."]),
  );
}

/** Exits like a scan: 1 when one is affected, and 2 when it cannot be told. */
async function exposure(settings: Settings, { bucket }: Store, written: string): Promise<number> {
  const cve = cveId(written);
  if (cve === null) throw new Refusal(`"${written}" is not a CVE id.`);
  const view = await openView(settings);
  const watches = watchedExposure(view, await allWatches(bucket), cve);
  const affected = watches?.filter((watch) => watch.affected.length > 0) ?? [];
  const rows = affected.flatMap(({ watch, affected: some }) =>
    some.map(({ purl, advisory, fixedIn, vex }) => [watch, purl, advisory, fixedIn, vex ?? null]),
  );
  if (settings.format === "json") sayJson({ cve, packageData: watches !== null, watches });
  else if (!watches) say(`No package data exists for ${cve}, so it cannot be told which SBOMs it affects.`);
  else
    say(
      ...(rows.length > 0 ? table(["SBOM", "component", "advisory", "fixed in", "VEX"], rows) : []),
      `${cve} affects ${affected.length} of ${counted(watches.length, "watched SBOM")}. ${counted(sum(watches.map(({ notChecked }) => notChecked)), "component")} could not be checked.`,
    );
  noteDoubts(view, coverageOf(view, ["osv"]));
  return !watches ? 2 : Number(affected.length > 0);
}

export const run: Run = async (settings, [action, target]) => {
  const store = await Store.open(storeSettings(settings));
  if (action === "exposure" && target !== undefined) return exposure(settings, store, target);
  if (action === "list") await list(settings, store);
  else if (action === "add" && target !== undefined) await add(settings, store, target);
  else if (action === "remove" && target !== undefined) {
    const document = watchDocument(store.bucket, target);
    if (!(await document.read())) throw new Refusal(`No SBOM is watched as "${target}". See "vulnlake watch list".`);
    await document.update(() => null);
    if (settings.format === "json") sayJson({ removed: target });
    else say(`No longer watching ${target}.`);
  } else throw new Refusal("Use: vulnlake watch add FILE | list | remove FILE | exposure CVE");
  return 0;
};
