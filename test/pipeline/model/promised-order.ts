import type { Message } from './one-at-a-time.js';

/** The earliest and the latest time, in microseconds, that a message has left in the tables. */
export type Times = Map<string, { first: number; last: number }>;

/**
 * Messages that share a key, or look up a row that one of them writes, must commit in the order of their arrival, and
 * get rising times. Says where they did not.
 * @param messages in the order of their arrival
 * @param committed their ids, in the order of their commits
 */
export function breachesOfOrder(ordered: boolean, messages: Message[], committed: string[], times: Times): string[] {
  const places = new Map(committed.map((id, place) => [id, place]));
  const earlier = new Map<string, { id: string; wrote: boolean }[]>();
  const breaches = new Set<string>();

  for (const { rows, lookups } of messages) {
    const [{ m: id, x: key }] = rows;
    const shared: [string, boolean][] = ordered && key ? [[`the key ${key}`, true], ...lookups] : [...lookups];

    for (const [what, wrote] of shared) {
      const others = earlier.get(what) ?? [];
      earlier.set(what, [...others, { id, wrote }]);

      for (const other of others.filter((other) => wrote || other.wrote)) {
        const pair = `${other.id} and ${id} share ${what}`;
        if (Number(places.get(other.id)) > Number(places.get(id))) breaches.add(`${pair}, and committed out of order`);
        if (Number(times.get(other.id)?.last) >= Number(times.get(id)?.first))
          breaches.add(`${pair}, and their times do not rise`);
      }
    }
  }
  return [...breaches].slice(0, 5);
}
