import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { inject } from "vitest";
import { freePort } from "../../cli/server/ports.js";
import { guarded, scratchFolder, until } from "./processes.js";

export const HAS_MINIO = inject("minio") !== null;

const [user, password] = ["vulnlake-test", "vulnlake-test-secret"];

/** A real S3 server with one bucket. Its credentials go into the environment, where child processes find them too. */
export async function startMinio() {
  Object.assign(process.env, { AWS_ACCESS_KEY_ID: user, AWS_SECRET_ACCESS_KEY: password, AWS_SESSION_TOKEN: "" });
  Object.assign(process.env, {
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  });
  const port = await freePort();
  const env = {
    MINIO_UPDATE: "off",
    MINIO_BROWSER: "off",
    MINIO_CALLHOME_ENABLE: "off",
    MINIO_ROOT_USER: user,
    MINIO_ROOT_PASSWORD: password,
  };
  const stop = await guarded(inject("minio"), ["server", scratchFolder(), "--address", `127.0.0.1:${port}`], port, env);
  const endpoint = `http://127.0.0.1:${port}`;
  const client = new S3Client({ endpoint, region: "us-east-1", forcePathStyle: true });
  await until("MinIO", () => client.send(new CreateBucketCommand({ Bucket: "lake" })).catch(() => null));
  client.destroy();
  let prefixes = 0;
  return { endpoint, stop, newBucket: () => `s3://lake/store-${++prefixes}` };
}
