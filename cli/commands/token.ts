import { Refusal } from "../../domain/common/errors.js";
import { table } from "../../domain/common/table.js";
import type { Tokens } from "../../features/access/tokens.js";
import { type Api, openApi } from "../server/api-client.js";
import type { Settings } from "../settings/settings.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

async function add(api: Api, { role, projects, expires, format }: Settings, name: string): Promise<void> {
  if (role === null) throw new Refusal("Give the token a --role: viewer, uploader, triager or admin.");
  const body = { name, role, projects: projects ?? undefined, expires: expires ?? undefined };
  const { data } = await api({ method: "POST", path: "/tokens", body });
  if (format === "json") sayJson(data);
  else say(`Added the token ${name}. Keep it now, since it cannot be shown again:`, (data as { token: string }).token);
}

async function list(api: Api, { format }: Settings): Promise<void> {
  const { data } = await api({ path: "/tokens" });
  const tokens = data as Awaited<ReturnType<Tokens["list"]>>;
  const rows = tokens.map(({ name, role, projects, createdAt, expiresAt }) => [
    name,
    role,
    projects.join(", "),
    createdAt.slice(0, 10),
    expiresAt?.slice(0, 10) ?? "never",
  ]);
  if (format === "json") sayJson(tokens);
  else
    say(...(rows.length > 0 ? table(["name", "role", "projects", "made", "expires"], rows) : ["There are no tokens."]));
}

async function remove(api: Api, { format }: Settings, name: string): Promise<void> {
  const { data } = await api({ method: "DELETE", path: "/tokens/:name", params: { name } });
  if (format === "json") sayJson(data);
  else say(`Removed the token ${name}.`);
}

export const run: Run = async (settings, [action, name], lifetime) => {
  const api = await openApi(settings, lifetime);
  if (action === "list") await list(api, settings);
  else if (action === "add" && name !== undefined) await add(api, settings, name);
  else if (action === "remove" && name !== undefined) await remove(api, settings, name);
  else throw new Refusal("Use: vulnlake token add NAME --role ROLE | list | remove NAME");
  return 0;
};
