// The sample's facts: ids, dates, vectors and versions as the upstreams published them. The sentences are this
// project's. Records are abridged, and EPSS scores are those of 2025-01-25.

export interface Flaw {
  id: string;
  published: string;
  cna: string;
  product: [vendor: string, product: string];
  title: string;
  description: string;
  cwe: number;
  /** CVSS 3.1 metric values in order, AV to A, by author. */
  scores: Partial<Record<"cna" | "nvd" | "adp" | "github", string>>;
  /** NVD's score before it was revised. */
  firstNvdScore?: string;
  /** CISA's SSVC decision. */
  ssvc?: [exploitation: string, automatable: string, technicalImpact: string];
  kev?: [added: string, due: string, ransomware?: "Known"];
  epss: [probability: number, percentile: number];
  ghsa?: [
    id: string,
    published: string,
    ecosystem: string,
    name: string,
    ...ranges: [introduced: string, fixed: string][],
  ];
  /** The flaw is left out of the sample's CVE List, to show a CVE that only other sources know. */
  notInCveList?: true;
}

const LOG4J = ["Maven", "org.apache.logging.log4j:log4j-core"] as const;

/** The sample's CVEs, from which the records of every upstream are made. */
// prettier-ignore
export const FLAWS: Flaw[] = [
  { id: "CVE-2021-44228", published: "2021-12-10", cna: "apache", product: ["Apache", "Log4j"], cwe: 917,
    title: "Log4Shell: code execution through JNDI look-ups in Log4j 2",
    description: "Log4j 2 resolves JNDI look-ups inside logged text, so anyone who can get a string logged can make the application load and run remote code.",
    scores: { nvd: "NLNNCHHH", adp: "NLNNCHHH", github: "NLNNCHHH" }, ssvc: ["active", "yes", "total"], kev: ["2021-12-10", "2021-12-24", "Known"], epss: [0.97232, 0.9992],
    ghsa: ["GHSA-jfh8-c2jp-5v3q", "2021-12-10", ...LOG4J, ["2.0-beta9", "2.3.1"], ["2.4", "2.12.2"], ["2.13.0", "2.15.0"]] },
  { id: "CVE-2021-45046", published: "2021-12-14", cna: "apache", product: ["Apache", "Log4j"], cwe: 917,
    title: "Incomplete fix for Log4Shell",
    description: "With some pattern layouts, data from the thread context still reaches a JNDI look-up in Log4j 2.15.0.",
    scores: { nvd: "NHNNCHHH" }, firstNvdScore: "NHNNUNNL", kev: ["2023-05-01", "2023-05-22", "Known"], epss: [0.96668, 0.99769],
    ghsa: ["GHSA-7rjr-3q55-vv33", "2021-12-14", ...LOG4J, ["0", "2.12.2"], ["2.13.0", "2.16.0"]] },
  { id: "CVE-2021-45105", published: "2021-12-18", cna: "apache", product: ["Apache", "Log4j"], cwe: 674,
    title: "Endless recursion in Log4j 2 look-ups",
    description: "A look-up that refers to itself overflows the stack and stops the logging application.",
    scores: { nvd: "NHNNUNNH" }, epss: [0.95846, 0.9961],
    ghsa: ["GHSA-p6xc-xr62-6r2g", "2021-12-18", ...LOG4J, ["0", "2.3.1"], ["2.4.0", "2.12.3"], ["2.13.0", "2.17.0"]] },
  { id: "CVE-2021-44832", published: "2021-12-28", cna: "apache", product: ["Apache", "Log4j"], cwe: 74,
    title: "Code execution through Log4j's JDBC appender",
    description: "Someone who controls the logging configuration can point the JDBC appender at a JNDI address that supplies code.",
    scores: { nvd: "NHHNUHHH" }, epss: [0.01583, 0.87122],
    ghsa: ["GHSA-8489-44mv-ggj8", "2022-01-04", ...LOG4J, ["2.0-beta7", "2.3.2"], ["2.4", "2.12.4"], ["2.13.0", "2.17.1"]] },
  { id: "CVE-2024-3094", published: "2024-03-29", cna: "redhat", product: ["Tukaani", "xz"], cwe: 506,
    title: "The xz backdoor",
    description: "The release archives of xz 5.6.0 and 5.6.1 build a backdoor into liblzma that subverts authentication in sshd on some systems.",
    scores: { cna: "NLNNCHHH", nvd: "NLNNCHHH" }, ssvc: ["none", "yes", "total"], epss: [0.6208, 0.98003] },
  { id: "CVE-2014-0160", published: "2014-04-07", cna: "redhat", product: ["OpenSSL", "OpenSSL"], cwe: 125, notInCveList: true,
    title: "Heartbleed",
    description: "OpenSSL 1.0.1 before 1.0.1g trusts the length in a heartbeat message and sends back process memory, private keys included.",
    scores: { nvd: "NLNNUHNN" }, kev: ["2022-05-04", "2022-05-25"], epss: [0.9745, 0.99979] },
  { id: "CVE-2014-6271", published: "2014-09-24", cna: "debian", product: ["GNU", "Bash"], cwe: 78,
    title: "Shellshock",
    description: "Bash runs commands that follow a function definition in an environment variable, which CGI and DHCP let outsiders set.",
    scores: { nvd: "NLNNUHHH" }, kev: ["2022-01-28", "2022-07-28"], epss: [0.97214, 0.99916] },
  { id: "CVE-2016-5195", published: "2016-11-10", cna: "Chrome", product: ["Linux", "Kernel"], cwe: 362,
    title: "Dirty COW",
    description: "A race in the kernel's copy-on-write handling lets a local user write to read-only mappings and so become root.",
    scores: { nvd: "LHLNUHHH" }, kev: ["2022-03-03", "2022-03-24"], epss: [0.70197, 0.98244] },
  { id: "CVE-2017-5638", published: "2017-03-11", cna: "apache", product: ["Apache", "Struts"], cwe: 755,
    title: "Code execution through the Content-Type header in Struts 2",
    description: "The multipart parser evaluates its own error message, which holds the request's Content-Type, as an OGNL expression.",
    scores: { nvd: "NLNNUHHH" }, kev: ["2021-11-03", "2022-05-03", "Known"], epss: [0.9586, 0.99612],
    ghsa: ["GHSA-j77q-2qqg-6989", "2018-10-18", "Maven", "org.apache.struts:struts2-core", ["2.3.0", "2.3.32"], ["2.5.0", "2.5.10.1"]] },
  { id: "CVE-2019-0708", published: "2019-05-16", cna: "microsoft", product: ["Microsoft", "Remote Desktop Services"], cwe: 416,
    title: "BlueKeep",
    description: "A use after free in Remote Desktop Services gives code execution before any log-in.",
    scores: { nvd: "NLNNUHHH" }, kev: ["2021-11-03", "2022-05-03"], epss: [0.97516, 0.99995] },
  { id: "CVE-2020-8203", published: "2020-07-15", cna: "hackerone", product: ["lodash", "lodash"], cwe: 1321,
    title: "Prototype pollution in lodash",
    description: "zipObjectDeep follows a property path into Object.prototype and writes there.",
    scores: { nvd: "NHNNUNHH" }, epss: [0.01012, 0.83726], ghsa: ["GHSA-p6mc-m468-83gw", "2020-07-15", "npm", "lodash", ["3.7.0", "4.17.19"]] },
  { id: "CVE-2020-14343", published: "2021-02-09", cna: "redhat", product: ["PyYAML", "PyYAML"], cwe: 20,
    title: "Code execution through PyYAML's full loader",
    description: "A document read with full_load can construct Python objects that run code.",
    scores: { nvd: "NLNNUHHH" }, epss: [0.00315, 0.70158], ghsa: ["GHSA-8q59-q68h-6hv4", "2021-03-25", "PyPI", "pyyaml", ["0", "5.4"]] },
  { id: "CVE-2020-26235", published: "2020-11-24", cna: "GitHub_M", product: ["time-rs", "time"], cwe: 476,
    title: "Crash in the time crate",
    description: "Asking for the local offset while another thread changes the environment can follow a dangling pointer.",
    scores: { cna: "NHLNUNNH" }, epss: [0.00107, 0.44823], ghsa: ["GHSA-wcg3-cvx6-7396", "2021-08-25", "crates.io", "time", ["0.1.0", "0.2.23"]] },
  { id: "CVE-2021-3156", published: "2021-01-26", cna: "mitre", product: ["Sudo", "Sudo"], cwe: 193,
    title: "Baron Samedit",
    description: "An argument that ends in a backslash overflows a heap buffer in sudoedit, making any local user root.",
    scores: { nvd: "LLLNUHHH" }, kev: ["2022-04-06", "2022-04-27"], epss: [0.96365, 0.99701] },
  { id: "CVE-2021-4034", published: "2022-01-28", cna: "redhat", product: ["freedesktop.org", "polkit"], cwe: 787,
    title: "PwnKit",
    description: "Started with no arguments at all, pkexec reads and writes its environment as if it were one, which gives root.",
    scores: { nvd: "LLLNUHHH", adp: "LLLNUHHH" }, ssvc: ["active", "no", "total"], kev: ["2022-06-27", "2022-07-18"], epss: [0.00135, 0.49821] },
  { id: "CVE-2021-23337", published: "2021-02-15", cna: "snyk", product: ["lodash", "lodash"], cwe: 94,
    title: "Code injection in lodash templates",
    description: "An option of the template function is pasted into generated code unchecked.",
    scores: { cna: "NLHNUHHH", github: "NLHNUHHH" }, epss: [0.00794, 0.81574], ghsa: ["GHSA-35jh-r3h4-6jhm", "2021-05-06", "npm", "lodash", ["0", "4.17.21"]] },
  { id: "CVE-2021-44906", published: "2022-03-17", cna: "mitre", product: ["minimist", "minimist"], cwe: 1321,
    title: "Prototype pollution in minimist",
    description: "A dotted option name can reach a prototype through constructor and set properties on it.",
    scores: { github: "NLNNUHHH" }, epss: [0.02255, 0.89352], ghsa: ["GHSA-xvch-5gv4-984h", "2022-03-18", "npm", "minimist", ["0", "0.2.4"], ["1.0.0", "1.2.6"]] },
  { id: "CVE-2022-0847", published: "2022-03-10", cna: "redhat", product: ["Linux", "Kernel"], cwe: 665,
    title: "Dirty Pipe",
    description: "A stale flag on a pipe buffer lets a local user overwrite cached pages of files that they may only read.",
    scores: { nvd: "LLLNUHHH" }, kev: ["2022-04-25", "2022-05-16"], epss: [0.03719, 0.91726] },
  { id: "CVE-2022-22965", published: "2022-04-01", cna: "vmware", product: ["VMware", "Spring Framework"], cwe: 94,
    title: "Spring4Shell",
    description: "On JDK 9 and later, data binding exposes the class loader to request parameters, which on Tomcat gives code execution.",
    scores: { nvd: "NLNNUHHH" }, kev: ["2022-04-04", "2022-04-25"], epss: [0.97436, 0.99975],
    ghsa: ["GHSA-36p3-wjmg-h94x", "2022-03-31", "Maven", "org.springframework:spring-beans", ["0", "5.2.20.RELEASE"], ["5.3.0", "5.3.18"]] },
  { id: "CVE-2022-42889", published: "2022-10-13", cna: "apache", product: ["Apache", "Commons Text"], cwe: 94,
    title: "Text4Shell",
    description: "The default interpolators of Commons Text run scripts and fetch URLs named in the text being expanded.",
    scores: { github: "NLNNUHHH" }, ssvc: ["none", "yes", "total"], epss: [0.97318, 0.99947],
    ghsa: ["GHSA-599f-7c49-w659", "2022-10-13", "Maven", "org.apache.commons:commons-text", ["1.5", "1.10.0"]] },
  { id: "CVE-2023-4863", published: "2023-09-12", cna: "Chrome", product: ["Google", "libwebp"], cwe: 787,
    title: "Heap overflow in libwebp",
    description: "A crafted lossless WebP image makes the decoder write past its Huffman tables.",
    scores: { nvd: "NLNRUHHH", adp: "NLNRUHHH" }, ssvc: ["active", "no", "total"], kev: ["2023-09-13", "2023-10-04"], epss: [0.5403, 0.97794],
    ghsa: ["GHSA-j7hp-h8jx-5ppr", "2023-09-12", "PyPI", "pillow", ["0", "10.0.1"]] },
  { id: "CVE-2023-32681", published: "2023-05-26", cna: "GitHub_M", product: ["psf", "requests"], cwe: 200,
    title: "Requests leaks proxy credentials on a redirect",
    description: "After a redirect to HTTPS, the Proxy-Authorization header travels through the tunnel to the destination.",
    scores: { cna: "NHNRCHNN" }, ssvc: ["none", "no", "partial"], epss: [0.00306, 0.69722],
    ghsa: ["GHSA-j8r2-6x86-q33q", "2023-05-22", "PyPI", "requests", ["2.3.0", "2.31.0"]] },
  { id: "CVE-2023-34362", published: "2023-06-02", cna: "mitre", product: ["Progress", "MOVEit Transfer"], cwe: 89,
    title: "SQL injection in MOVEit Transfer",
    description: "The web application lets anyone inject SQL, which was used at scale to steal stored files.",
    scores: { nvd: "NLNNUHHH", adp: "NLNNUHHH" }, ssvc: ["active", "yes", "total"], kev: ["2023-06-02", "2023-06-23", "Known"], epss: [0.97172, 0.99902] },
  { id: "CVE-2023-38545", published: "2023-10-18", cna: "hackerone", product: ["curl", "curl"], cwe: 787,
    title: "Heap overflow in curl's SOCKS5 handshake",
    description: "When the proxy answers slowly, curl copies an overlong host name into a buffer that is too small for it.",
    scores: { nvd: "NLNNUHHH", adp: "NLNRUHHH" }, ssvc: ["poc", "no", "total"], epss: [0.00934, 0.82972] },
  { id: "CVE-2023-44487", published: "2023-10-10", cna: "mitre", product: ["IETF", "HTTP/2"], cwe: 400,
    title: "HTTP/2 Rapid Reset",
    description: "Opening and at once cancelling streams makes a server do unbounded work on a single connection.",
    scores: { nvd: "NLNNUNNH", adp: "NLNNUNNH" }, ssvc: ["active", "yes", "partial"], kev: ["2023-10-10", "2023-10-31"], epss: [0.8009, 0.98561],
    ghsa: ["GHSA-qppj-fm5r-hxr3", "2023-10-10", "Go", "golang.org/x/net", ["0", "0.17.0"]] },
  { id: "CVE-2024-3400", published: "2024-04-12", cna: "palo_alto", product: ["Palo Alto Networks", "PAN-OS"], cwe: 77,
    title: "Command injection in GlobalProtect",
    description: "A session cookie creates a file whose name is later run as a command, as root, on the firewall.",
    scores: { cna: "NLNNCHHH", nvd: "NLNNCHHH" }, ssvc: ["active", "yes", "total"], kev: ["2024-04-12", "2024-04-19", "Known"], epss: [0.964, 0.99708] },
  { id: "CVE-2024-6387", published: "2024-07-01", cna: "redhat", product: ["OpenBSD", "OpenSSH"], cwe: 364,
    title: "regreSSHion",
    description: "The handler for sshd's log-in timeout calls functions that are unsafe in a signal, and winning that race gives root.",
    scores: { cna: "NHNNUHHH", nvd: "NHNNUHHH" }, ssvc: ["poc", "no", "total"], epss: [0.00261, 0.65319] },
  { id: "CVE-2024-21626", published: "2024-01-31", cna: "GitHub_M", product: ["opencontainers", "runc"], cwe: 403,
    title: "Leaky Vessels: container escape in runc",
    description: "A leaked file descriptor lets a container start with its working directory on the host's file system.",
    scores: { nvd: "LLNRCHHH" }, epss: [0.01379, 0.86165],
    ghsa: ["GHSA-xr7r-f8xq-vfvv", "2024-01-31", "Go", "github.com/opencontainers/runc", ["1.0.0-rc93", "1.1.12"]] },
  { id: "CVE-2024-21907", published: "2024-01-03", cna: "VulnCheck", product: ["Newtonsoft", "Json.NET"], cwe: 755,
    title: "Stack overflow in Newtonsoft.Json",
    description: "Deeply nested JSON exhausts the stack, because no depth limit applies by default.",
    scores: { nvd: "NLNNUNNH", adp: "NLNNUNNH" }, ssvc: ["poc", "yes", "partial"], epss: [0.00334, 0.71091],
    ghsa: ["GHSA-5crp-9r3c-p9vr", "2022-06-22", "NuGet", "Newtonsoft.Json", ["0", "13.0.1"]] },
  { id: "CVE-2024-32002", published: "2024-05-14", cna: "GitHub_M", product: ["git", "git"], cwe: 22,
    title: "Code execution during a recursive git clone",
    description: "On a file system that ignores case, a symbolic link lets a submodule write a hook that runs during the clone.",
    scores: { cna: "NHNNCHHH", nvd: "NHNNCHHH" }, ssvc: ["poc", "no", "total"], epss: [0.00152, 0.5226] },
];

