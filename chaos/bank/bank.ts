import { readFileSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export const TYPES = ['transfer', 'instalment', 'payout', 'refund'] as const;
export type TypeName = (typeof TYPES)[number];

export const ACCOUNTS = 500;
export const CONTRACTS = 500;
export const OPENING_CENTS = 1_000_000;
/** As in the definitions. */
export const RETRY = { attempts: 4, delaysMs: [100, 300] };

const read = (path: string) => readFileSync(new URL(path, import.meta.url), 'utf8');

export const DEFINITIONS = TYPES.map((type) => read(`types/${type}.yaml`));

export const SCHEMA = `${read('schema.sql')}
  insert into accounts select id, ${OPENING_CENTS} / 100 from generate_series(1, ${ACCOUNTS}) id;
  insert into contracts select generate_series(1, ${CONTRACTS});`;

/** Two ways to write a transfer's debit, which have the same result by different plans. */
const DEBITS = ['$findPayer.balance - amount', '$target.balance - amount'] as const;

/** Goes from either version of a site's config to the other. */
export async function changeConfig(siteDir: string): Promise<void> {
  const [path, draft] = [join(siteDir, 'config/types/transfer.yaml'), join(siteDir, 'draft')];
  const text = await readFile(path, 'utf8');
  const [from, to] = text.includes(DEBITS[0]) ? DEBITS : [DEBITS[1], DEBITS[0]];

  // A worker may be reading it.
  await writeFile(draft, text.replace(from, to));
  await rename(draft, path);
}
