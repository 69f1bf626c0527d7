/** What a route answers. `render` turns it into bytes. */
export type Reply = {
  headers?: Record<string, string>;
  /** This answer must not be cached, whatever the route's time. */
  transient?: boolean;
  status?: number;
  /** In place of the route's time. */
  cacheSeconds?: number;
} & (
  | { /** What stands between `success` and `timestamp`. */ members: object }
  | { /** The same as pieces of JSON text, without braces. */ spliced: (string | Buffer)[] }
  | { /** A whole body, with neither; text is JSON already. */ document: object | string }
  | { text: string | Buffer; /** Its media type. */ type: string }
);
