// Every public route, page, view and reading command must answer on the sample as it did when `sample.txt` was recorded.
// After a deliberate change, record it again with `npm test -- golden --update`, and read the diff.
import { expect, test } from "vitest";
import { ROUTES } from "../../api/routes/index.js";
import { requestsAbout } from "./questions.js";
import { recordAnswers } from "./record.js";
import { sampleScenario } from "./subjects.js";
import { asTranscript } from "./transcript.js";

test("the answers on the sample are the recorded ones", { timeout: 600_000 }, async () => {
  await expect(asTranscript(await recordAnswers(await sampleScenario()))).toMatchFileSnapshot("sample.txt");
});

// The routes that need a credential are all asked in test/api/access.test.ts.
test("every public route is asked", async () => {
  const asked = requestsAbout((await sampleScenario()).subjects).map(
    ({ path, body }) => `${body ? "POST" : "GET"} ${path.replace(/^\/api\/v1|\?.*/g, "")}`,
  );
  const isAsked = ({ method, path }) => {
    const pattern = new RegExp(`^${method} ${path.replace(/:\w+/g, "[^/]+").replace(/\*\w+/g, ".+")}$`);
    return asked.some((request) => pattern.test(request));
  };
  expect(ROUTES.filter((route) => !route.role && !isAsked(route)).map(({ path }) => path)).toEqual([]);
});
