// The tokens by which programs and people show who they are. Only their hashes are stored.
import { randomBytes } from "node:crypto";
import { type Static, Type } from "@sinclair/typebox";
import { PrivateCollection } from "../../buckets/private/collection.js";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { ALL_PROJECTS, type Identity, type Role, ROLES, OPERATOR } from "../../domain/access/roles.js";
import { sha256 } from "../../domain/common/canonical-json.js";
import { badRequest, RequestFailed } from "../../domain/common/errors.js";
import type { JsonObject } from "../../domain/common/json.js";
import { shorten } from "../../domain/common/text.js";
import { iso, SECOND } from "../../domain/common/time.js";
import { readChoice, readComingTime, readLine, readLines } from "../../domain/projects/text.js";

/** Every token starts with this, so that another service's credential is never taken for a wrong token. */
export const TOKEN_PREFIX = "vlk_";
/** A server goes by the tokens that it has read for this long, so a removed one stops working within it. */
const REREAD_AFTER = 5 * SECOND;

const TokenSchema = Type.Object({
  name: Type.String(),
  hash: Type.String(),
  role: Type.Union(ROLES.map((role) => Type.Literal(role))),
  projects: Type.Array(Type.String()),
  createdAt: Type.String(),
  createdBy: Type.String(),
  expiresAt: Type.Union([Type.String(), Type.Null()]),
});
type StoredToken = Static<typeof TokenSchema>;

const tokenDocument = (bucket: Bucket) =>
  new PrivateCollection("access", Type.Array(TokenSchema)).document(bucket, "tokens");

const TOKEN_ID = "token:";
export const isTokenIdentity = ({ id }: Pick<Identity, "id">): boolean => id.startsWith(TOKEN_ID);

export interface NewToken {
  name: string;
  role: Role;
  projects: string[];
  expiresAt: string | null;
}

/** Logs name the person behind each change, so a token cannot take the name of this machine's operator. */
function readTokenName(given: unknown): string {
  const name = readLine(given, "A token's name");
  if ([OPERATOR.name, "watch"].includes(name.toLowerCase())) throw badRequest(`The name "${name}" is reserved`);
  return name;
}

/** Reads what a token is to allow, or throws. A misspelt member is refused, since the token would allow too much. */
export function readNewToken(
  { name, role, projects = [ALL_PROJECTS], expires, ...others }: JsonObject,
  now: number,
): NewToken {
  const [stray] = Object.keys(others);
  if (stray !== undefined) throw badRequest(`A token has no "${shorten(stray, 40)}"`);
  const patterns = readLines(projects, "The projects");
  if (patterns.length === 0) throw badRequest("A token needs at least one project, or *");
  return {
    name: readTokenName(name),
    role: readChoice(role, ROLES, "role"),
    projects: patterns,
    expiresAt: expires === undefined ? null : readComingTime(expires, "expires", iso(now)),
  };
}

export class Tokens {
  private known: { readAt: number; byHash: Promise<Map<string, StoredToken>> } | undefined;

  constructor(private readonly bucket: Bucket) {}

  /** Stores a new token, and returns it. It cannot be shown again. */
  async add(wanted: NewToken, createdBy: string, now: number): Promise<string> {
    const token = TOKEN_PREFIX + randomBytes(32).toString("base64url");
    await tokenDocument(this.bucket).update((stored) => {
      if (stored?.some(({ name }) => name === wanted.name))
        throw new RequestFailed("conflict", `There is a token "${wanted.name}" already`, { code: "NAME_TAKEN" });
      return [...(stored ?? []), { ...wanted, hash: sha256(token), createdAt: iso(now), createdBy }];
    });
    return token;
  }

  async list(): Promise<Omit<StoredToken, "hash">[]> {
    const stored = await tokenDocument(this.bucket).read();
    return (stored ?? []).map(({ hash: _, ...shown }) => shown);
  }

  async remove(name: string): Promise<void> {
    await tokenDocument(this.bucket).update((stored) => {
      if (!stored?.some((token) => token.name === name))
        throw new RequestFailed("not_found", `There is no token "${name}"`, { code: "NOT_FOUND" });
      return stored.filter((token) => token.name !== name);
    });
    this.known = undefined;
  }

  /** Returns who holds a token, or null if it was never issued, was removed or has expired. */
  identify(token: string, now: number): Promise<Identity | null> {
    return this.identityWithId(TOKEN_ID + sha256(token), now);
  }

  /** The same by the id of a token's identity, which a session and a follow keep in place of the token. */
  async identityWithId(id: string, now: number): Promise<Identity | null> {
    const hash = id.slice(TOKEN_ID.length);
    const askedAt = performance.now();
    const recent = await this.readSince(askedAt - REREAD_AFTER);
    // A token that was added a moment ago works at once.
    const token = recent.get(hash) ?? (await this.readSince(askedAt)).get(hash);
    if (!token || (token.expiresAt !== null && token.expiresAt < iso(now))) return null;
    return { id, name: token.name, grants: [{ role: token.role, projects: token.projects }] };
  }

  /** Returns the tokens from a read that began no earlier than a time. Callers that overlap share one read. */
  private readSince(time: number): Promise<Map<string, StoredToken>> {
    if (this.known && this.known.readAt >= time) return this.known.byHash;
    const byHash = tokenDocument(this.bucket)
      .read()
      .then((stored) => new Map((stored ?? []).map((token) => [token.hash, token])));
    const known = { readAt: performance.now(), byHash };
    this.known = known;
    byHash.catch(() => (known.readAt = -Infinity));
    return byHash;
  }
}
