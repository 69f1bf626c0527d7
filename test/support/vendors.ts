// Builds what vendors publish: CSAF documents, Red Hat's archive, an RPM repository, and endoflife.date's products.
import { hash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";

export const RELEASED = "2024-06-01T00:00:00Z";

export function csafDocument(id, productTree, vulnerabilities, { released = RELEASED, publisher = "Acme" } = {}) {
  return {
    document: {
      category: "csaf_vex",
      csaf_version: "2.0",
      title: `Flaws in the products of ${publisher}`,
      publisher: {
        category: "vendor",
        name: publisher,
        namespace: `https://${publisher.replace(" ", "").toLowerCase()}.example`,
      },
      aggregate_severity: { text: "Important" },
      tracking: { id, status: "final", version: "1", initial_release_date: RELEASED, current_release_date: released },
    },
    product_tree: productTree,
    vulnerabilities,
  };
}

/** A document about some products. Each is `[purl or CPE, status, more fields of the vulnerability]`. */
export function acmeAdvisory(id, cve, products = [["pkg:npm/widget@1.0.0", "known_affected"]], options = {}) {
  const status = {};
  const names = products.map(([identity, list], at) => {
    (status[list] ??= []).push(`P${at}`);
    const helper = { [identity.startsWith("cpe:") ? "cpe" : "purl"]: identity };
    return { product_id: `P${at}`, name: `Product ${at}`, product_identification_helper: helper };
  });
  const more = Object.assign({}, ...products.map((product) => product[2]));
  return csafDocument(id, { full_product_names: names }, [{ cve, product_status: status, ...more }], options);
}

const SAID = {
  fixed: ["fixed", "vendor_fix", "Update it."],
  not_fixed: ["known_affected", "none_available", "Affected"],
  wont_fix: ["known_affected", "no_fix_planned", "Will not fix"],
  deferred: ["known_affected", "none_available", "Fix deferred"],
  under_investigation: ["under_investigation"],
  not_affected: ["known_not_affected"],
};

/** Red Hat's document about a CVE. Each row is `[RHEL release, package, state, fixed version]`. */
export function redHatVex(cve, rows = [[9, "vim", "wont_fix"]], options = {}) {
  const products = new Map();
  const relationships = [];
  const vulnerability = { cve, product_status: {}, remediations: [], flags: [] };
  for (const [release, name, state, version] of rows) {
    const platform = `red_hat_enterprise_linux_${release}`;
    const component = version ? `${name}-0:${version}.x86_64` : name;
    const id = `${platform}:${component}`;
    const purl = `pkg:rpm/redhat/${name}${version ? `@${version}?arch=x86_64` : "?arch=src"}`;
    products.set(platform, [
      `Red Hat Enterprise Linux ${release}`,
      { cpe: `cpe:/o:redhat:enterprise_linux:${release}` },
    ]);
    products.set(component, [component, { purl }]);
    relationships.push({
      category: "default_component_of",
      full_product_name: { name: id, product_id: id },
      product_reference: component,
      relates_to_product_reference: platform,
    });
    const [list, category, details] = SAID[state];
    (vulnerability.product_status[list] ??= []).push(id);
    if (category) vulnerability.remediations.push({ category, details, product_ids: [id] });
    if (state === "not_affected") vulnerability.flags.push({ label: "vulnerable_code_not_present", product_ids: [id] });
  }
  const branches = [...products].map(([id, [name, helper]]) => ({
    category: "product_name",
    name,
    product: { name, product_id: id, product_identification_helper: helper },
  }));
  const tree = { branches: [{ category: "vendor", name: "Red Hat", branches }], relationships };
  return csafDocument(cve, tree, [vulnerability], { publisher: "Red Hat", ...options });
}

export const pathOf = ({ document }) => `2024/${document.tracking.id.toLowerCase()}.json`;
export const changesOf = (documents) =>
  documents.map((one) => `"${pathOf(one)}","${one.document.tracking.current_release_date}"\n`).join("");

/** Frames some bytes as Zstandard, in the format's uncompressed blocks, because Node 20 cannot compress it. */
function zstdFrame(bytes) {
  const BLOCK_BYTES = 1 << 16;
  const parts = [Buffer.of(0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x38)];
  for (let start = 0; start < bytes.length; start += BLOCK_BYTES) {
    const block = bytes.subarray(start, start + BLOCK_BYTES);
    const header = Buffer.alloc(3);
    header.writeUIntLE(block.length * 8 + Number(start + BLOCK_BYTES >= bytes.length), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}

export async function redHatFiles(documents, { day = "2024-06-02", feed = "vex" } = {}) {
  const tar = pack();
  const bytes = buffer(tar);
  for (const document of documents) tar.entry({ name: pathOf(document) }, JSON.stringify(document));
  tar.finalize();
  const name = `csaf_vex_${day}.tar.zst`;
  return { [`redhat/${feed}/${name}`]: zstdFrame(await bytes), [`redhat/${feed}/archive_latest.txt`]: name };
}

/** A provider's directory, with a hash beside each document. */
export function providerFiles(documents, folder = "csaf/acme") {
  const files = { [`${folder}/changes.csv`]: changesOf(documents) };
  for (const document of documents) {
    const text = JSON.stringify(document);
    files[`${folder}/${pathOf(document)}`] = text;
    files[`${folder}/${pathOf(document)}.sha512`] = `${hash("sha512", text)}  ${pathOf(document)}\n`;
  }
  return files;
}

/** Each row is `[id, CVE, package, version, release]`. */
export function updateInfo(rows) {
  const updates = rows.map(
    ([id, cve, name = "glibc", version = "2.34", release = "52.amzn2023.0.10"]) => `
    <update type="security" status="final"><id>${id}</id><title>An update for ${name} &amp; more</title>
      <issued date="2024-04-25 16:40"/><updated date="2024-06-01 00:00"/><severity>Important</severity>
      <references><reference href="https://cve.example/${cve}" id="${cve}" type="cve"/></references>
      <pkglist><collection><package arch="x86_64" epoch="0" name="${name}" release="${release}" version="${version}"/></collection></pkglist>
    </update>`,
  );
  return gzipSync(`<?xml version="1.0"?><updates>${updates.join("")}</updates>`);
}

export const amazonFiles = (rows) => ({ "amazon/al2023/repodata/updateinfo.xml.gz": updateInfo(rows) });

/** Amazon's live layout. `url` is where the upstream is served. */
export function amazonUpstream(url, rows) {
  const lists = { al2: "2/core/latest/x86_64", al2023: "al2023/core/mirrors/latest/x86_64" };
  const repositories = Object.entries(lists).map(([name, list]) => {
    const file = updateInfo(rows.map(([id, ...rest]) => [`${id}-${name}`, ...rest]));
    const entry = `<checksum type="sha256">${hash("sha256", file)}</checksum><location href="repodata/updateinfo.xml.gz"/>`;
    return {
      [`amazon/${list}/mirror.list`]: `${url}/amazon/guids/${name}/\n`,
      [`amazon/guids/${name}/repodata/repomd.xml`]: `<repomd><data type="updateinfo">${entry}</data></repomd>`,
      [`amazon/guids/${name}/repodata/updateinfo.xml.gz`]: file,
    };
  });
  return Object.assign({}, ...repositories);
}

/** `products` maps a name to its releases, each `[name, end of security support, end of extended support]`. */
export function endOfLifeFiles(products) {
  const result = Object.entries(products).map(([name, releases]) => ({
    name,
    label: name,
    releases: releases.map(([release, eolFrom, eoesFrom]) => ({
      name: release,
      releaseDate: "2020-01-01",
      eolFrom,
      eoesFrom,
    })),
  }));
  return { "endoflife/api-v1-products-full.json": JSON.stringify({ total: result.length, result }) };
}

/** The three vendors' upstreams that need no setting, with one record each. */
export const vendorUpstreams = async (url) => ({
  ...(await redHatFiles([redHatVex("CVE-2024-1000")])),
  ...amazonUpstream(url, [["ALAS-2024-1", "CVE-2024-1000"]]),
  ...endOfLifeFiles({ "alpine-linux": [["3.16", "2024-05-23"]] }),
});
