import type { ProjectFile } from './project-files.js';

const SETTINGS = `# Dates, and timestamps that have no offset, are read in this zone.
timezone: UTC
`;

const SCHEMA = `-- Your tables. \`rowgate dev\` and \`rowgate test\` apply this file; \`rowgate worker\` never does.

create table if not exists customers (
  id bigint generated always as identity primary key,
  email text not null unique,
  name text
);
`;

const TYPE = `type: customer.saved
description: Adds a customer, or renames the one that has this email address.

source:
  fields:
    email: { type: text, required: true }
    name: text

steps:
  - name: saveCustomer
    upsert: customers
    match: { email: LOWER(email) }
    set: { name: name }
`;

const SAMPLE = `{ "email": "Orders@Corner-Cafe.example", "name": "Corner Cafe" }
`;

const TESTS = `tests:
  - name: a customer is added once, and then renamed
    when:
      - send: customer.saved
        file: ../samples/customer.json
      - send: customer.saved
        body: { email: orders@corner-cafe.example, name: Corner Bakery }
    expect:
      rows:
        customers:
          - { email: orders@corner-cafe.example, name: Corner Bakery }

  - name: a message with no email address is a dead letter
    when:
      - send: customer.saved
        body: { name: Corner Cafe }
        status: failed
        reason: email
    expect:
      rows:
        customers: []
`;

/** A project with one type, and tests that pass. */
export const STARTER: readonly ProjectFile[] = [
  { path: 'rowgate.yaml', content: SETTINGS, kind: 'settings' },
  { path: 'schema.sql', content: SCHEMA },
  { path: 'types/customer.saved.yaml', content: TYPE, kind: 'type' },
  { path: 'samples/customer.json', content: SAMPLE },
  { path: 'tests/customer.saved.yaml', content: TESTS, kind: 'test' },
];
