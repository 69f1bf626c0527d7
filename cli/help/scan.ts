// The help of `scan`, which the one-file client has too.
import type { CommandHelp } from "./command-help.js";

export const SCAN_HELP: CommandHelp = {
  usage: "scan [paths...]",
  description: "scan folders, lock files, SBOMs or images; exits 1 on findings, 2 if it could not scan",
  flags: [
    "image",
    "rootfs",
    "nix-closure",
    "exclude",
    "omit",
    "fail-on",
    "only-fixed",
    "baseline",
    "ignore-file",
    "vex",
    ["format", "table, json, markdown, sarif, cyclonedx or openvex (table)"],
    "details",
    "plan",
    "at",
    ["since", "fail only on the findings that are new since this date"],
    "server",
    "token",
    "project",
  ],
  groups: ["Scan"],
  alsoTakes: ["owner", "tag", "dry-run", "offline"],
  examples: [
    "scan . --fail-on high --only-fixed",
    "scan --image debian:12 --format sarif",
    "scan . --server https://vulns.example.org --project shop",
  ],
};
