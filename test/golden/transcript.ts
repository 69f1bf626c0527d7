/** Writes questions and answers as one text. JSON and HTML are broken into short lines, so that a diff is readable. */
export function asTranscript(answers) {
  const inShortLines = (answer) => answer.replace(/(.{60,}?[,>])(?=["<{])/g, "$1\n");
  return Object.entries(answers)
    .map(([question, answer]) => `=== ${question}\n${inShortLines(answer)}\n`)
    .join("");
}
