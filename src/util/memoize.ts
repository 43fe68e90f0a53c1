const MOST_KEPT = 500;

/** Remembers what was compiled from a text. The texts may come from messages, so the memory is bounded. */
export function memoize<Result, Text extends string | number = string>(
  compile: (text: Text) => Result,
): (text: Text) => Result {
  const kept = new Map<Text, Result>();

  return (text) => {
    let result = kept.get(text);
    if (result === undefined) {
      result = compile(text);
      if (kept.size >= MOST_KEPT) kept.clear();
      kept.set(text, result);
    }
    return result;
  };
}

/** Has `compile` run once for each object, and keeps the result for as long as the object lives. */
export function memoizeByObject<Key extends object, Result>(compile: (key: Key) => Result): (key: Key) => Result {
  const kept = new WeakMap<Key, Result>();

  return (key) => {
    const known = kept.get(key);
    return known ?? (kept.set(key, compile(key)).get(key) as Result);
  };
}
