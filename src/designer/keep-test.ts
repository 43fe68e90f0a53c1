import { join } from 'node:path';
import type { Installation } from '../admin/installation.js';
import { describeTable, listTables } from '../admin/types/describe-table.js';
import { nameOf } from '../authoring/init/draft.js';
import { loadTests } from '../authoring/testing/load-tests.js';
import { describeFailures, runTest } from '../authoring/testing/run-test.js';
import { TableRows } from '../authoring/testing/table-rows.js';
import type { Testbed } from '../authoring/testing/testbed.js';
import { typeNamed } from '../definition/config.js';
import type { MessageType } from '../definition/message-type.js';
import { isTableStep, tableTextOf } from '../definition/step.js';
import { Conflict } from '../errors/usage-error.js';
import { quoteTable } from '../postgres/quote.js';
import { asUtf8 } from '../source/formats.js';
import { stringifyJson } from '../values/json/json.js';
import { isTime } from '../values/time/convert-time.js';
import type { Value, ValueObject } from '../values/value.js';
import { applyEdits } from './edits/apply-edits.js';
import { Bare } from './edits/write-value.js';
import { parseText } from './edits/yaml-text.js';
import { findDefinition, saveDefinition } from './files.js';
import { foreignKeys } from './foreign-keys.js';
import { listAt } from './paths.js';
import type { RouteRequest, RouteResult } from './protocol.js';
import { schemaOf } from './reference.js';
import { withTestbed } from './run-tests.js';
import { asTestText } from './samples.js';

const MOST_ROWS = 50;
const DAY_MS = 86_400_000;

type Tables = Record<string, ValueObject[]>;

/** Writes a test that is given the rows which the sample met in `dev`, and expects what it then does. */
export async function keepTest(
  installation: Installation,
  request: RouteRequest<'keepTest'>,
): Promise<RouteResult<'keepTest'>> {
  const { dir } = await installation.config();
  const body = asTestText(request.body);

  return withTestbed(dir, async (testbed, config) => {
    const type = typeNamed(config, request.type);
    const contentType = type.source.encoding ? asUtf8(request.contentType) : request.contentType;
    const path = fileFor(dir, type);
    const { text: old = '', version = null } = findDefinition(dir, path) ?? {};
    const index = listAt(parseText(old).data, ['tests']).length;

    await testbed.reset();
    const given = await givenRows(installation, testbed, type);
    const withTest = (event: object, expect: object) => {
      const when = [{ send: type.name, text: body, contentType, ...event }];
      const value = { name: request.name, given: unlessEmpty(written(given)), when, expect: unlessEmpty(expect) };
      return applyEdits(old, [{ kind: 'insert', at: ['tests', index], value }], schemaOf('test'));
    };

    async function run(text: string, withEvents = true): Promise<string[]> {
      const file = join(dir, path);
      const test = (await loadTests(config, { drafts: new Map([[file, text]]) })).findLast(
        ({ location }) => location.file === file,
      );
      await testbed.reset();
      return test ? describeFailures(await runTest(testbed, withEvents ? test : { ...test, events: [] })) : [];
    }

    const plain = withTest({}, {});
    await run(plain, false);
    const before = await allRows(testbed);
    const { status, reason } = await testbed.send(type.name, Buffer.from(body), { contentType });
    const first = await allRows(testbed);
    const published = testbed.published.map(({ type, sent }) => ({ type, status: sent?.status }));

    // What differs in a second run, such as a UUID, cannot be expected.
    await run(plain, false);
    const again = await testbed.send(type.name, Buffer.from(body), { contentType });
    const rows = written(expectedRows(before, first, await allRows(testbed), type));

    const text = withTest(
      status === 'success' ? {} : { status, reason: reason === again.reason ? reason : undefined },
      { rows: unlessEmpty(rows), published: unlessEmpty(published) },
    );
    const failures = await run(text);
    if (failures.length > 0) throw new Conflict(`Such a test would fail, so none was written.\n${failures.join('\n')}`);

    saveDefinition(dir, path, text, version);
    return { path };
  });
}

/** Rows that a file gives to all its tests would clash with those of `dev`, so such a file gets a second beside it. */
function fileFor(dir: string, { name }: MessageType): string {
  const stem = `tests/${name.replace(/[^\w.-]+|^\./g, '_')}`;
  const givesRows = parseText(findDefinition(dir, `${stem}.yaml`)?.text ?? '').valueAt(['given']) !== undefined;
  return givesRows ? `${stem}.kept.yaml` : `${stem}.yaml`;
}

