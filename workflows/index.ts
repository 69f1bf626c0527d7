export { ingest } from "./ingest/ingest.js";
export { ingestSource } from "./ingest/ingest-source.js";
export { cleanUp, compact, rebuild } from "./publish/maintenance.js";
export { publish } from "./publish/publish.js";
export { map, recompute } from "./publish/followers.js";
export { digest, sendDigest, welcome } from "./notifications/mail.js";
export { deliver, webhooks } from "./notifications/webhooks.js";
export { followProjects } from "./projects/follow.js";
export { projects } from "./projects/projects.js";
