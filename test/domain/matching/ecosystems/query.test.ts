import { expect, test } from "vitest";
import { parsePurl } from "../../../../domain/matching/ecosystems/purl.js";
import { queryOfPurl } from "../../../../domain/matching/ecosystems/query.js";

test.each([
  ["pkg:npm/@babel/core@7.0.0#packages/core", {}, "@babel/core 7.0.0"],
  ["pkg:maven/org.x/y@1.0?type=jar", {}, "org.x:y 1.0"],
  ["pkg:golang/github.com/a/b@v2.0.0#v2", {}, "github.com/a/b/v2 v2.0.0"],
  ["pkg:golang/github.com/a/b@v1.0.0#sub", {}, "github.com/a/b/sub v1.0.0, github.com/a/b v1.0.0"],
  ["pkg:pypi/flask", { version: "1.0" }, "flask 1.0"],
  ["pkg:deb/debian/libc6@2.36-9+b1?upstream=glibc@2.36-9+deb12u4", {}, "glibc 2.36-9+deb12u4"],
  ["pkg:deb/debian/zlib1g@1.2.11-2?epoch=1&upstream=zlib", {}, "zlib 1:1.2.11-2"],
  ["pkg:deb/debian/bsdutils@1%3A2.36-8", { source: { name: "util-linux", version: "2.36-8" } }, "util-linux 2.36-8"],
  [
    "pkg:rpm/rocky/bind-libs@9.11-16.el8?epoch=32&upstream=bind-9.11-16.el8.src.rpm",
    {},
    "bind 32:9.11-16.el8, bind-libs 32:9.11-16.el8",
  ],
  ["pkg:rpm/redhat/bind-libs@9.11-16.el8", { version: "32:9.11-16.el8" }, "bind-libs 32:9.11-16.el8"],
  ["pkg:npm/old@npm:real@1.0.0", {}, "real 1.0.0"],
  ["pkg:npm/widget@1.0.0(react@18.2.0)", {}, "widget 1.0.0"],
  ["pkg:pypi/django[argon2]@==4.2", {}, "django 4.2"],
  ["pkg:golang/std@go1.21.5", {}, "stdlib go1.21.5"],
  ["pkg:apk/wolfi/libssl3@3.1-r0?upstream=openssl", {}, "libssl3 3.1-r0, openssl 3.1-r0"],
  [
    "pkg:deb/debian/linux-image-amd64@6.1.76-1?upstream=linux-signed-amd64@6.1.76+1",
    {},
    "linux 6.1.76-1, linux-signed-amd64 6.1.76+1",
  ],
])("%s with hints %j is looked up as %s", (purl, hints, expected) => {
  const { names } = queryOfPurl(parsePurl(purl), hints);
  expect(names.map(({ name, version }) => `${name} ${version}`).join(", ")).toBe(expected);
});

test.each([
  ["pkg:generic/openssl@3.0.0", "unsupported"],
  ["pkg:rpm/fedora/curl@8.2.1-1.fc39", "unsupported"],
  ["pkg:deb/curl@7.88.1-10", "unidentified"],
])("%s gives the doubt %s", (purl, kind) => expect(queryOfPurl(parsePurl(purl)).kind).toBe(kind));
