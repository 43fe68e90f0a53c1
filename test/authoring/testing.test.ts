import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { loadTests } from '../../src/authoring/testing/load-tests.js';
import { describeFailures, runTest } from '../../src/authoring/testing/run-test.js';
import { loadConfig } from '../../src/definition/load.js';
import { testDefinitions, useTestbed } from '../../src/vitest.js';
import { REPOSITORY, temporaryFolder, writeFiles } from '../support/folder.js';

testDefinitions({ config: join(REPOSITORY, 'config') });

const FILES = {
  'schema.sql': `create extension citext;
    create table seeds (id serial primary key, k citext); insert into seeds (k) values ('Seed');
    create table trail (n int generated always as identity, k text, v numeric check (v >= 0), via text);`,
  'rowgate.yaml': 'queues: { shared: { unaccepted: ignore } }',
  'types/mark.yaml': `
    type: mark
    key: k
    retry: { attempts: 3 }
    source: { fields: { k: text, v: decimal, needs: text } }
    steps:
      - { name: find, when: NOT ISNULL(needs), seek: seeds, match: { k: needs }, on: { zero: { endJob: retry } } }
      - { name: mark, insert: trail, set: { k: k, v: v, via: $message.headers.via } }`,
  'types/relay.yaml': `
    type: relay
    queue: shared
    accept: $message.name = 'relay'
    source: { fields: { v: decimal } }
    steps:
      - { name: stamp, script: stamp }
      - { name: pass, publish: mark, body: { k: $stamp.value, v: v } }`,
  'checks/seeded.yaml':
    '{ check: seeded, table: trail, checks: [{ name: known, references: seeds, match: { k: k } }] }',
  'types/load.yaml': `
    type: load
    source: { fields: { k: text } }
    checks: [{ name: known, references: seeds, match: { k: k } }]
    steps: [{ name: add, insert: trail, set: { k: k } }]`,
  'workflows/nightly.yaml':
    '{ workflow: nightly, tasks: [{ name: tell, publish: mark, body: { k: { value: night } } }] }',
  'samples/keys.csv': 'k\nSeed\nlate\n',
  'samples/rows.csv': Buffer.from('k;v\r\nM\xfcller;1,5\r\n', 'latin1'),
};

