// A thread that keeps a server busy with heavy requests and stalled uploads, until it is terminated.
import { request } from "node:http";
import { workerData } from "node:worker_threads";

const { url, inputs, stalledUploads } = workerData;

function bodyOf({ json, form }) {
  if (json) return JSON.stringify(json);
  const body = new FormData();
  body.set("sbom", new Blob([JSON.stringify(form)]), "sbom.json");
  return body;
}

async function keepSending(input) {
  const body = bodyOf(input);
  for (;;) {
    const signal = input.leavesAfter ? AbortSignal.timeout(input.leavesAfter) : null;
    try {
      const response = await fetch(url + input.path, {
        method: "POST",
        body,
        signal,
        headers: { "accept-encoding": "identity" },
      });
      await response.body.pipeTo(new WritableStream());
      if (![200, 413, 503].includes(response.status)) throw new Error(`${input.path} answered ${response.status}`);
    } catch (error) {
      if (!signal?.aborted) throw error;
    }
  }
}

const mostOfAnUpload = Buffer.alloc(59 << 20, " ");
for (let started = 0; started < stalledUploads; started++) {
  const upload = request(`${url}/api/v1/sbom/scan`, { method: "POST", headers: { "content-length": 60 << 20 } });
  upload.on("response", () => upload.destroy()).on("error", () => undefined);
  upload.write(mostOfAnUpload);
}
await Promise.all(inputs.map(keepSending));
