// Reads an ecosystem's `modified_id.csv`, whose rows are `TIME,ID`, newest first.
import { shorten } from "../../domain/common/text.js";
import { instant } from "../../domain/common/time.js";
import { BadDownload, rejectEmptyOrHtml } from "../errors.js";
import type { FileStart, FileVersion } from "../http/download.js";
import { type Fetcher, shortUrlName } from "../http/fetcher.js";

export interface Modification {
  at: string;
  id: string;
}

/** This holds about 20,000 rows, which is several days of the busiest ecosystem. Its whole list has 65 MB. */
const START_BYTES = 1 << 20;
const NEWLINE = 0x0a;

export class ModifiedIds {
  private constructor(
    private readonly name: string,
    private readonly file: FileStart,
  ) {
    rejectEmptyOrHtml(name, file.bytes);
  }

  /**
   * Fetches enough of the list to have every row from `since` on, or all of it for the empty text. Returns null if it is
   * still the version `known`.
   */
  static async fetch(
    fetcher: Fetcher,
    url: string,
    since: string,
    known: FileVersion | null,
  ): Promise<ModifiedIds | null> {
    const start = await fetcher.readStart(url, known, since === "" ? undefined : START_BYTES);
    if (!start) return null;
    const list = new ModifiedIds(shortUrlName(url), start);
    return start.isWhole || list.reachesBefore(since) ? list : ModifiedIds.fetch(fetcher, url, "", null);
  }

  get stamp(): FileVersion {
    return this.file.stamp;
  }

  /** Whether it has every row of the upstream's file. */
  get isWhole(): boolean {
    return this.file.isWhole;
  }

  /** Yields the rows from `since` on. They are parsed one at a time, because there can be over a million. */
  *rowsSince(since: string): Generator<Modification> {
    const { bytes, isWhole } = this.file;
    const end = isWhole ? bytes.length : bytes.lastIndexOf(NEWLINE);
    for (let start = 0; start < end;) {
      const newline = bytes.indexOf(NEWLINE, start);
      const lineEnd = newline < 0 ? end : newline;
      const line = bytes.toString("utf8", start, lineEnd).trim();
      start = lineEnd + 1;
      if (line === "") continue;
      const row = this.parseRow(line);
      if (row.at < since) return;
      yield row;
    }
  }

  *ids(): Generator<string> {
    for (const { id } of this.rowsSince("")) yield id;
  }

  private reachesBefore(time: string): boolean {
    for (const { at } of this.rowsSince("")) if (at < time) return true;
    return false;
  }

  private parseRow(line: string): Modification {
    const comma = line.indexOf(",");
    const at = instant(line.slice(0, comma));
    const id = line.slice(comma + 1);
    if (comma < 0 || at === null || id === "")
      throw new BadDownload(`${this.name} has a line that is not "time,id": ${JSON.stringify(shorten(line, 80))}`);
    return { at, id };
  }
}
