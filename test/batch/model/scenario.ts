import fc from 'fast-check';

// A scenario is plain data: `definition.ts` writes it as a type, and `one-at-a-time.ts` runs it without Rowgate.

const often = (usual, rare, weight = 3) => fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });
const sometimes = (value, weight = 3) => often(fc.constant(undefined), value, weight);

/** Few values, so that rows meet. Texts differ in case, and numbers in their scale. */
const text = often(fc.constantFrom('a', 'b', 'c', 'd', 'e', 'A', 'B'), fc.constant(null), 20);
const number = fc.constantFrom(1, 2, 3, 1.04, 1.96);
const amount = often(fc.integer({ min: 0, max: 3 }), fc.constant(-1), 12);

const row = fc.record({
  x: text,
  y: text,
  num: number,
  v: amount,
  items: fc.array(fc.constantFrom('a', 'b', 'c', 'd'), { maxLength: 3 }),
});

const textValue = fc.constantFrom({ field: 'x' }, { field: 'x' }, { field: 'y' }, { item: true }, { seen: 'k' });
const amountValue = fc.constantFrom({ field: 'v' }, { field: 'v' }, { seen: 'v' }, { count: true });

const match = fc.oneof(
  { arbitrary: fc.record({ k: textValue }), weight: 6 },
  { arbitrary: fc.record({ c: textValue }), weight: 2 },
  { arbitrary: fc.record({ n: fc.constant({ field: 'num' }) }), weight: 1 },
  { arbitrary: fc.record({ k: textValue, c: textValue }), weight: 1 },
);

const wholeRow = fc.record({ k: textValue, c: textValue, n: fc.constant({ field: 'num' }), v: amountValue });
const changes = often(
  fc.record({ v: often(amountValue, fc.constant({ bump: true }), 1) }),
  fc.oneof(fc.record({ k: textValue }), fc.record({ c: textValue }), fc.record({ n: fc.constant({ field: 'num' }) })),
);

const action = fc.oneof(
  { arbitrary: fc.constant('continue'), weight: 10 },
  { arbitrary: fc.constant('skipOne'), weight: 5 },
  { arbitrary: fc.constant('nextRow'), weight: 2 },
  { arbitrary: fc.constantFrom('success', 'failed', 'retry'), weight: 1 },
);
const rule = fc.record({
  action,
  log: often(fc.constant(false), fc.constant(true), 8),
  transaction: often(fc.constant('none'), fc.constantFrom('commit', 'rollback'), 6),
});
const failureRule = often(fc.constant({ action: 'nextRow', log: true, transaction: 'rollback' }), rule, 1);

const tableStep = fc.record({
  kind: fc.constantFrom('seek', 'seek', 'insert', 'insert', 'update', 'update', 'upsert', 'delete'),
  table: fc.constantFrom('one', 'one', 'two', 'two', 'three'),
  match,
  wholeRow,
  changes,
  multiple: fc.boolean(),
  onlyIfBelow: sometimes(fc.integer({ min: 1, max: 4 }), 6),
  on: fc.record({ failure: failureRule, zero: rule, one: rule, many: rule }),
});

const step = often(
  tableStep,
  fc.record({ kind: fc.constant('forEach'), steps: fc.array(tableStep, { minLength: 1, maxLength: 2 }) }),
  8,
);

const table = fc.record({
  unique: fc.constantFrom(undefined, undefined, 'k', 'k', 'c', 'lower(k)'),
  rows: fc.subarray(['a', 'b', 'c', 'd', 'e']),
});

export const scenario = fc.record({
  tables: fc.record({ one: table, two: table, three: table }),
  /** From two.k to one.k. */
  foreignKey: sometimes(
    fc.constantFrom('', '', 'on delete cascade on update cascade', 'deferrable initially deferred'),
    2,
  ),
  /** Each row written to three adds to a row of one. */
  trigger: often(fc.constant(false), fc.constant(true), 8),
  commit: fc.constantFrom('row', 'row', 'step', 'message'),
  steps: fc.array(step, { minLength: 2, maxLength: 5 }),
  messages: fc.array(often(fc.tuple(row), fc.array(row, { minLength: 2, maxLength: 4 }), 4), {
    minLength: 8,
    maxLength: 24,
    size: 'max',
  }),
});

export function schemaOf({ tables, foreignKey, trigger }) {
  const statements = Object.entries(tables).map(([name, { unique, rows }]: any) => {
    const seeded = name === 'two' && foreignKey !== undefined ? rows.filter((k) => tables.one.rows.includes(k)) : rows;
    return `
      create table ${name} (k text, c public.citext, n numeric(4, 1), v int check (v between 0 and 6));
      ${unique ? `create unique index on ${name} (${unique});` : ''}
      insert into ${name} select k, upper(k), 1 + place % 3, 1
        from unnest('{${seeded}}'::text[]) with ordinality as seed (k, place);`;
  });

  if (foreignKey !== undefined) {
    statements.push(
      `create unique index on one (k); alter table two add foreign key (k) references one (k) ${foreignKey};`,
    );
  }
  if (trigger) {
    statements.push(`
      create function count_up() returns trigger language plpgsql as
        'begin update one set v = (v * 2 + 1) % 7 where k = new.k; return new; end';
      create trigger count_up before insert or update on three for each row execute function count_up();`);
  }
  return statements.join('\n');
}

/** Names the steps, and ties each value to the step or element that it reads. */
export function resolveSteps(steps, prefix = 's', inLoop = false, earlier: any[] = []) {
  return steps.map((step, index) => {
    const name = `${prefix}${index}`;
    if (step.kind === 'forEach')
      return { name, kind: 'forEach', steps: resolveSteps(step.steps, `${name}_`, true, [...earlier]) };

    const seek = earlier.findLast(({ kind }) => kind === 'seek')?.name;
    const last = earlier.at(-1)?.name;
    const tie = (value) => {
      if (value.item && !inLoop) return { field: 'y' };
      if (value.seen) return seek ? { ...value, step: seek } : { field: value.seen === 'k' ? 'x' : 'v' };
      if (value.count) return last ? { ...value, step: last } : { field: 'v' };
      return value;
    };
    const tieAll = (values) =>
      Object.fromEntries(Object.entries(values).map(([column, value]) => [column, tie(value)]));

    const target = steps[index + 2] && `${prefix}${index + 2}`;
    const on = Object.fromEntries(
      Object.entries(step.on).map(([outcome, rule]: any) => [
        outcome,
        rule.action !== 'skipOne'
          ? rule
          : target
            ? { ...rule, action: 'goto', target }
            : { ...rule, action: 'continue' },
      ]),
    );

    const changing = step.kind !== 'seek' && step.kind !== 'insert';
    const set =
      step.kind === 'insert' ? step.wholeRow : step.kind === 'update' || step.kind === 'upsert' ? step.changes : {};
    const resolved = {
      name,
      kind: step.kind,
      table: step.table,
      match: step.kind === 'insert' ? {} : tieAll(step.match),
      set: tieAll(set),
      multiple: changing && step.multiple,
      onlyIfBelow: changing ? step.onlyIfBelow : undefined,
      on,
    };
    earlier.push(resolved);
    return resolved;
  });
}