/** The rows that `dev` has, beyond those of schema.sql, in the tables that the type looks in. Parents come first. */
async function givenRows(installation: Installation, testbed: Testbed, type: MessageType): Promise<Tables> {
  const db = await installation.database();
  const inDev = new TableRows(db, type.timezone);
  const given: Tables = {};
  const seen = new Set<string>();

  async function add(table: string, isRead: boolean): Promise<void> {
    const facts = await describeTable(installation, { table });
    const name = nameOf(facts);
    if (seen.has(name)) return;
    if (isRead) seen.add(name);
    for (const { parentNames } of await foreignKeys(db, table)) await add(parentNames[1], true);
    if (!isRead) return;

    const computed = facts.columns.filter(({ definition }) => / stored( not null)?$/.test(definition));
    const keyOf = (row: ValueObject) => stringifyJson(facts.keys[0]?.map((column) => row[column] ?? null) ?? row);
    const known = new Set((await testbed.rows(table)).map(keyOf));
    const all = await inDev.query(`select * from ${quoteTable(facts)} limit ${known.size + MOST_ROWS + 1}`);
    const rows = all.filter((row) => !known.has(keyOf(row)));

    if (rows.length > MOST_ROWS)
      throw new Conflict(`${name} has over ${MOST_ROWS} rows in \`dev\`, too many to give to a test.`);
    if (rows.length > 0)
      given[name] = rows.map((row) => without(row, (column) => computed.some((each) => each.name === column)));
  }

  const steps = type.tenancy?.schema ? [] : type.allSteps.filter(isTableStep);
  for (const step of steps) await add(tableTextOf(step), step.kind !== 'insert');
  for (const check of type.checks) if (check.kind === 'references') await add(tableTextOf(check), true);
  return given;
}

async function allRows(testbed: Testbed): Promise<Tables> {
  const names = (await listTables({ database: async () => testbed.db })).map(({ name }) => name);
  const tables: Tables = {};
  for (const name of names.filter((each) => each.includes('.')))
    tables[name.replace(/^public\./, '')] = await testbed.rows(name);
  return tables;
}

/** The tables that changed, less the columns that will be different another time. */
function expectedRows(before: Tables, first: Tables, second: Tables, type: MessageType): Tables {
  const isNow = (value: Value = null) =>
    isTime(value) && Math.abs(Date.parse(JSON.parse(stringifyJson(value))) - Date.now()) < 2 * DAY_MS;
  const volatile = type.allSteps
    .flatMap((step) => [...('set' in step ? step.set : []), ...('setOnInsert' in step ? step.setOnInsert : [])])
    .filter(({ formula }) => formula.reads.perDelivery);

  const changed = Object.entries(first).filter(
    ([table, rows]) => rows.length <= 2 * MOST_ROWS && stringifyJson(rows) !== stringifyJson(before[table] ?? []),
  );
  return Object.fromEntries(
    changed.map(([table, rows]) => {
      const differs = (column: string) => (row: ValueObject, index: number) =>
        isNow(row[column]) ||
        stringifyJson(row[column] ?? null) !== stringifyJson(second[table]?.[index]?.[column] ?? null);
      const varies = (column: string) => volatile.some(({ name }) => name === column) || rows.some(differs(column));
      return [table, rows.map((row) => without(row, varies))];
    }),
  );
}

function without(row: ValueObject, isLeftOut: (column: string) => boolean): ValueObject {
  return Object.fromEntries(Object.entries(row).filter(([column]) => !isLeftOut(column)));
}

/** JSON is YAML, and keeps every digit of a number. */
function written(tables: Tables): object {
  const cell = (value: Value) => (typeof value === 'string' ? value : new Bare(stringifyJson(value)));
  const row = (values: ValueObject) =>
    Object.fromEntries(Object.entries(values).map(([column, value]) => [column, cell(value)]));
  return Object.fromEntries(Object.entries(tables).map(([table, rows]) => [table, rows.map(row)]));
}

function unlessEmpty(collection: object): object | undefined {
  return Object.values(collection).some((value) => value !== undefined) ? collection : undefined;
}
