import { crc32 } from "node:zlib";
import type { PartState } from "../../buckets/manifest.js";
import { canonicalJson, sha256 } from "../../domain/canonical-json.js";
import { messageOf } from "../../domain/errors.js";
import { cveId, cveIdsIn } from "../../domain/ids.js";
import { counted, decodeText, shorten } from "../../domain/text.js";
import { DAY, iso, latest } from "../../domain/time.js";
import { BadDownload } from "../../sources/errors.js";
import {
  entryOf,
  type Entry,
  type Identified,
  type Intake,
  type PackageRow,
  type ScoreDay,
  type Source,
} from "../../sources/source.js";
import { epssDays, type Addition } from "../../warehouse/datasets.js";
import type { StagedRead } from "../../warehouse/derive/batch.js";
import type { Progress } from "../../warehouse/derive/derivation.js";
import { writeHandoff } from "../../warehouse/derive/handoff.js";
import type { Output } from "../../warehouse/derive/output.js";
import { type Sighting } from "../../warehouse/records.js";
import type { Snapshot } from "../../warehouse/snapshot.js";
import { EPSS } from "../../warehouse/tables/permanent.js";
import { CHANNEL_PACKAGES } from "../../warehouse/tables/pkgset.js";
import { loadInventory, markOf, refuseShrinkage, saveInventory, type Inventory } from "./inventory.js";
import { Sightings } from "./sightings.js";

export interface StagerOptions {
  source: Source;
  state: PartState | undefined;
  /** Needs only the timelines. */
  snapshot: Snapshot;
  output: Output;
  allowShrink: boolean;
  /** Parses even the entries whose bytes are unchanged. */
  full: boolean;
  progress: Progress;
}

/** More bad lines than this mean another format, not a stray record. */
const MAX_UNREADABLE_SCORES = 1000;

/** Turns what a source reads into staged files that hold only what is new. */
export class Stager implements Intake {
  private readonly sightings: Sightings;
  private readonly additions: Addition[] = [];
  private readonly counts = { read: 0, quarantined: 0, warnings: 0 };
  private readonly plausibleUntil = iso(Date.now() + DAY);
  private accepted: StagedRead["copy"] = null;
  private newestAt: string | null = null;
  private lastReason = "";

  constructor(private readonly options: StagerOptions) {
    this.sightings = new Sightings(options.source.name, options.snapshot, options.output);
  }

  async copy(name: string, entries: Iterable<Entry> | AsyncIterable<Entry>, cutAt: string | null): Promise<void> {
    const { source, state, output, allowShrink } = this.options;
    const before = await loadInventory(output.store, state);
    const now: Inventory = new Map();
    for await (const entry of entries) now.set(...this.takeFromCopy(entry, before));

    const sound = [...now.values()].filter((mark) => mark !== null).length;
    if (now.size === 0) throw new BadDownload(`${name} is empty: it holds no records`);
    if (sound === 0)
      throw new BadDownload(`none of the ${counted(now.size, "record")} in ${name} can be read: ${this.lastReason}`);
    const absent = [...before].filter(([id]) => !now.has(id));
    const stored = state?.records ?? 0;
    const lost = absent.filter(([, mark]) => mark !== null).length;
    if (!allowShrink) refuseShrinkage(name, before.size > 0 ? lost : stored - now.size, stored);
    // An entry that cannot be read may be any of the absent ones, which are then looked for again next time.
    const allNamed = sound === now.size;
    if (source.wholeSet && !allNamed) for (const [id, mark] of absent) if (mark !== null) now.set(id, mark);
    for (const [id] of absent) {
      this.sightings.remove("quarantined", id, "copy");
      if (source.wholeSet && allNamed) this.sightings.remove("record", id, "copy");
    }
    this.accepted = { records: sound, cutAt, inventory: await saveInventory(output.store, now) };
  }

  update(entry: Entry): Identified | null {
    return this.take(entry, "delta");
  }

  announce(id: string): void {
    if (!this.sightings.held("record", id))
      this.sightings.add("announced", id, { id }, { via: "delta", revision: null, note: null });
  }

  async scores(name: string, { date, model, scores, unreadable }: ScoreDay): Promise<void> {
    const { snapshot, output, allowShrink } = this.options;
    if (scores.size === 0) throw new BadDownload(`${name} is empty: it holds no scores`);
    if (date > this.plausibleUntil) throw new BadDownload(`${name} is dated ${date}, which is in the future`);
    if (unreadable.length > MAX_UNREADABLE_SCORES) {
      throw new BadDownload(
        `${name} has ${counted(unreadable.length, "line")} that cannot be read, from line ${unreadable[0]?.line ?? 0} on`,
      );
    }
    const days = [...epssDays(snapshot.manifest), ...this.additions].filter(
      ({ label }) => label !== undefined && label <= date,
    );
    const nearest = latest(days.map(({ label }) => label));
    const stored = days.findLast(({ label }) => label === nearest)?.rows ?? 0;
    if (!allowShrink) refuseShrinkage(name, stored - scores.size - Math.min(1, unreadable.length), stored);
    for (const { line, text } of unreadable)
      this.quarantine(
        `${date} ${cveIdsIn(text)[0] ?? `line ${line}`}`,
        Buffer.from(text),
        "it is not cve,epss,percentile",
        "copy",
      );

    const rows = [...scores].map(([id, { epss, percentile }]) => `${id},${date},${epss},${percentile ?? ""}\n`);
    const csv = Buffer.from(rows.sort().join(""));
    const held = this.sightings.held("record", date)?.hash;
    const day = this.take(entryOf(date, { date, model, scores: scores.size, sha256: sha256(csv) }), "copy");
    this.counts.read += scores.size - 1;
    const newest =
      latest([date, ...[...epssDays(snapshot.manifest), ...this.additions].map(({ label }) => label)]) === date;
    this.accepted = {
      records: newest ? scores.size : (this.accepted?.records ?? this.options.state?.records ?? 0),
      cutAt: null,
      inventory: null,
    };
    if (day?.hash === held) return;
    this.additions.push({ ...(await output.keepCsv(EPSS, csv, scores.size)), label: date });
  }

