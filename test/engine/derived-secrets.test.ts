import { expect, test } from 'vitest';
import { journalOf } from '../../src/engine/journal.js';
import { runRow, typeWith } from './run-row.js';

const SECRET = { type: 'text', sensitive: true };
const KEYS = {
  source: {
    fields: {
      iban: SECRET,
      pay: { type: 'decimal', sensitive: true },
      owners: { list: { fields: { name: 'text', card: SECRET } } },
      codes: { list: 'text', sensitive: true },
    },
  },
  variables: { tight: "SUBSTITUTE(iban, ' ', '')", state: "IF(ISNULL(iban), 'absent', 'present')" },
};
const data = {
  iban: 'DE12 3456 7890 1234',
  pay: 4100,
  owners: [{ name: 'annabel', card: '11-22-33' }],
  codes: ['ab-cd-ef'],
};
const FUNCTIONS = { isoForm: (text: unknown) => String(text).replaceAll(' ', '.') };

test.each([
  ["{SUBSTITUTE(iban, ' ', '')}", '***'],
  ['{LEFT(iban, 7)} of {iban}', '*** of ***'],
  ['{MID($$tight, 3, 9)}', '***'],
  ['{pay * 12} a year', '*** a year'],
  ['{isoForm(iban)}', '***'],
  ["{JOIN(SPLIT(COALESCE(iban, ''), ' '), '/')}", '***'],
  ["{UPPER(owners[1].name)} {SUBSTITUTE(JOIN(owners.card, ','), '-', '')}", 'ANNABEL ***'],
  ["{SUBSTITUTE(code, '-', '')}", '***'],
  ["{'Account ' & $$tight & ' is ' & $$state}", 'Account *** is present'],
  ['{RIGHT($$tight, 4)} of {LEN($$tight)}', '1234 of 16'],
])('the log text %s gives %s', async (log, expected) => {
  const look = { name: 'look', seek: 'item', on: { one: { log } } };
  const each = { name: 'each', forEach: 'codes', as: 'code', steps: [look] };
  const { errors } = await runRow(typeWith([each], KEYS, { functions: FUNCTIONS }), { data });
  expect(errors).toEqual([expected]);
});

test('a variable that comes from the journal is masked too', async () => {
  const add = { name: 'add', insert: 'item', set: { k: '$$tight' } };
  const stop = { name: 'stop', seek: 'item', when: "ENDJOB('retry', 'Waiting for ' & $$tight)" };
  const type = typeWith([add, stop], { ...KEYS, commit: 'step' });

  const journal = journalOf((await runRow(type, { data })).row);
  expect((await runRow(type, { data, journal })).row.jobEnd?.reason).toBe('Waiting for ***');
});

test('so is what a formula gave to a write that comes from the journal', async () => {
  const add = { name: 'add', insert: 'item', set: { k: "SUBSTITUTE(iban, ' ', '')" } };
  const stop = { name: 'stop', seek: 'item', when: "ENDJOB('retry', 'Waiting for ' & $add.k)" };
  const type = typeWith([add, stop], { ...KEYS, commit: 'step' });

  const first = await runRow(type, { data, answers: { add: [{ k: 'DE12345678901234' }] } });
  const second = await runRow(type, { data, journal: journalOf(first.row) });
  expect([first, second].map(({ row }) => row.jobEnd?.reason)).toEqual(['Waiting for ***', 'Waiting for ***']);
});
