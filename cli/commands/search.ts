import { Refusal } from "../../domain/common/errors.js";
import { counted, shorten } from "../../domain/common/text.js";
import { MAX_QUERY_LENGTH } from "../../domain/search/query.js";
import { searchRecords } from "../../features/search/index.js";
import { noteDoubts, openReadContext } from "../terminal/reading.js";
import { say, sayJson, table, terminalWidth } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, words) => {
  const context = await openReadContext(settings);
  // The shell has taken the quotes off a phrase only if it is one of several arguments.
  const q = words
    .map((word) => (words.length > 1 && /\s/.test(word) && !word.includes('"') ? `"${word}"` : word))
    .join(" ");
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
    const room = Math.max(30, terminalWidth() - 46);
    const rows = found.results.map(({ type, id, severity, published_at, title, summary, kev, state }) => [
      type === "pkgset-issue" ? `#${id}` : id,
      severity === "unknown" ? null : severity,
      published_at?.slice(0, 10) ?? null,
      shorten(`${kev ? "[KEV] " : ""}${state === "rejected" ? "[rejected] " : ""}${title ?? summary ?? ""}`, room),
    ]);
    say(
      ...(rows.length > 0 ? table(["id", "severity", "published", "summary"], rows) : []),
      `${found.count} of ${counted(found.knownCount, "stored record")} shown.`,
    );
  }
  noteDoubts(context, found.coverage);
  return 0;
};
