import type { Static, TSchema } from "@sinclair/typebox";
import { Errors } from "@sinclair/typebox/errors";
import { isPresent } from "../../domain/common/lists.js";
import type { Bucket } from "../storage/bucket.js";
import { listDocumentNames, PrivateDocument } from "./document.js";

/**
 * Private documents of one kind, such as webhooks. All private state is declared this way, and is validated on every
 * read.
 */
export class PrivateCollection<Schema extends TSchema> {
  /** `name` starts the documents' keys in the bucket, so it must never change. */
  constructor(
    private readonly name: string,
    private readonly schema: Schema,
  ) {}

  document(bucket: Bucket, id: string | number): PrivateDocument<Static<Schema>> {
    return new PrivateDocument(bucket, `${this.name}/${id}`, (value) => {
      const error = Errors(this.schema, value).First();
      return error ? `${error.path || "/"}: ${error.message}` : null;
    });
  }

  /** Returns every document that was ever written, deleted ones too. */
  async documents(bucket: Bucket): Promise<PrivateDocument<Static<Schema>>[]> {
    const prefix = `${this.name}/`;
    const names = await listDocumentNames(bucket, prefix);
    return names.map((name) => this.document(bucket, name.slice(prefix.length)));
  }

  /** Reads the values of all documents that are not deleted. */
  async readAll(bucket: Bucket): Promise<Static<Schema>[]> {
    const documents = await this.documents(bucket);
    const values = await Promise.all(documents.map((document) => document.read()));
    return values.filter(isPresent);
  }
}
