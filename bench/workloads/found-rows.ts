import { generate } from './sample-data.js';
import type { Workload } from './workload.js';

interface Notice {
  readonly reference: string;
  readonly list: number;
  readonly member: number;
}

export const FOUND_ROWS = 5000;
const LISTS = 10;

/** A small message that reads much: it loops over the members of a list, and writes a row for one of them. */
export const foundRows: Workload<Notice> = {
  name: 'found-rows',
  broker: 'rabbitmq',
  concurrency: 8,

  schema: `
    create table members (list integer, number integer, email text not null, primary key (list, number));
    insert into members select list, number, list || '.' || number || '@example.com'
      from generate_series(1, ${LISTS}) list, generate_series(1, ${FOUND_ROWS}) number;
    analyze members;
    create table notices (reference text not null, email text not null);`,

  definition: `
source:
  fields: { reference: text, list: integer, member: integer }
steps:
  - name: findMembers
    seek: members
    match: { list: list }
    on:
      many: { then: continue }
  - name: eachMember
    forEach: $findMembers
    as: found
    steps:
      - name: addNotice
        when: found.number = member
        insert: notices
        set: { reference: reference, email: found.email }
`,

  backlog: (count) =>
    generate(count, (pick, number) => ({
      body: { reference: `R${number}`, list: pick(LISTS), member: pick(FOUND_ROWS) },
    })),

  async handle(query, { reference, list, member }) {
    const text = 'insert into notices select $1, email from members where list = $2 and number = $3';
    await query(text, [reference, list, member]);
  },

  expected: (applied) => [
    {
      query: 'select reference, email from notices',
      rows: applied.map(({ body }) => [body.reference, `${body.list}.${body.member}@example.com`]),
    },
  ],
};
