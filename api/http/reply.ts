import type { JsonPiece } from "../../features/cves/lookup.js";

/** What a route answers. `render` turns it into bytes. */
export type Reply = ReplyOptions & (EnvelopeBody | SerialisedEnvelopeBody | DocumentBody | TextBody | ChunkedBody);

export type ChunkedReply = ReplyOptions & ChunkedBody;

interface ReplyOptions {
  status?: number;
  headers?: Record<string, string>;
  /** Forbids caching this answer, whatever the route's `cacheSeconds`. */
  transient?: boolean;
  /** Overrides the route's `cacheSeconds`. */
  cacheSeconds?: number;
}

/** The usual JSON envelope, `{"success": true, ...members, "timestamp": ...}`. */
interface EnvelopeBody {
  members: object;
}

/** The same envelope, with its members given as pieces of JSON text, without the outer braces. */
interface SerialisedEnvelopeBody {
  jsonPieces: JsonPiece[];
}

/** A JSON body without the envelope. A string is taken to be JSON already. */
interface DocumentBody {
  document: object | string;
}

/** A body of any other kind. */
interface TextBody {
  text: string | Buffer;
  /** The media type. */
  type: string;
}

/** A whole body that may be too large for one buffer. One chunk may be in the list many times. */
interface ChunkedBody {
  chunks: Uint8Array[];
  /** The media type. */
  type: string;
}
