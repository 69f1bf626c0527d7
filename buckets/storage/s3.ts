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
import { type Bucket, BucketUnreachable, checkKey, type ListedObject } from "./bucket.js";

const CONFLICT_ATTEMPTS = 5;

function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

/**
 * A bucket in S3 or a compatible service. Credentials come from the SDK's usual chain: `AWS_*` variables, a profile or
 * a role.
 */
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
      // Some other servers refuse the checksum that the SDK would send after a body. Every file has its own SHA-256.
      ...(endpoint === null ? {} : { endpoint, forcePathStyle: true, requestChecksumCalculation: "WHEN_REQUIRED" }),
      // MinIO drops a kept-alive connection after a 412, which fails the next request on it.
      requestHandler: { httpAgent: { keepAlive: false }, connectionTimeout: 10_000, socketTimeout: 60_000 },
    });
  }

  async read(key: string): Promise<Buffer | null> {
    const body = await this.stream(key);
    return body && buffer(body);
  }

  async write(key: string, body: Buffer): Promise<void> {
    // An emptied object keeps its `creator` id, since the call that created it may still be retrying.
    const creator = body.length === 0 ? await this.fetchCreator(key) : undefined;
    const metadata = creator === undefined ? undefined : { creator };
    await this.client
      .send(new PutObjectCommand({ ...this.address(key), Body: body, Metadata: metadata }))
      .catch(this.throwUnreachable);
  }

  /**
   * Stores a random `creator` id with the object. A request whose reply was lost is sent again and then finds that the
   * object exists; the id shows whether it is this call's own.
   */
  async create(key: string, body: Buffer): Promise<boolean> {
    const creator = randomUUID();
    for (let attempt = 1; ; attempt++) {
      try {
        await this.client.send(
          new PutObjectCommand({ ...this.address(key), Body: body, IfNoneMatch: "*", Metadata: { creator } }),
        );
        return true;
      } catch (error) {
        if (statusOf(error) === 412) return (await this.fetchCreator(key)) === creator;
        // 409 means that a rival's write was under way; it may yet have failed.
        if (statusOf(error) !== 409 || attempt === CONFLICT_ATTEMPTS) this.throwUnreachable(error);
      }
    }
  }

  async upload(key: string, path: string): Promise<void> {
    const { size } = await stat(path);
    const body = createReadStream(path);
    await this.client
      .send(new PutObjectCommand({ ...this.address(key), Body: body, ContentLength: size }))
      .catch(this.throwUnreachable)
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
      const reply = await this.client.send(new GetObjectCommand(this.address(key)));
      const body = reply.Body as Readable;
      // A reader still gets the error. Without a listener, one that comes before the reader would end the process.
      return body.on("error", () => undefined);
    } catch (error) {
      // A missing bucket is a 404 too, and must not pass for an empty store.
      if (error instanceof S3ServiceException && error.name === "NoSuchKey") return null;
      return this.throwUnreachable(error);
    }
  }

  async list(prefix: string): Promise<ListedObject[]> {
    const listed: ListedObject[] = [];
    const pages = paginateListObjectsV2({ client: this.client }, { Bucket: this.name, Prefix: this.prefix + prefix });
    try {
      for await (const page of pages) {
        for (const { Key = "", Size = 0, LastModified = new Date() } of page.Contents ?? []) {
          listed.push({ key: Key.slice(this.prefix.length), bytes: Size, modifiedAt: LastModified.getTime() });
        }
      }
    } catch (error) {
      this.throwUnreachable(error);
    }
    return listed;
  }

  async remove(key: string): Promise<void> {
    await this.client.send(new DeleteObjectCommand(this.address(key))).catch(this.throwUnreachable);
  }

  private async fetchCreator(key: string): Promise<string | undefined> {
    try {
      const reply = await this.client.send(new HeadObjectCommand(this.address(key)));
      return reply.Metadata?.creator;
    } catch (error) {
      return statusOf(error) === 404 ? undefined : this.throwUnreachable(error);
    }
  }

  private address(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.name, Key: this.prefix + checkKey(key) };
  }

  private readonly throwUnreachable: (error: unknown) => never = (error) => {
    throw new BucketUnreachable(`The bucket ${this.location} could not be used: ${messageOf(error)}`, { cause: error });
  };
}
