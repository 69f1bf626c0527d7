import { expect, test } from "vitest";
import { identify } from "../../../../domain/nixpkgs/identity/identity.js";
import { profileOf } from "../../../../domain/nixpkgs/identity/profile.js";
import { subjectOf } from "../../../../domain/nixpkgs/identity/subject.js";
import { evidenceOf } from "../../cve/examples.js";

test.each([
  [
    "flex",
    "https://github.com/westes/flex",
    { vendor: "Apache", product: "Flex" },
    ["https://lists.apache.org/x"],
    "name_only",
  ],
  [
    "helm",
    "https://tytel.org/helm",
    { vendor: "helm", product: "helm" },
    ["https://github.com/helm/helm/commit/1"],
    "name_only",
  ],
  [
    "kubernetes-helm",
    "https://github.com/helm/helm",
    { vendor: "helm", product: "helm" },
    ["https://github.com/helm/helm/commit/1"],
    "repository",
  ],
  [
    "rubyPackages.openssl",
    "https://github.com/ruby/openssl",
    { vendor: "OpenSSL", product: "OpenSSL" },
    ["https://openssl.org/news"],
    "name_only",
  ],
  [
    "firefox",
    "https://www.mozilla.com/en-US/firefox/",
    { vendor: "Mozilla", product: "Firefox" },
    [],
    "vendor_and_product",
  ],
  ["widget", "https://widget.example.co.uk", { product: "Widget" }, ["https://other.co.uk"], "name_only"],
  [
    "widget",
    "https://a.github.io/widget",
    { packageName: "libwidget", repo: "https://github.com/A/widget.git" },
    [],
    "repository",
  ],
  ["meshkit", "https://github.com/meshkit/meshkit", { vendor: "meshkit", product: "meshkit" }, [], "own_name"],
  ["cloud-cli", "https://github.com/cloud/cloud-cli", { vendor: "Bigcorp", product: "Cloud CLI" }, [], "own_name"],
  ["ledger-core", "https://ledger.org", { vendor: "ledger", product: "ledger-core" }, [], "vendor_and_product"],
  ["warden", "https://warden.fm", { vendor: "Apache", product: "Warden" }, [], "name_only"],
  [
    "calendard",
    "https://calendard.org",
    { vendor: "n/a", product: "calendard" },
    ["https://github.com/someone/calendard"],
    "own_name",
  ],
  [
    "pebbles",
    "https://github.com/one/pebbles",
    { vendor: "other", product: "pebbles" },
    ["https://github.com/other/pebbles"],
    "name_only",
  ],
  ["vim", "https://www.vim.org", { vendor: "vim", product: "vim" }, ["https://github.com/vim/vim"], "own_name"],
  ["less", "https://example.com/less", { vendor: "n/a", product: "n/a" }, ["https://example.com/news"], "site"],
  ["more", "https://example.com/more", { vendor: "n/a", product: "n/a" }, ["https://example.com/news"], null],
])("%s at %s, for %j", (attr, homepage, product, urls, expected) => {
  const match = identify(
    profileOf({ attr, pname: attr.replace(/.*\./, ""), homepages: [homepage], links: [], cpe: null }),
    subjectOf(evidenceOf([product], urls, "In less through 653, names are not quoted.")),
  );
  expect(match?.identity ?? match).toBe(expected);
});
