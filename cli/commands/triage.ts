import { counted } from "../../domain/common/text.js";
import { openApi } from "../server/api-client.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, [name = "", ...ids], lifetime) => {
  const { state, justification, until, assignee, comment } = settings;
  const given = Object.entries({ state, justification, until, assignee, comment }).filter(
    ([, value]) => value !== null,
  );
  const findings = ids.map((id) => ({ id, package: settings.package ?? undefined }));
  const api = await openApi(settings, lifetime);
  const { data } = await api({
    method: "POST",
    path: "/projects/:name/triage",
    params: { name },
    body: { findings, ...Object.fromEntries(given) },
  });
  if (settings.format === "json") sayJson(data);
  else say(`Recorded for ${counted((data as { entries: unknown[] }).entries.length, "finding")} of ${name}.`);
  return 0;
};
