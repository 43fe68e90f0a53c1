import { readFileSync } from 'node:fs';

export const TYPES = ['transfer', 'instalment', 'payout'] as const;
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
