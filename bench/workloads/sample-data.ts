import { createHash } from 'node:crypto';
import type { Message } from './workload.js';

/** Gives a whole number from 1 to `most`. */
export type Pick = (most: number) => number;

export const PRODUCTS = 1000;

export const PRODUCT_TABLE = `
  create table products (id serial primary key, sku text not null unique, price numeric(12, 2) not null);
  insert into products (sku, price) select 'SKU-' || n, (100 + n * 7) / 100.0 from generate_series(1, ${PRODUCTS}) n;
  analyze products;`;

export function centsOf({ sku, quantity }: { sku: string; quantity: number }): number {
  return (100 + Number(sku.slice('SKU-'.length)) * 7) * quantity;
}

export function money(cents: number): string {
  return (cents / 100).toFixed(2);
}

/** The Park-Miller generator. */
export function seededPick(seed: number): Pick {
  let state = seed;
  return (most) => {
    state = (state * 48_271) % 2_147_483_647;
    return (state % most) + 1;
  };
}

/** Makes messages from a fixed seed. Their ids are scattered like random UUIDs, which is the hard case for an index. */
export function generate<Body>(
  count: number,
  make: (pick: Pick, number: number) => Omit<Message<Body>, 'id'>,
): Message<Body>[] {
  const pick = seededPick(20_270_101);

  return Array.from({ length: count }, (_, index) => ({
    id: createHash('md5').update(String(index)).digest('hex'),
    ...make(pick, index + 1),
  }));
}

/** Sums `amountOf` for each key. */
export function totals<T>(items: readonly T[], keyOf: (item: T) => string, amountOf: (item: T) => number) {
  const sums = new Map<string, number>();
  for (const item of items) sums.set(keyOf(item), (sums.get(keyOf(item)) ?? 0) + amountOf(item));
  return [...sums];
}