  async packages(
    name: string,
    about: { channel: string; revision: string | null },
    batches: AsyncIterable<PackageRow[]>,
  ): Promise<void> {
    const { state, output, allowShrink, progress } = this.options;
    const table = output.table(CHANNEL_PACKAGES);
    for await (const rows of batches) {
      for (const row of rows) table.add(Object.assign(row, { channel: about.channel }));
      progress(table.size);
    }
    const { size } = table;
    if (size === 0) throw new BadDownload(`${name} is empty: it holds no packages`);
    if (!allowShrink) refuseShrinkage(name, (state?.records ?? 0) - size, state?.records ?? 0);
    const files = await output.flush();
    const held = this.sightings.held("record", about.channel)?.hash;
    const summary = this.take(entryOf(about.channel, { ...about, packages: size, sha256: files[0]?.sha256 }), "copy");
    if (summary?.hash !== held) this.additions.push(...files.map((file) => ({ ...file, label: about.channel })));
    this.counts.read += size - 1;
    this.accepted = { records: size, cutAt: null, inventory: null };
  }

  retireChannel(channel: string): void {
    this.sightings.remove("record", channel, "copy");
  }

  revisionOf(id: string): string | null {
    return this.sightings.held("record", id)?.revision ?? null;
  }

  async finish(): Promise<Pick<StagedRead, "copy" | "newestAt" | "sightings" | "additions" | "counts">> {
    const { output } = this.options;
    return {
      copy: this.accepted,
      newestAt: this.newestAt,
      sightings: await writeHandoff(output.store, output.scratch, this.sightings.byKey),
      additions: [...this.additions, ...(await output.flush())],
      counts: { ...this.counts, sightings: this.sightings.byKey.size },
    };
  }

  private takeFromCopy(entry: Entry, before: Inventory): [id: string, mark: string | null] {
    const bytes = entry.fingerprint === undefined ? entry.bytes() : null;
    const fingerprint = entry.fingerprint ?? `${crc32(bytes ?? "")}:${bytes?.length ?? 0}`;
    const mark = this.options.full ? undefined : before.get(entry.name);
    const [, stamp = ""] = mark?.split("@") ?? [];
    if (
      mark?.startsWith(`${fingerprint}:`) &&
      mark === markOf(fingerprint, this.sightings.held("record", entry.name)?.hash ?? "", stamp)
    ) {
      this.options.progress(++this.counts.read);
      this.noteStamp(stamp === "" ? null : iso(Number.parseInt(stamp, 36)));
      return [entry.name, mark];
    }
    const taken = this.take(bytes ? { ...entry, bytes: () => bytes } : entry, "copy");
    return taken
      ? [
          taken.id,
          markOf(fingerprint, taken.hash, taken.modifiedAt === null ? "" : Date.parse(taken.modifiedAt).toString(36)),
        ]
      : [quarantineName(entry.name), null];
  }

  private take(entry: Entry, via: Sighting["via"]): (Identified & { hash: string }) | null {
    const { source, progress } = this.options;
    progress(++this.counts.read);
    let bytes: Buffer | null = null;
    let identified: Identified;
    let canonical: Buffer;
    try {
      bytes = entry.bytes();
      identified = source.identify(JSON.parse(decodeText(bytes)));
      canonical = Buffer.from(canonicalJson(identified.record));
    } catch (error) {
      if (bytes === null && !(error instanceof RangeError)) throw error;
      this.quarantine(
        entry.name,
        bytes,
        error instanceof SyntaxError ? `it is not JSON: ${error.message}` : messageOf(error),
        via,
      );
      return null;
    }
    const { id, modifiedAt, warnings } = identified;
    if (warnings.length > 0) this.counts.warnings++;
    this.noteStamp(modifiedAt);
    const revision = source.overlappingParts && (modifiedAt ?? "") <= this.plausibleUntil ? modifiedAt : null;
    const held = via === "delta" ? this.sightings.held("record", id) : null;
    // An upstream's cache can serve a version older than the one that is held.
    if (held?.hash && revision !== null && revision < (held.revision ?? "")) return { ...identified, hash: held.hash };
    const hash = this.sightings.add("record", id, canonical, { via, revision, note: warnings.join("; ") || null });
    this.sightings.remove("quarantined", id, via);
    return { ...identified, hash };
  }

  /** One stamp in the far future would hide a stalled source for good. */
  private noteStamp(modifiedAt: string | null): void {
    if (modifiedAt !== null && modifiedAt <= this.plausibleUntil) this.newestAt = latest([this.newestAt, modifiedAt]);
  }

  private quarantine(name: string, bytes: Buffer | null, reason: string, via: Sighting["via"]): void {
    this.counts.quarantined++;
    this.lastReason = shorten(reason, 300);
    this.sightings.add(
      "quarantined",
      quarantineName(name),
      { base64: bytes?.toString("base64") ?? null },
      { via, revision: null, note: this.lastReason },
    );
  }
}

function quarantineName(name: string): string {
  return cveId(name) ?? shorten(name.toWellFormed(), 200);
}
