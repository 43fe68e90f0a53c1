import type { ValueObject } from '../../values/value.js';
import { compareRows } from './compare-rows.js';
import type { Expectation, Failure, TestCase } from './test-case.js';
import type { Testbed } from './testbed.js';

export async function checkExpectation(testbed: Testbed, expectation: Expectation): Promise<Failure[]> {
  const { kind, location } = expectation;
  const expected = kind === 'errors' ? expectation.rows.map(withPartialMessage) : expectation.rows;
  const [subject, actual] = await observe(testbed, expectation);

  const ordered = kind === 'query' || kind === 'published' || kind === 'calls';
  const details = compareRows(expected, actual, { ordered, timezone: testbed.config.settings.timezone });
  return details.length === 0 ? [] : [{ location, message: `${subject} are not as expected`, details }];
}

/** A message that was published to one of the types must succeed, unless the test gives it a `status`. */
export function unexpectedFailures({ published }: Testbed, { expectations, location }: TestCase): Failure[] {
  const expected = expectations.find(({ kind }) => kind === 'published')?.rows ?? [];

  return published.flatMap(({ type, sent }, index) => {
    if (!sent || sent.status === 'success' || sent.status === 'duplicate' || expected[index]?.status) return [];

    const details = sent.reason === undefined ? [] : [`Reason: ${sent.reason}`];
    return { location, message: `The published ${type}: expected success, found ${sent.status}`, details };
  });
}

async function observe(testbed: Testbed, expectation: Expectation): Promise<[subject: string, rows: ValueObject[]]> {
  switch (expectation.kind) {
    case 'table':
      return [`The rows of ${expectation.table}`, await testbed.rows(expectation.table)];
    case 'query':
      return ['The rows of the query', await testbed.query(expectation.sql)];
    case 'errors':
      return ['The errors', await testbed.rows(`${testbed.db.schemaName}.errors`)];
    case 'calls':
      return ['The calls', testbed.calls];
    case 'published':
      return [
        'The published messages',
        testbed.published.map(({ sent, ...message }) => ({ ...message, status: sent?.status ?? null })),
      ];
  }
}

function withPartialMessage(error: ValueObject): ValueObject {
  return typeof error.message === 'string' ? { ...error, message: { contains: error.message } } : error;
}
