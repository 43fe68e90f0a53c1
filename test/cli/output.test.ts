import { expect, test } from 'vitest';
import { printable, table } from '../../src/cli/output.js';

const HOSTILE = 'a\u001b[2J\u009b\u202e\r\né';

test('control characters are printed as escapes', () => {
  expect(printable(HOSTILE)).toBe('a\\u001b[2J\\u009b\\u202e\\r\\né');
});

test('escaping does not change what a JSON text means', () => {
  expect(JSON.parse(printable(JSON.stringify(HOSTILE)))).toBe(HOSTILE);
});

test('columns line up after escaping', () => {
  expect(table(['ID', 'N'], [['a\nb', 1]])).toEqual(['ID    N', 'a\\nb  1']);
});
