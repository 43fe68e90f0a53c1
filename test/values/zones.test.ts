import { expect, test } from 'vitest';
import { timezone } from '../../src/definition/schema/common.js';
import { toTimestamp } from '../../src/values/time/convert-time.js';
import { timePrinter } from '../../src/values/time/time-format.js';
import { createDatabase } from '../support/database.js';

const ZONE = 'Europe/Berlin';

test.each([
  ['Sun, 01 Mar 2026 09:00:00 GMT', 'DY, DD MON YYYY HH24:MI:SS "GMT"'],
  ['2026-03-01 09:00 UTC', 'YYYY-MM-DD HH24:MI" UTC"'],
  ['2026-03-01T04:00-05:00', 'YYYY-MM-DDTHH24:MI-05:00'],
  ['2026-03-01 10:00 GMT+01:00', 'YYYY-MM-DD HH24:MI "GMT"OF'],
])('%s is read and printed in the zone that its format names', (text, format) => {
  const time = toTimestamp(text, ZONE, format);

  expect(time.toString()).toBe('2026-03-01T09:00:00Z');
  expect(timePrinter(format)(time, ZONE)).toBe(format.includes('MON') ? text.toUpperCase() : text);
});

test.each([
  '2026-03-01T04:00:00-05:00[America/New_York]',
  '20260301T090000Z',
  '20260301T1000',
  '20260301T110000.0+0200',
])('%s needs no format', (text) => expect(toTimestamp(text, ZONE).toString()).toBe('2026-03-01T09:00:00Z'));

test('a zone in brackets with no offset is not passed over', () => {
  expect(() => toTimestamp('2026-03-01T10:00:00[Asia/Tokyo]', ZONE)).toThrow('is not a timestamp');
});

test("of Postgres's abbreviations, only those for UTC may be a timezone", async ({ onTestFinished }) => {
  const db = await createDatabase();
  onTestFinished(() => db.drop());

  const names = (await db.rows('select abbrev from pg_timezone_abbrevs order by 1')).flat();
  expect(names.filter((name) => timezone.safeParse(name).success)).toEqual(['GMT', 'UCT', 'UTC', 'ZULU']);
});
