// The sample's exploit entries, Nixpkgs issues and channels. Numbers, names, versions and dates are real; titles are
// this project's.
import { SAMPLE_PROJECTS } from "./flaws.js";
import { channelPackages, exploitIndexes, type Files, trackerList } from "./mirror-files.js";

/** Makes a channel's files. `versions` are in the order of `SAMPLE_PROJECTS`. */
function sampleChannel(channel: string, revision: string, versions: string[]): Files {
  return channelPackages(
    channel,
    revision,
    Object.entries(SAMPLE_PROJECTS).map(([attribute, { homepage }], at) => [attribute, versions[at] ?? "", homepage]),
  );
}

export function sampleSignals(): Files {
  return {
    ...exploitIndexes({
      exploitdb: [
        [50592, "CVE-2021-44228", "Code execution in Log4j 2", "2021-12-14"],
        [32745, "CVE-2014-0160", "Memory disclosure through TLS heartbeats", "2014-04-08"],
      ],
      metasploit: [
        ["exploit/multi/http/log4shell_header_injection", "CVE-2021-44228", 600, "2021-12-09"],
        ["auxiliary/scanner/ssl/openssl_heartbleed", "CVE-2014-0160", 300, "2014-04-07"],
      ],
      nuclei: [["CVE-2021-44228", "Detects Log4Shell"]],
      poc: [["CVE-2024-3094", "amlweems/xzbot", 3493]],
    }),
    ...sampleChannel("nixos-23.05", "70bdadeb94ffc8806c0570eb5c2695ad29f0e421", ["5.4.3", "9.6p1", "2.40.1"]),
    ...sampleChannel("nixos-unstable", "d8fe5e6c92d0d190646fb9f1056741a229980089", ["5.6.1", "9.7p1", "2.44.0"]),
    ...trackerList([
      [254798, "libwebp: CVE-2023-4863", "closed", "2023-09-12"],
      [300055, "xz: CVE-2024-3094", "closed", "2024-03-29"],
      [470151, "python313Packages.urllib3: CVE-2025-66418, CVE-2025-66471", "open", "2025-12-12"],
    ]),
  };
}
