// One small SBOM in the two forms that are not JSON.

export const CYCLONEDX_XML = `<?xml version="1.0"?>
<bom xmlns="http://cyclonedx.org/schema/bom/1.5">
  <metadata><component type="application" bom-ref="shop"><name>shop</name></component></metadata>
  <components>
    <component type="library" bom-ref="a"><name>a</name><version>1.0.0</version><purl>pkg:npm/a@1.0.0</purl></component>
    <component type="library" bom-ref="j"><name><![CDATA[jquery]]></name><version>1.0.0</version><purl>pkg:npm/jquery@1.0.0</purl></component>
    <component type="library" bom-ref="t"><name>t</name><version>3.0.0</version><scope>excluded</scope><purl>pkg:npm/t@3.0.0</purl></component>
  </components>
  <dependencies>
    <dependency ref="shop"><dependency ref="a"><dependency ref="j"/></dependency><dependency ref="t"/></dependency>
  </dependencies>
</bom>
`;

const spdxPackage = (name, version) => `PackageName: ${name}
SPDXID: SPDXRef-${name}
PackageVersion: ${version}
PackageComment: <text>Two lines,
PackageVersion: 9.9.9</text>
ExternalRef: PACKAGE-MANAGER purl pkg:npm/${name}@${version}
FileName: ./${name}.js
SPDXID: SPDXRef-File-${name}
`;

export const SPDX_TAG_VALUE = `## A comment
SPDXVersion: SPDX-2.3
SPDXID: SPDXRef-DOCUMENT
PackageName: shop
SPDXID: SPDXRef-shop
${spdxPackage("a", "1.0.0")}${spdxPackage("jquery", "1.0.0")}${spdxPackage("t", "3.0.0")}
Relationship: SPDXRef-DOCUMENT DESCRIBES SPDXRef-shop
Relationship: SPDXRef-shop DEPENDS_ON SPDXRef-a
Relationship: SPDXRef-a DEPENDS_ON SPDXRef-jquery
Relationship: SPDXRef-t DEV_DEPENDENCY_OF SPDXRef-shop
`;
