import type { Static, TSchema } from "@sinclair/typebox";
import { Errors } from "@sinclair/typebox/errors";
import { isPresent } from "../../domain/common/lists.js";
import type { Bucket } from "../storage/bucket.js";
import { listDocuments, PrivateDocument } from "./document.js";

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
    const versions = await this.newestVersions(bucket);
    return [...versions.keys()].map((id) => this.document(bucket, id));
  }

  /** Returns the id of each of those, with a text that changes whenever the document does. */
  async newestVersions(bucket: Bucket): Promise<Map<string, string>> {
    const prefix = `${this.name}/`;
    const documents = await listDocuments(bucket, prefix);
    return new Map([...documents].map(([name, key]) => [name.slice(prefix.length), key]));
  }

  /** Reads the values of all documents that are not deleted. */
  async readAll(bucket: Bucket): Promise<Static<Schema>[]> {
    const documents = await this.documents(bucket);
    const values = await Promise.all(documents.map((document) => document.read()));
    return values.filter(isPresent);
  }
}
