import { describe, expect, test } from 'vitest';
import { compileFormula } from '../../src/formula/compile.js';
import { names, run, scope } from './sample.js';

function gives(cases: Record<string, string>, timezone = 'UTC'): void {
  test.each(Object.entries(cases))('%s gives %s', (formula, result) => {
    expect(run(formula, { timezone })).toBe(result);
  });
}

describe('operators', () => {
  gives({
    '1 - 2 - 3': '-4',
    '9007199254740992 + 1': '9007199254740993',
    '1e21 + 1e-7': '1000000000000000000000.0000001',
    '0 * -1': '0',
    '1 / 3 * 3': '0.9999999999999999999999999999999999',
    '1 / 0': 'error',
    'NULL / 0': 'NULL',
    'TRUE + 1': 'error',
    "'it''s' || nothing & \"!\"": "it's!",
    "'a -- b' // a comment": 'a -- b',
    'not 1 > 2 and false or true': 'true',
    'NOT (1 + 1) > 3': 'true',
    'NOT NULL': 'NULL',
    'TRUE OR 1 / 0': 'true',
    "'\uffff' < '😀'": 'true',
    'lines = FROM_JSON(\'[{"quantity": 2.0}, {"quantity": 5}, {}]\')': 'true',
    "FROM_JSON('[1]') = FROM_JSON('[\"1\"]')": 'false',
    'lines < lines': 'error',
  });
});

describe('names', () => {
  gives({
    'S1 & s2 & unitPrice & `Unit price`': 'Ada19.9919.9919.99',
    'lines.quantity': '[2,5,null]',
    'SUM(lines.quantity) + lines[1].quantity + line.quantity': '14',
    'lines[4].quantity': 'NULL',
    'lines[-1]': 'NULL',
    'lines[1.5]': 'error',
    'doc["b c"] & doc.firstName & doc["b" & " c"]': '1x1',
    'doc.kind.length': 'NULL',
    '$find.id + $target.balance + $row.number + $$rate + $message.attempt': '53',
    '$message.headers["x-tenant"] & $message.body.op & $message.routingKey': 'acmeca.b',
    'COALESCE($later.id, $write.id, OUTCOME($later), ROWCOUNT($later), ERRORCODE($find))': 'NULL',
    'OUTCOME($find) & ROWCOUNT($find) & MATCHED($find) & INSERTED($find)': 'many23false',
    'ERRORCODE($write) & ERRORMSG($write)': '23505No',
    'ISPRESENT(nothing) & ISPRESENT(absent) & ISPRESENT(country)': 'truefalsefalse',
    'ISPRESENT(lines[1].quantity) & ISPRESENT(lines[3].quantity) & ISPRESENT(doc.firstName)': 'truefalsetrue',
  });

  test("a workflow's words and a task's properties ignore case", () => {
    const words = new Map([['SUCCEEDED', () => 7]]);
    const steps = new Map([['load', { slot: 0, columns: ['id'] }]]);

    expect(run('$load.ID = succeeded', { words, steps })).toBe('true');
  });
});

describe('nothing reaches JavaScript', () => {
  gives({
    constructor: 'NULL',
    'COALESCE(doc.__proto__, doc.constructor, doc["to" & "String"], $find.constructor, $target.__proto__)': 'NULL',
    'lines["len" & "gth"]': 'error',
    'COALESCE(NOW().epochSeconds, (1 / 3).d, TODAY()["epoch" & "Days"])': 'NULL',
    'doc + 1': 'error',
    'FROM_JSON(\'{"__proto__": 12345678901234567890}\').__proto__': '12345678901234567890',
  });
});