export const REJECTED = {
  id: "CVE-2023-5129",
  cna: "Google",
  published: "2023-09-25",
  rejected: "2023-09-27",
  duplicateOf: "CVE-2023-4863",
};

export const WEAKNESSES: [id: number, name: string, meaning: string][] = [
  [78, "OS Command Injection", "Outside text becomes part of a shell command."],
  [89, "SQL Injection", "Outside text becomes part of a database query."],
  [94, "Code Injection", "Outside text becomes part of generated code."],
  [125, "Out-of-bounds Read", "Memory beyond a buffer is read."],
  [506, "Embedded Malicious Code", "The product was shipped with hostile code in it."],
  [787, "Out-of-bounds Write", "Memory beyond a buffer is overwritten."],
  [917, "Expression Language Injection", "Outside text is evaluated as an expression."],
  [1321, "Prototype Pollution", "Outside text changes the properties that all objects inherit."],
];

/** The projects that the sample's channels package, by attribute, with their CVE's ranges. */
export const SAMPLE_PROJECTS = {
  xz: { cve: "CVE-2024-3094", homepage: "https://tukaani.org/xz/", versions: ["5.6.0", "5.6.1"] },
  openssh: { cve: "CVE-2024-6387", homepage: "https://www.openssh.com/", versions: [">= 8.5p1, <= 9.7p1"] },
  git: {
    cve: "CVE-2024-32002",
    homepage: "https://git-scm.com/",
    versions: [
      "< 2.39.4",
      ">= 2.40.0, < 2.40.2",
      "= 2.41.0",
      ">= 2.42.0, < 2.42.2",
      ">= 2.43.0, < 2.43.4",
      "= 2.44.0",
      "= 2.45.0",
    ],
  },
};
