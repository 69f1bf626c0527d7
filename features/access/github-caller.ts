import { GitHub } from "../../sources/clients/github/client.js";
import { Unreachable } from "../../sources/errors.js";
import type { OnDemandUpstreams } from "../nixpkgs/upstreams.js";

/** Someone who has sent their own GitHub token, with a client that acts as them. */
export interface GitHubCaller {
  github: GitHub;
  id: number;
  login: string;
}

/** Asks GitHub whose token this is. The token serves the one request, and is never stored or logged. */
export function identifyGitHubCaller(upstreams: OnDemandUpstreams, token: string): Promise<GitHubCaller> {
  const github = new GitHub(upstreams.fetcher, upstreams.url("github"), token);
  return upstreams.ask("GitHub", async () => {
    const { id, login } = await github.get("/user");
    if (typeof id !== "number" || typeof login !== "string") throw new Unreachable("it did not confirm who you are");
    return { github, id, login };
  });
}