describe('functions at their edges', () => {
  gives({
    'IN(1, 2, NULL)': 'NULL',
    'IN(5, lines.quantity)': 'true',
    'SWITCH(NULL, NULL, 1)': 'NULL',
    'IFERROR(NULL, 1)': 'NULL',
    'DIFFERS(NULL, NULL)': 'false',
    "LEFT('a', NULL)": 'NULL',
    "LEFT('a', -1)": 'error',
    "RIGHT('a😀', 9) & RIGHT('a😀') & RIGHT('a', 0) & MID('a😀b', 3) & MID('a', 1e30, 1)": 'a😀😀b',
    "FIND('b', '😀bb', 3) & FIND('x', 'a')": '30',
    "SUBSTITUTE('a.a', '.', '$&') & SUBSTITUTE('a', '', 'x') & SUBSTITUTE('a', 'a', 'x', 2)": 'a$&aaa',
    "LPAD('abc', 2) & LPAD('x', 4, '😀-')": 'abc😀-😀x',
    "REGEX_REPLACE('😀b', '', '-') & REGEX_REPLACE('ab', '(a)(x)?', '$2$1$$')": '-😀-b-a$b',
    "REGEX_EXTRACT('a', 'a', 1)": 'error',
    "REGEX_MATCH('a', '(' & '')": 'error',
    "ROUND(-2.5) & ' ' & ROUND(1250, -2) & ' ' & TRUNC(-1299, -2) & ' ' & ROUND(-0.4)": '-3 1300 -1200 0',
    'ROUND(1.5, 1e50) & ROUND(1.5, -1e50)': '1.50',
    'MOD(5.5, 0.4)': '0.3',
    "SUM(SPLIT('', ',')) & COUNT(NULL) & SUM(NULL)": '00',
    "TO_DATE('2/30/2007', 'MM/DD/YYYY')": 'error',
    "TO_DATE('31-jan-27 12:05 am', 'DD-MON-RR HH:MI AM')": '2027-01-31T00:05:00Z',
    "TO_DATE(20270131, 'YYYYMMDD')": '2027-01-31',
    "TO_DATE('2027111', 'YYYYMMDD')": 'error',
    "DATEDIFF('2027-01-31', '2027-02-28', 'months') & DATEDIFF('2027-03-15', '2027-02-16', 'month')": '10',
    "DATEDIFF('2027-01-02 10:00', '2027-01-01 09:00', 'day')": '-1',
    "DATEADD('2027-01-01', 1.5, 'day')": 'error',
    "DATEADD('2027-01-01', -1, 'microsecond')": '2026-12-31T23:59:59.999999Z',
    "DATEADD('infinity', 1, 'day') > NOW()": 'true',
  });
});

describe('in a zone whose clocks change', () => {
  gives(
    {
      "DATEADD('2026-03-07 12:00', 1, 'day')": '2026-03-08T12:00:00-04:00',
      "DATEADD('2026-03-07 12:00', 24, 'hours')": '2026-03-08T13:00:00-04:00',
      "DATEDIFF('2026-03-08', '2026-03-09', 'hour')": '23',
      "TRUNC(TO_DATE('2026-01-01T03:00:00Z'))": '2025-12-31',
      "TO_CHAR('2026-07-01T00:00:00.123456Z', 'DD HH12:MI:SS.FF3 pm TZH:TZM')": '30 08:00:00.123 pm -04:00',
      "TO_CHAR('2026-07-01 00:30', 'DD\"T\"HH24:MI\"Z\"') & TO_CHAR('2026-03-08 02:30', ' HH24:MIZ')":
        '01T04:30Z 07:30Z',
      "TO_DATE('2026-07-01T04:00Z', 'YYYY-MM-DD\"T\"HH24:MI\"Z\"') = TO_DATE('2026-07-01')": 'true',
    },
    'America/New_York',
  );
});

describe('what could blow up', () => {
  gives({
    "VALUE('1e999999')": 'error',
    "VALUE('1e-99999999999999999999')": 'error',
    '1e999 * 10': 'error',
    "LPAD('', 1e9)": 'error',
    "SUBSTITUTE(LPAD('', 1e5), ' ', LPAD('', 1e5))": 'error',
    "REGEX_REPLACE(LPAD('', 1e3), ' ', LPAD('', 1e5))": 'error',
    "REGEX_MATCH(LPAD('!', 5000, 'a'), '^(a+)+$')": 'false',
    "DATEADD('2027-01-01', 1e400, 'year')": 'error',
    'FROM_EPOCH(1e30)': 'error',
  });
});

describe("a user's function", () => {
  const functions = {
    double: (value: unknown) => BigInt(value as number) * 2n,
    later: () => Promise.reject(new Error('too late')),
    broken() {
      throw new Error('no rate');
    },
  };

  test('is called in any case, and makes the formula volatile', () => {
    expect(run('DOUBLE(9007199254740991)', { functions })).toBe('18014398509481982');
    expect(compileFormula('double(1)', { ...names, functions }).reads.volatile).toBe(true);
  });

  test.each([
    ['broken()', 'broken: no rate'],
    ['later()', 'later: A promise cannot be used as a value.'],
  ])('%s is an error of the formula', (formula, message) => {
    expect(() => compileFormula(formula, { ...names, functions }).evaluate(scope)).toThrow(message);
    expect(run(`ISERROR(${formula})`, { functions })).toBe('true');
  });
});
