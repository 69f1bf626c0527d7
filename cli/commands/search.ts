import { Refusal } from "../../domain/common/errors.js";
import { counted, shorten } from "../../domain/common/text.js";
import { readPasted } from "../../domain/search/pasted.js";
import { MAX_QUERY_LENGTH } from "../../domain/search/query.js";
import { searchRecords } from "../../features/search/index.js";
import { noteDoubts, openReadContext } from "../terminal/reading.js";
import { table } from "../../domain/common/table.js";
import { note, say, sayJson, terminalWidth } from "../terminal/terminal.js";
import type { Run } from "./run.js";

/** Joins the arguments into a query. Among several, one with a space is a phrase whose quotes the shell removed. */
function joinQuery(args: string[]): string {
  const isPhrase = (arg: string): boolean => args.length > 1 && /\s/.test(arg) && !arg.includes('"');
  return args.map((arg) => (isPhrase(arg) ? `"${arg}"` : arg)).join(" ");
}

export const run: Run = async (settings, args) => {
  const context = await openReadContext(settings);
  const pasted = readPasted(args.join(" "));
  const q = "id" in pasted ? pasted.id : joinQuery(args);
  if (q.length > MAX_QUERY_LENGTH) throw new Refusal(`The query is longer than ${MAX_QUERY_LENGTH} characters.`);
  const { sort, ecosystem, scope, limit, after, before, severity } = settings;
  const found = searchRecords(context, {
    q,
    sort: sort ?? "relevance",
    ecosystem: ecosystem ?? undefined,
    scope: scope ?? undefined,
    after: after ?? undefined,
    before: before ?? undefined,
    severity: severity ?? undefined,
    kev: settings.kev || undefined,
    // The table lists a CVE once. The JSON keeps every record, as the API does.
    group: scope === null && settings.format !== "json" ? "cve" : undefined,
    limit: limit ?? 20,
    offset: 0,
  });
  if (settings.format === "json") sayJson(found);
  else {
    const summaryWidth = Math.max(30, terminalWidth() - 46);
    const rows = found.results.map(({ type, id, severity, published_at, title, summary, kev, malicious, state }) => [
      type === "pkgset-issue" ? `#${id}` : id,
      severity === "unknown" ? null : severity,
      published_at?.slice(0, 10) ?? null,
      shorten(
        `${malicious ? "[MALWARE] " : ""}${kev ? "[KEV] " : ""}${state === "rejected" ? "[rejected] " : ""}${title ?? summary ?? ""}`,
        summaryWidth,
      ),
    ]);
    say(
      ...(rows.length > 0 ? table(["id", "severity", "published", "summary"], rows) : []),
      `${found.count} of ${counted(found.knownCount, "stored record")} shown.`,
    );
  }
  if (["package", "purl", "cpe"].includes(pasted.kind))
    note(`This searched for words. To check that version, run: vulnlake show '${args.join(" ")}'`);
  noteDoubts(context, found.coverage);
  return 0;
};
