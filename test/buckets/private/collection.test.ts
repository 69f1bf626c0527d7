import { Type } from "@sinclair/typebox";
import { expect, test } from "vitest";
import { PrivateCollection } from "../../../buckets/private/collection.js";
import { Lake } from "../../support/lake.js";

const PEOPLE = new PrivateCollection("people", Type.Object({ address: Type.String(), follows: Type.Number() }));

async function bucketWith(text) {
  const { bucket } = (await Lake.open()).store;
  await bucket.create("private/people/1/0000000001.json", Buffer.from(text));
  return bucket;
}

test("a valid document is read, with any members that a later release added", async () => {
  const stored = { address: "a@example.com", follows: 1, later: true };
  expect(await PEOPLE.readAll(await bucketWith(JSON.stringify(stored)))).toEqual([stored]);
});

test("a deleted document is left out", async () => {
  const bucket = await bucketWith('{"address":"a@example.com","follows":1}');
  await PEOPLE.document(bucket, 1).update(() => null);
  expect(await PEOPLE.readAll(bucket)).toEqual([]);
});

test.each([
  ["a member of the wrong type", '{"address":"a@example.com","follows":"1"}', "/follows: Expected number"],
  ["a missing member", '{"address":"a@example.com"}', "/follows"],
  ["text that is cut short", '{"address":"a@example.com', "it is not JSON"],
])("%s is an error that names the file and does not quote it", async (_, text, cause) => {
  const document = PEOPLE.document(await bucketWith(text), 1);
  for (const { message } of await Promise.all(
    [document.read(), document.update(() => null)].map((call) => call.catch((error) => error)),
  )) {
    expect(message).toMatch(new RegExp(`people/1/0000000001.json .* is damaged: ${cause}`));
    expect(message).not.toContain("a@example.com");
  }
});
