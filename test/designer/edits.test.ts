import { describe, expect, test } from 'vitest';
import { jsonSchemaOf, type SchemaKind } from '../../src/definition/json-schema.js';
import { applyEdits } from '../../src/designer/edits/apply-edits.js';
import { parseText } from '../../src/designer/edits/yaml-text.js';
import { jumpTargets } from '../../src/designer/jump-targets.js';
import type { Edit, Path } from '../../src/designer/protocol.js';

const schemas = { type: jsonSchemaOf('type'), workflow: jsonSchemaOf('workflow') };
const path = (dotted: string): Path => dotted.split('.').map((key) => (/^\d+$/.test(key) ? Number(key) : key));
const lines = (...all: string[]) => `${all.join('\n')}\n`;

function edited(text: string, kind: Edit['kind'], at: string, rest: object = {}): string {
  const file: SchemaKind = text.includes('tasks:') ? 'workflow' : 'type';
  return applyEdits(text, [{ kind, at: path(at), ...rest } as Edit], schemas[file]);
}

describe('setting', () => {
  const step = lines('steps:', '  - name: a  # first', '    set: { x: 1 }');

  test.each([
    ['steps.0.set.y', "'a, b'", '    set: { x: 1, y: "\'a, b\'" }'],
    ['steps.0.set.x', '1.50', '    set: { x: 1.50 }'],
    ['steps.0.set.x', '007', '    set: { x: "007" }'],
    ['steps.0.set.x', 'IF(a, b)', '    set: { x: "IF(a, b)" }'],
    ['steps.0.when', '5', '    when: "5"'],
    ['steps.0.when', 'true', '    when: true'],
    ['steps.0.when', "a = 'No. #1: x'", '    when: "a = \'No. #1: x\'"'],
  ])('the formula at %s is %s as it was typed', (at, formula, line) => {
    const text = edited(step, 'setFormula', at, { formula });
    expect(text.split('\n')).toContain(line);
    expect(parseText(text).writtenAt(path(at))).toBe(formula);
  });

  test('what is missing on the way is made, in the order of the schema', () => {
    const text = edited(edited(step, 'set', 'steps.0.on.zero.then', { value: 'nextRow' }), 'set', 'steps.0.insert', {
      value: 't',
    });
    expect(text).toBe(
      lines(
        'steps:',
        '  - name: a  # first',
        '    insert: t',
        '    set: { x: 1 }',
        '    on:',
        '      zero: { then: nextRow }',
      ),
    );
    expect(edited(text, 'remove', 'steps.0.on.zero.then')).not.toContain('on:');
  });

  test('several lines become a block, which takes in no comment', () => {
    const value = 'select 1\nfrom t';
    expect(edited('sql: x # why\nb: 1\n', 'set', 'sql', { value })).toBe('sql: |- # why\n  select 1\n  from t\nb: 1\n');
    expect(edited('sql: x\n  # why\n', 'set', 'sql', { value })).toBe('sql: "select 1\\nfrom t"\n  # why\n');
  });

  test('an empty file, an empty value and an empty list take their first entry', () => {
    expect(edited('# Mine\n', 'set', 'type', { value: 'a' })).toBe('# Mine\ntype: a\n');
    expect(edited('type: # later\nqueue: q\n', 'set', 'type', { value: 'a' })).toBe('type: a # later\nqueue: q\n');
    expect(edited('steps: []', 'insert', 'steps.0', { value: { name: 'a' } })).toBe('steps:\n  - name: a');
    expect(edited('steps:\n  - name: a', 'remove', 'steps.0')).toBe('steps: []');
  });
});

describe('anchors', () => {
  const text = lines(
    'anchors:',
    '  - &on',
    '    zero: { goto: b }',
    'steps:',
    '  - name: a',
    '    on: *on',
    '  - name: b',
    '    on: { <<: *on }',
  );

  test('what comes through an alias or a merge says where it is written', () => {
    for (const at of ['steps.0.on.zero', 'steps.1.on.zero']) {
      expect(parseText(text).anchorOf(path(at))).toEqual({ name: 'on', line: 2, path: path('anchors.0.zero') });
      expect(() => edited(text, 'set', `${at}.log`, { value: true })).toThrow('the anchor &on. Change it at line 2');
      expect(() => edited(text, 'remove', at)).toThrow('the anchor &on');
    }
    expect(parseText(text).anchorOf(path('steps.1.on.one'))).toBeUndefined();
  });

  test('a rename reaches into an anchor, and an anchor that is in use cannot go', () => {
    expect(edited(text, 'rename', 'steps.1', { name: 'c' })).toBe(
      text.replace('goto: b', 'goto: c').replace('name: b', 'name: c'),
    );
    expect(() => edited(text, 'remove', 'anchors')).toThrow('an anchor that is in use');
  });

  test('a copy has no anchors of its own', () => {
    const copied = edited(lines('steps:', '  - name: a', '    set: &s { x: 1 }'), 'copy', 'steps.0');
    expect(copied).toBe(lines('steps:', '  - name: a', '    set: &s { x: 1 }', '  - name: a2', '    set: { x: 1 }'));
  });
});

