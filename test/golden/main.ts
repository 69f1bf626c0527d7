// Records the answers on the corpus into a file, to compare two builds with diff:
//   npm run golden -- before.txt ../old-checkout/dist/cli/main.js
//   npm run golden -- after.txt
import { writeFileSync } from "node:fs";
import { recordAnswers } from "./record.js";
import { corpusScenario, sampleScenario } from "./subjects.js";
import { asTranscript } from "./transcript.js";

const [file, program] = process.argv.slice(2);
const scenario = await (process.env.GOLDEN === "sample" ? sampleScenario() : corpusScenario());
const answers = await recordAnswers({ ...scenario, program });
writeFileSync(file, asTranscript(answers));
console.log(`Recorded ${Object.keys(answers).length} answers in ${file}.`);
