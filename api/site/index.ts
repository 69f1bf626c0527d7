import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { ApiError } from "../http/errors.js";
import { definePage } from "./page.js";
import { ACCOUNT_PAGES } from "./pages/account.js";
import { advisoryPage } from "./pages/advisory.js";
import { analyticsPage } from "./pages/analytics.js";
import { cvePageRoute } from "./pages/cve.js";
import { DIGEST_PAGES } from "./pages/digest.js";
import { explorerPage } from "./pages/explorer.js";
import { homePage } from "./pages/home.js";
import { NIXPKGS_PAGES } from "./pages/nixpkgs.js";
import { packagePage } from "./pages/packages.js";
import { PROJECT_PAGES } from "./pages/projects/handlers.js";
import { PORTFOLIO_PAGES } from "./pages/projects/portfolio.js";
import { referencePage } from "./pages/reference.js";
import { SCAN_PAGES } from "./pages/scan.js";
import { searchPage } from "./pages/search.js";
import { SIGN_IN_PAGES } from "./pages/sign-in.js";
import { statusPage } from "./pages/status.js";

const MEDIA_TYPES: Record<string, string> = { css: "text/css", js: "text/javascript", svg: "image/svg+xml" };
const OWN_ASSETS = ["site.css", "icon.svg", "explorer.js", "forms.js", "reference.js"];

/** Returns the file behind an asset's name, or null if there is no such asset. */
function assetPath(name: string): string | null {
  if (OWN_ASSETS.includes(name)) return join(import.meta.dirname, "assets", name);
  if (name !== "cytoscape.js") return null;
  const libraryFolder = dirname(createRequire(import.meta.url).resolve("cytoscape"));
  return join(libraryFolder, "cytoscape.min.js");
}

const assets = definePage(
  { path: "/assets/:name", cacheSeconds: 3600, alwaysOpen: true },
  async ({ params: { name = "" } }) => {
    const path = assetPath(name);
    if (!path) throw new ApiError(404, "There is no such file.");
    return { text: await readFile(path), type: MEDIA_TYPES[name.replace(/.*\./, "")] ?? "" };
  },
);

/** The build puts the client beside the site's assets. The path is the same from the source and from the build. */
const CLIENT = join(
  import.meta.dirname.replace(/([/\\]dist)?[/\\]api[/\\]site$/, ""),
  "dist/api/site/assets/client.mjs",
);

const client = definePage({ path: "/client.mjs", cacheSeconds: 3600, alwaysOpen: true }, async () => {
  return { text: await readFile(CLIENT), type: "text/javascript" };
});

export const PAGES = [
  homePage,
  searchPage,
  cvePageRoute,
  advisoryPage,
  packagePage,
  explorerPage,
  ...SCAN_PAGES,
  ...PORTFOLIO_PAGES,
  ...PROJECT_PAGES,
  ...SIGN_IN_PAGES,
  ...ACCOUNT_PAGES,
  ...NIXPKGS_PAGES,
  analyticsPage,
  statusPage,
  referencePage,
  ...DIGEST_PAGES,
  assets,
  client,
];