describe('a YAML test', async () => {
  const dir = temporaryFolder(afterAll, FILES);
  const testbed = await useTestbed({ config: dir, extensions: { scripts: { stamp: () => 'relayed' } } });

  async function failuresOf(yaml: string): Promise<string> {
    writeFiles(dir, { 'tests/t.yaml': `tests:\n  - name: t${yaml}` });
    const [only] = await loadTests(testbed.config);
    return describeFailures(await runTest(testbed, only as never)).join('\n');
  }

  test('sends raw text and files with their content types and headers', async () => {
    const failures = await failuresOf(`
    when:
      - { send: mark, file: ../samples/rows.csv, contentType: text/csv; charset=latin1, headers: { via: ftp } }
      - { send: mark, text: <r><k>x</k><v>2</v></r>, contentType: application/xml }
      - { send: mark, body: { k: y, v: 12345678901234567890.5 } }
      - { send: mark, text: "{", status: failed }
    expect:
      rows: { trail: [{ k: Müller, v: 1.5, via: ftp }, { k: x, v: 2 }, { k: y, v: 12345678901234567890.5 }] }`);
    expect(failures).toBe('');
  });

  test('starts from the rows and sequences that schema.sql left, and generates ids after the given ones', async () => {
    for (let round = 0; round < 2; round++) {
      await testbed.reset();
      expect(await testbed.query(`insert into seeds (k) values ('a') returning id`)).toEqual([{ id: 2 }]);

      await testbed.insert('trail', [{ n: 40 }]);
      await testbed.send('mark', { k: 'a', needs: 'SEED' });
      expect(await testbed.query('select n from trail order by n')).toEqual([{ n: 40 }, { n: 41 }]);
      await testbed.query('delete from seeds');
    }
  });

  test('holds a message behind a retry of its key, and lets other keys go on', async () => {
    const failures = await failuresOf(`
    when:
      - { send: mark, body: { k: a, v: 1, needs: late }, status: [retry, success] }
      - { send: mark, body: { k: a, v: 2 } }
      - { send: mark, body: { k: b, v: 3 } }
      - { send: mark, body: { k: c, needs: never }, status: retry }
      - { send: mark, body: { k: c }, status: waiting }
      - sql: insert into seeds (k) values ('late')
    expect:
      queries: [{ sql: select v from trail order by n, rows: [{ v: 3 }, { v: 1 }, { v: 2 }] }]`);
    expect(failures).toBe('');
  });

  test('routes on a shared queue, and delivers what is published', async () => {
    const failures = await failuresOf(`
    when:
      - { send: shared, name: relay, body: { v: 1 }, type: relay }
      - { send: shared, body: {}, status: ignored }
      - { send: relay, body: { v: -1 } }
    expect:
      rows: { trail: [{ k: relayed }] }
      published: [{ type: mark, body: { k: relayed, v: 1 } }, { queue: mark, status: failed }]
      errors: [{ step: mark, code: "23514", message: trail_v_check }]`);
    expect(failures).toBe('');
  });

  test('runs files, recycling, workflows and static checks', async () => {
    const failures = await failuresOf(`
    when:
      - { run: load, file: ../samples/keys.csv, status: failed, reason: 1 row was rejected }
      - { recycle: load, status: failed }
      - sql: insert into seeds (k) values ('late')
      - recycle: load
      - check: seeded
      - run: nightly
      - { check: seeded, status: failed }
    expect:
      rows: { trail: [{ k: Seed }, { k: late }, { k: night }] }`);
    expect(failures).toBe('');
  });

  test('fails for a dead letter that it does not expect, even of a published message', async () => {
    const failures = await failuresOf(`
    when:
      - { send: mark, body: { v: -1 } }
      - { send: relay, body: { v: -1 } }`);

    expect(failures).toMatch(/t\.yaml:4:9 {2}send mark: expected success, found failed\n {2}Reason: .*trail_v_check/);
    expect(failures).toContain('The published mark: expected success, found failed');
  });

  test('fails for each wrong expectation, with its place', async () => {
    const failures = await failuresOf(`
    when:
      - { send: mark, body: { v: 1 }, status: [retry, success] }
      - { send: mark, body: { v: -1 }, status: failed, reason: something else }
      - { send: mark, body: { v: 2 }, id: message-1, status: failed, reason: another body }
    expect:
      rows: { trail: [{ v: 2 }] }
      errors: []
      published: [{ type: mark }]`);

    expect(failures.match(/t\.yaml:\d+/g)).toEqual([4, 5, 8, 9, 10].map((line) => `t.yaml:${line}`));
    expect(failures).toContain('v: expected 2, found 1');
  });

  test('names an unknown table or column', async () => {
    const when = '\n    when: [{ sql: select }]';

    expect(await failuresOf(`${when}\n    given: { trial: [{}] }`)).toContain('Did you mean "trail"?');
    expect(await failuresOf(`${when}\n    given: { trail: [{ viaa: 1 }] }`)).toContain('Did you mean "via"?');
  });

  test('that drops a table does not spoil the next', async () => {
    await testbed.query('drop table trail');
    await testbed.reset();

    expect(await testbed.send('mark', { k: 'a' })).toMatchObject({ status: 'success' });
  });
});

test('every problem of a test file is reported at once', async () => {
  const dir = temporaryFolder(onTestFinished, {
    'types/mark.yaml': FILES['types/mark.yaml'],
    'tests/t.yaml': `tests:
      - name: t
        when:
          - { send: mrak, body: {} }
          - { send: mark, file: absent.json }
          - { send: mark }
          - { sql: select, status: failed }
        expekt: {}`,
  });

  await expect(loadTests(await loadConfig(dir, {}))).rejects.toThrow(
    /:4:.*Did you mean "mark".*:5:.*cannot be read.*:6:.*exactly one.*:7:.*does not go with.*:8:.*"expect"/s,
  );
});
