import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  paginateListObjectsV2,
  PutObjectCommand,
  S3Client,
  S3ServiceException,
} from "@aws-sdk/client-s3";
import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, rename, rm, stat } from "node:fs/promises";
import { dirname } from "node:path";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../../domain/common/errors.js";
import { type Bucket, BucketUnreachable, checkKey, type Listed } from "./bucket.js";

const CONFLICT_ATTEMPTS = 5;

function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

/** Credentials come from the SDK's usual chain: `AWS_*` variables, a profile or a role. */
export class S3Bucket implements Bucket {
  private readonly client: S3Client;
  private readonly name: string;
  private readonly prefix: string;

  constructor(
    readonly location: string,
    endpoint: string | null,
  ) {
    const [name = "", ...folders] = location.slice("s3://".length).split("/").filter(Boolean);
    this.name = name;
    this.prefix = folders.map((folder) => `${folder}/`).join("");
    this.client = new S3Client({
      region: process.env.AWS_REGION ?? process.env.AWS_DEFAULT_REGION ?? "us-east-1",
      followRegionRedirects: true,
      ...(endpoint === null ? {} : { endpoint, forcePathStyle: true }),
      // MinIO drops a kept-alive connection after a 412, which fails the next request on it.
      requestHandler: { httpAgent: { keepAlive: false }, connectionTimeout: 10_000, socketTimeout: 60_000 },
    });
  }

  async read(key: string): Promise<Buffer | null> {
    const body = await this.stream(key);
    return body && buffer(body);
  }

  async write(key: string, body: Buffer): Promise<void> {
    // An emptied object keeps its creator's mark, since that creator may still be retrying.
    const creator = body.length === 0 ? await this.creatorOf(key) : undefined;
    const metadata = creator === undefined ? undefined : { creator };
    await this.client
      .send(new PutObjectCommand({ ...this.address(key), Body: body, Metadata: metadata }))
      .catch(this.explain);
  }

  /** Marks the object as this call's, because a request whose reply was lost is sent again and then finds its own object. */
  async create(key: string, body: Buffer): Promise<boolean> {
    const creator = randomUUID();
    for (let attempt = 1; ; attempt++) {
      try {
        await this.client.send(
          new PutObjectCommand({ ...this.address(key), Body: body, IfNoneMatch: "*", Metadata: { creator } }),
        );
        return true;
      } catch (error) {
        if (statusOf(error) === 412) return (await this.creatorOf(key)) === creator;
        // 409 means that a rival's write was under way; it may yet have failed.
        if (statusOf(error) !== 409 || attempt === CONFLICT_ATTEMPTS) this.explain(error);
      }
    }
  }

  async upload(key: string, path: string): Promise<void> {
    const { size } = await stat(path);
    const body = createReadStream(path);
    await this.client
      .send(new PutObjectCommand({ ...this.address(key), Body: body, ContentLength: size }))
      .catch(this.explain)
      .finally(() => body.destroy());
  }

  async download(key: string, path: string): Promise<string | null> {
    await mkdir(dirname(path), { recursive: true });
    const body = await this.stream(key);
    if (!body) return null;
    const draft = `${path}.${randomUUID()}.draft`;
    try {
      await pipeline(body, createWriteStream(draft, { flush: true }));
      await rename(draft, path);
      return path;
    } finally {
      await rm(draft, { force: true });
    }
  }

  async stream(key: string): Promise<Readable | null> {
    try {
      const body = (await this.client.send(new GetObjectCommand(this.address(key)))).Body as Readable;
      // A reader still gets the error. Without a listener, one that comes before the reader would end the process.
      return body.on("error", () => undefined);
    } catch (error) {
      // A missing bucket is a 404 too, and must not pass for an empty store.
      if (error instanceof S3ServiceException && error.name === "NoSuchKey") return null;
      return this.explain(error);
    }
  }

  async list(prefix: string): Promise<Listed[]> {
    const listed: Listed[] = [];
    const pages = paginateListObjectsV2({ client: this.client }, { Bucket: this.name, Prefix: this.prefix + prefix });
    try {
      for await (const page of pages) {
        for (const { Key = "", Size = 0, LastModified = new Date() } of page.Contents ?? []) {
          listed.push({ key: Key.slice(this.prefix.length), bytes: Size, modifiedAt: LastModified.getTime() });
        }
      }
    } catch (error) {
      this.explain(error);
    }
    return listed;
  }

  async remove(key: string): Promise<void> {
    await this.client.send(new DeleteObjectCommand(this.address(key))).catch(this.explain);
  }

  private async creatorOf(key: string): Promise<string | undefined> {
    try {
      return (await this.client.send(new HeadObjectCommand(this.address(key)))).Metadata?.creator;
    } catch (error) {
      return statusOf(error) === 404 ? undefined : this.explain(error);
    }
  }

  private address(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.name, Key: this.prefix + checkKey(key) };
  }

  private readonly explain: (error: unknown) => never = (error) => {
    throw new BucketUnreachable(`The bucket ${this.location} could not be used: ${messageOf(error)}`, { cause: error });
  };
}
