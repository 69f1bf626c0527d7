// Keeps computed values, so that each is computed only once.

interface Cache<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/**
 * Returns the value that a Map or WeakMap has for a key, and first computes and stores it if there is none. A value of
 * `undefined` counts as none. `context` is passed on to `compute`, so that a hot path need not allocate a closure.
 */
export function getOrCompute<Key, Value, Context>(
  cache: Cache<Key, Value>,
  key: Key,
  compute: (key: Key, context: Context) => Value,
  context: Context,
): Value {
  const cached = cache.get(key);
  if (cached !== undefined) return cached;
  const value = compute(key, context);
  cache.set(key, value);
  return value;
}

/** Returns a function that gives the results of `compute`, and calls it only once for each argument. */
export function memoize<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const cache = new Map<Key, Value>();
  return (key) => getOrCompute(cache, key, compute, undefined);
}