describe('renaming', () => {
  const type = (field: string, sku: string, step: string, element = 'line') =>
    lines(
      'source:',
      '  fields:',
      `    ${field}: text`,
      `    lines: { list: { fields: { ${sku}: text } } }`,
      'checks:',
      `  - { name: c, notNull: [${field}] }`,
      'steps:',
      `  - name: ${step}`,
      '    forEach: lines',
      `    as: ${element}`,
      '    steps:',
      '      - name: inner',
      '        when: |',
      `          ${element}.${sku} = ${field} -- no, each, sku`,
      `            AND lines[1].${sku} <> 'no $each'`,
      `        on: { zero: { log: "no {ROWCOUNT($${step})} {lines.${sku}}" } }`,
      '  - name: last',
      `    when: IF($message.body.no, GOTOSTEP('${step}'))`,
    );
  const original = type('no', 'sku', 'each');

  test('follows into formulas, placeholders and jumps, and not into texts, comments or namesakes', () => {
    expect(edited(original, 'rename', 'source.fields.no', { name: 'id' })).toBe(type('id', 'sku', 'each'));
    expect(edited(original, 'rename', 'source.fields.lines.list.fields.sku', { name: 'code' })).toBe(
      type('no', 'code', 'each'),
    );
    expect(edited(original, 'rename', 'steps.0', { name: 'loop' })).toBe(type('no', 'sku', 'loop'));
    expect(edited(original, 'rename', 'steps.0.as', { name: 'it' })).toBe(type('no', 'sku', 'each', 'it'));
  });

  test('a name that is no plain word gets backticks', () => {
    const text = edited('source: { fields: { a_b: text } }\nid: AB & S1\n', 'rename', 'source.fields.a_b', {
      name: 'not',
    });
    expect(text).toBe('source: { fields: { not: text } }\nid: "`not` & S1"\n');
  });

  test('a name that is taken, or that would change what a formula reads, is refused', () => {
    expect(() => edited(original, 'rename', 'steps.0', { name: 'inner' })).toThrow('"inner" is taken');
    expect(() => edited(original, 'rename', 'source.fields.no', { name: 'line' })).toThrow('would read something else');
  });

  test('within a copy, steps refer to the copies', () => {
    const { steps } = parseText(edited(original, 'copy', 'steps.0')).data as any;
    expect(steps.map(({ name }) => name)).toEqual(['each', 'each2', 'last']);
    expect(steps[0].steps[0].on.zero.log).toContain('$each)');
    expect(steps[1].steps[0]).toMatchObject({
      name: 'inner2',
      on: { zero: { log: 'no {ROWCOUNT($each2)} {lines.sku}' } },
    });
  });
});

test('a number that would lead elsewhere once its step or field is gone becomes its name', () => {
  const steps = lines(
    'steps:',
    '  - { name: a, when: GOTOSTEP(3), on: { one: { goto: 2 } } }',
    '  - name: b',
    '  - name: c',
  );
  expect(edited(steps, 'remove', 'steps.1')).toBe(
    lines('steps:', '  - { name: a, when: GOTOSTEP(2), on: { one: { goto: b } } }', '  - name: c'),
  );
  expect(edited('source: { fields: { a: text, b: text } }\nid: S2\n', 'remove', 'source.fields.a')).toContain('id: b');
});

test('a removed task takes its links with it, and its comment', () => {
  const text = lines(
    'tasks:',
    '  # Goes',
    '  - name: a',
    '  - name: b',
    '    after: [a]',
    '  - name: c',
    '    after: [{ task: a, on: failure }, b]',
  );
  expect(edited(text, 'remove', 'tasks.0')).toBe(lines('tasks:', '  - name: b', '  - name: c', '    after: [b]'));
});

test('a step moves into a loop with its comments, and never into itself', () => {
  const text = lines('steps:', '  - name: loop', '    forEach: x', '  # Mine', '  - name: a # too');
  expect(edited(text, 'move', 'steps.1', { to: path('steps.0.steps.0') })).toBe(
    lines('steps:', '  - name: loop', '    forEach: x', '    steps:', '      # Mine', '      - name: a # too'),
  );
  expect(() => edited(text, 'move', 'steps.0', { to: path('steps.0.steps.0') })).toThrow('into itself');
});

test('a jump backward is offered only to a type with loops', () => {
  const data = { type: 't', steps: [{ name: 'a' }, { name: 'b', steps: [{ name: 'x' }] }, { name: 'c' }] };
  expect(jumpTargets(data, ['steps', 1])).toEqual(['c']);
  expect(jumpTargets({ ...data, loops: { max: 1 } }, ['steps', 1])).toEqual(['a', 'b', 'c']);
});
