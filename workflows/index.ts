export { ingest } from "./ingest/ingest.js";
export { ingestSource } from "./ingest/ingest-source.js";
export { cleanUp, compact, rebuild } from "./publish/maintenance.js";
export { publish } from "./publish/publish.js";
export { recompute } from "./publish/recompute.js";
export { map } from "./publish/map.js";
export { digest, sendDigest, welcome } from "./notifications/mail.js";
export { deliver, webhooks } from "./notifications/webhooks.js";
