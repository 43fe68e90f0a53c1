import { generate, totals } from './sample-data.js';
import type { Workload } from './workload.js';

export interface Deposit {
  readonly reference: string;
  readonly account: string;
  readonly amount: number;
}

/** Deposits go to the accounts with ids up to this one. As many again are there for other types. */
export const ACCOUNTS = 2000;

export const DEPOSIT_SOURCE = `
source:
  fields: { reference: text, account: text, amount: integer }`;

/** Looks a row up and writes it, in a table that other types and an application can share. */
export const deposits: Workload<Deposit> = {
  name: 'deposits',
  broker: 'rabbitmq',
  concurrency: 8,

  schema: `
    create table accounts (
      id integer primary key, name text not null unique, balance bigint not null default 0, visits integer default 0);
    insert into accounts (id, name) select n, 'account' || n from generate_series(1, ${2 * ACCOUNTS}) n;
    analyze accounts;
    create table receipts (reference text not null);`,

  definition: `${DEPOSIT_SOURCE}
steps:
  - { name: lookUpAccount, seek: accounts, match: { name: account } }
  - { name: deposit, update: accounts, match: { name: account }, set: { balance: $lookUpAccount.balance + amount } }
  - { name: addReceipt, insert: receipts, set: { reference: reference } }
`,

  backlog: (count) =>
    generate(count, (pick, number) => ({
      body: { reference: `R${number}`, account: `account${pick(ACCOUNTS)}`, amount: pick(100) },
    })),

  async handle(query, { reference, account, amount }) {
    await query('update accounts set balance = balance + $2 where name = $1', [account, amount]);
    await query('insert into receipts values ($1)', [reference]);
  },

  expected: (applied) => [
    {
      query: `select name, balance from accounts where id <= ${ACCOUNTS} and balance <> 0`,
      rows: totals(
        applied,
        ({ body }) => body.account,
        ({ body }) => body.amount,
      ),
    },
    { query: 'select reference from receipts', rows: applied.map(({ body }) => [body.reference]) },
  ],
};
