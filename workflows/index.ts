export { ingest } from "./ingest.js";
export { ingestSource } from "./ingest-source.js";
export { cleanUp, compact, rebuild } from "./maintenance.js";
export { publish } from "./publish.js";
export { recompute } from "./recompute.js";
export { map } from "./map.js";
export { digest, sendDigest, welcome } from "./mail.js";
export { deliver, webhooks } from "./webhooks.js";
