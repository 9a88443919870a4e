// Signs calls with the vendors' own libraries, so that the tests need no Node. To make calls.json again:
//
//   cd "$(mktemp -d)" && npm install --prefix . @sanity/webhook @contentful/node-apps-toolkit
//   node REPOSITORY/tests/cms/vendors/signed/sign.mjs
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const SANITY = "@sanity/webhook";
const CONTENTFUL = "@contentful/node-apps-toolkit";
const require = createRequire(`${process.cwd()}/`);
const { encodeSignatureHeader } = require(SANITY);
const { signRequest } = require(CONTENTFUL);

const SIGNED_AT = Date.parse("2025-03-01T09:00:00.123Z");
const PATH = "/v1/app/hooks/news";
const PLAIN = '{"title":"The harbour bridge reopens"}';
const NON_ASCII = '{\n  "title": "橋が再開 🌉 café\u2028\\u00e9"\n}\n';

async function sanity(name, body, secret = "only-for-tests") {
  const headers = { "sanity-webhook-signature": await encodeSignatureHeader(body, SIGNED_AT, secret) };
  return { name, secret, path: PATH, headers, body };
}

function contentful(name, { path = PATH, body = PLAIN, headers = {}, context }) {
  const secret = "only-for-tests_+/=".padEnd(64, "0");
  const signature = signRequest(secret, { method: "POST", path, headers, body }, SIGNED_AT, context);
  return { name, secret, path, headers: { ...headers, ...signature }, body };
}

const versionOf = (name) => JSON.parse(readFileSync(`node_modules/${name}/package.json`)).version;

const calls = {
  libraries: { [SANITY]: versionOf(SANITY), [CONTENTFUL]: versionOf(CONTENTFUL) },
  sanity: [
    await sanity("plain", PLAIN),
    await sanity("non-ASCII body", NON_ASCII),
    await sanity("non-ASCII secret", PLAIN, "テスト用の合言葉"),
  ],
  contentful: [
    contentful("plain", {}),
    contentful("non-ASCII body", { body: NON_ASCII }),
    contentful("query", { path: `${PATH}?site=a:b&next=%2Fnews+1&note=it's(ok)!*~` }),
    contentful("empty query", { path: `${PATH}?` }),
    contentful("second question mark", { path: `${PATH}?a=1?b=2` }),
    contentful("colon and escapes", { path: "/v1/app/hooks/news:ja%20%E6%A9%8B@[1],a=b" }),
    contentful("extra headers", {
      headers: {
        "Content-Type": "application/vnd.contentful.management.v1+json",
        "X-Contentful-Topic": "ContentManagement.Entry.publish",
        "X-Contentful-Webhook-Name": " Café; news: all ",
        "X-Contentful-Webhook-Request-Attempt": "2",
      },
      context: { crn: "crn:contentful:::content:spaces/s/environments/master/entries/e", spaceId: "s", envId: "master" },
    }),
  ],
};
writeFileSync(new URL("calls.json", import.meta.url), `${JSON.stringify(calls, null, 2)}\n`);
