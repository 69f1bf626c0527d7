import { Refusal } from "../../domain/common/errors.js";
import { counted, shorten } from "../../domain/common/text.js";
import { MAX_QUERY_LENGTH } from "../../domain/search/query.js";
import { searchRecords } from "../../features/search/index.js";
import { noteDoubts, openReadContext } from "../terminal/reading.js";
import { table } from "../../domain/common/table.js";
import { say, sayJson, terminalWidth } from "../terminal/terminal.js";
import type { Run } from "./run.js";

/** Joins the arguments into a query. Among several, one with a space is a phrase whose quotes the shell removed. */
function joinQuery(args: string[]): string {
  const isPhrase = (arg: string): boolean => args.length > 1 && /\s/.test(arg) && !arg.includes('"');
  return args.map((arg) => (isPhrase(arg) ? `"${arg}"` : arg)).join(" ");
}

export const run: Run = async (settings, args) => {
  const context = await openReadContext(settings);
  const q = joinQuery(args);
  if (q.length > MAX_QUERY_LENGTH) throw new Refusal(`The query is longer than ${MAX_QUERY_LENGTH} characters.`);
  const { sort, ecosystem, scope, limit } = settings;
  const found = searchRecords(context, {
    q,
    sort: sort ?? "relevance",
    ecosystem: ecosystem ?? undefined,
    scope: scope ?? undefined,
    limit: limit ?? 20,
    offset: 0,
  });
  if (settings.format === "json") sayJson(found);
  else {
    const summaryWidth = Math.max(30, terminalWidth() - 46);
    const rows = found.results.map(({ type, id, severity, published_at, title, summary, kev, state }) => [
      type === "pkgset-issue" ? `#${id}` : id,
      severity === "unknown" ? null : severity,
      published_at?.slice(0, 10) ?? null,
      shorten(
        `${kev ? "[KEV] " : ""}${state === "rejected" ? "[rejected] " : ""}${title ?? summary ?? ""}`,
        summaryWidth,
      ),
    ]);
    say(
      ...(rows.length > 0 ? table(["id", "severity", "published", "summary"], rows) : []),
      `${found.count} of ${counted(found.knownCount, "stored record")} shown.`,
    );
  }
  noteDoubts(context, found.coverage);
  return 0;
};
