import fc from 'fast-check';
import { FEATURES, UNOBTRUSIVE } from './features.js';
import * as make from './steps.js';
import { isLookup, MESSAGE, REJECT, USUAL_RULES } from './steps.js';

// A scenario is plain data: `definition.ts` writes it as a type, and `one-at-a-time.ts` runs it without Rowgate.

export const TABLES = ['one', 'two', 'three'];

const often = (usual, rare, weight = 3) => fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });
const sometimes = (value, weight = 3) => often(fc.constant(undefined), value, weight);
const seldom = (weight = 3) => often(fc.constant(false), fc.constant(true), weight);
const choices = (length) => fc.array(fc.nat(999), { minLength: length, maxLength: length });

/** Any element can be shrunk away, even below the least length. */
const listOf = (element, minLength, maxLength) =>
  fc
    .array(fc.option(element, { freq: 100 }), { minLength, maxLength, size: 'max' })
    .map((elements) => elements.filter((each) => each !== null));

/** Few values, so that rows meet. Texts differ in case, and numbers in their scale. */
const text = often(fc.constantFrom('a', 'b', 'c', 'd', 'e', 'A', 'B'), fc.constant(null), 20);

const row = fc.record({
  x: text,
  y: text,
  num: fc.constantFrom(1, 2, 3, 1.04, 1.96),
  v: often(fc.integer({ min: 0, max: 3 }), fc.constant(-1), 12),
  items: fc.array(fc.constantFrom('a', 'b', 'c', 'd'), { maxLength: 3 }),
  /** Rows of different groups have different keys. */
  group: fc.nat(999),
  /** Chooses a step before which the first attempt ends. */
  stop: sometimes(fc.nat(999), 5),
});

const message = often(fc.tuple(row), fc.array(row, { minLength: 2, maxLength: 4 }), 4);

const textValue = fc.constantFrom(make.KEY, make.KEY, { field: 'x' }, { field: 'y' }, { seen: 'k' });
const amountValue = fc.constantFrom(make.AMOUNT, make.AMOUNT, make.SEEN, make.COUNT);
const numberValue = fc.constant({ field: 'num' });

const match = fc.oneof(
  { arbitrary: fc.record({ k: textValue }), weight: 6 },
  { arbitrary: fc.record({ c: textValue }), weight: 2 },
  { arbitrary: fc.record({ n: numberValue }), weight: 1 },
  { arbitrary: fc.record({ k: textValue, c: textValue }), weight: 1 },
);

const changes = often(
  fc.record({ v: often(amountValue, fc.constant(make.BUMP), 1) }),
  fc.oneof(fc.record({ k: textValue }), fc.record({ c: textValue }), fc.record({ n: numberValue })),
);

const rule = fc.record({
  action: fc.oneof(
    { arbitrary: fc.constant('continue'), weight: 10 },
    { arbitrary: fc.constant('skipOne'), weight: 5 },
    { arbitrary: fc.constantFrom('nextRow', 'nextItem'), weight: 3 },
    { arbitrary: fc.constantFrom('success', 'failed', 'retry'), weight: 1 },
  ),
  log: seldom(8),
  transaction: often(fc.constant('none'), fc.constantFrom('commit', 'rollback'), 6),
});

const table = fc.constantFrom('one', 'one', 'two', 'two', 'three');

const flow = {
  on: fc.record({ failure: often(fc.constant(REJECT), rule, 1), zero: rule, one: rule, many: rule }),
  when: sometimes(fc.constantFrom({ above: 1 }, { found: true }, { found: false }, { covered: true }), 8),
};

const changing = {
  ...flow,
  table,
  match,
  multiple: fc.boolean(),
  onlyIfBelow: sometimes(fc.integer({ min: 1, max: 4 }), 6),
};

const tableStep = fc.oneof(
  fc.record({ ...flow, kind: fc.constant('seek'), table, match }),
  fc.record({
    ...flow,
    kind: fc.constant('insert'),
    table,
    set: fc.record({ k: textValue, c: textValue, n: numberValue, v: amountValue }),
  }),
  fc.record({ ...changing, kind: fc.constant('update'), set: changes }),
  fc.oneof(
    fc.record({ ...changing, kind: fc.constant('upsert'), set: changes }),
    fc.record({ ...changing, kind: fc.constant('delete') }),
  ),
);

const statement = fc.constantFrom(...make.statementsOn('one', 'two'), ...make.statementsOn('two', 'one'));
const sqlStep = fc.tuple(statement, fc.record(flow)).map(([step, rest]) => ({ ...step, ...rest }));

const orLoop = (step) => often(step, fc.record({ kind: fc.constant('forEach'), steps: listOf(step, 1, 2) }), 8);

const PAIRS = [
  ['two', 'one'],
  ['three', 'one'],
  ['three', 'two'],
];

const featureOf = (make) =>
  fc.record({
    make,
    pair: often(fc.constant(PAIRS[0]), fc.constantFrom(...PAIRS)),
    picks: choices(6),
    looped: seldom(6),
  });

const tableShape = fc.record({
  unique: sometimes(fc.constantFrom('k', 'k', 'c', 'lower(k)'), 1),
  partitioned: seldom(5),
  letters: often(fc.subarray(['a', 'b', 'c', 'd', 'e']), fc.constant(['a', 'b', 'c', 'd']), 1),
});

const COMMON = {
  tables: fc.record({ one: tableShape, two: tableShape, three: tableShape }),
  commit: fc.constantFrom('row', 'row', 'step', 'message'),
  /** The type has a `key`. */
  ordered: seldom(5),
  /** Rows may ask for a second attempt. */
  stops: seldom(2),
  /** How many parts the messages arrive in. */
  deliveries: fc.constantFrom(1, 1, 2, 3),
  /** The worker goes ahead of its claims, as in a long backlog. */
  expectsNewIds: fc.boolean(),
  /** Where the random steps go among those of the features. */
  places: choices(6),
  groups: fc.constant(1),
  messages: listOf(message, 10, 20),
};

const anyFeature = featureOf(fc.constantFrom(...Object.values(FEATURES)));

/** Random table steps, on tables with nothing but constraints. */
export const plainTables = {
  ...COMMON,
  features: fc.constant([]),
  steps: listOf(orLoop(tableStep), 2, 5),
};

export const withSqlSteps = { ...plainTables, steps: listOf(orLoop(often(sqlStep, tableStep, 1)), 2, 4) };

const named = (name?: string) => (name ? featureOf(fc.constant(FEATURES[name])) : anyFeature);

/** A feature and its own steps. Anything more could make the type run singly, and hide what it does in a batch. */
export function featureAlone(name?: string) {
  const shape = { letters: ['a', 'b', 'd'] };
  return {
    ...COMMON,
    tables: fc.constant({ one: shape, two: shape, three: shape }),
    features: fc.tuple(named(name)),
    steps: fc.constant([]),
  };
}

export function featureAmongOthers(name?: string) {
  return {
    ...COMMON,
    features: fc.oneof(fc.tuple(named(name)), fc.tuple(named(name), anyFeature)),
    steps: listOf(orLoop(often(tableStep, sqlStep, 5)), 0, 3),
  };
}

/** Enough rows to fill several slices, and for failures to use up a transaction's savepoints. */
export const LARGE = { messages: listOf(message, 250, 450), groups: fc.constantFrom(5, 40, 200) };

/** Commits in mid-flow, and few messages, since each runs by itself. */
export const INTERRUPTED = {
  commit: fc.constantFrom('step', 'step', 'step', 'step', 'row', 'message'),
  ordered: fc.constant(false),
  stops: fc.constant(true),
  messages: listOf(message, 5, 7),
};

const logMiss = { on: { zero: { action: 'nextItem', log: true, transaction: 'none' } } };
const SAFE_AMOUNT = { v: { value: 3 } };

/** A loop that logs each element which `two` lacks, and writes by the others. */
export const missingElements = {
  ...COMMON,
  ...INTERRUPTED,
  stops: fc.constant(false),
  commit: fc.constantFrom('row', 'step', 'message'),
  tables: fc.constant(Object.fromEntries(TABLES.map((name) => [name, { letters: ['a', 'b', 'c', 'd'] }]))),
  features: fc.tuple(featureOf(fc.constant(UNOBTRUSIVE))),
  messages: listOf(fc.tuple(row), 2, 3),
  steps: fc
    .tuple(
      fc.constantFrom(
        make.seek('two', logMiss),
        make.seek('two', logMiss),
        make.query('select k, v from two where k = :k order by k, v', logMiss),
        make.update('two', SAFE_AMOUNT, logMiss),
      ),
      fc.constantFrom(
        make.update('two', SAFE_AMOUNT),
        make.insert('two', SAFE_AMOUNT),
        make.sql('update two set v = (v + 1) % 7, writer = :m where k = :k'),
        make.insert('one', SAFE_AMOUNT),
      ),
    )
    .map((steps) => [{ kind: 'forEach', steps }]),
};

export const scenarios = (parts) => fc.record(parts).map(assemble).filter(isValid);

/** Postgres refuses ON CONFLICT on a table with a unique key that can be deferred. */
const isValid = ({ schema, steps }) =>
  !schema.includes('unique (k) initially deferred') || !(schema + JSON.stringify(steps)).includes('on conflict');

function assemble(given) {
  const features = given.features.map(({ make, pair: [table, other], picks, looped }, index) => {
    const left = [...picks];
    const feature = make({ table, other, own: `f${index}`, pick: (...all) => all[(left.pop() ?? 0) % all.length] });
    return looped && feature.steps.length > 0
      ? { ...feature, steps: [{ kind: 'forEach', steps: feature.steps }] }
      : feature;
  });

  const loose = features.flatMap(({ steps }) => steps);
  for (const [index, step] of given.steps.entries()) loose.splice(given.places[index] % (loose.length + 1), 0, step);

  const outlivesTransaction = features.some((feature) => feature.outlivesTransaction);
  const seesCommits = features.some((feature) => feature.seesCommits);
  const commit = seesCommits && given.commit === 'step' ? 'row' : given.commit;
  const references = features.some((feature) => feature.references);
  const migration = features.map((feature) => feature.migration ?? '').join('');
  const misfit = features.find((feature) => feature.misfit)?.misfit;
  const stops = given.stops && !given.ordered;
  // A last step that never runs, so that an attempt can also end after all the others.
  if (stops || loose.length === 0) loose.push(make.seek('three', { when: { never: true } }));
  const steps = resolveSteps(loose, {
    mayCommit: !outlivesTransaction && !seesCommits,
    mayRetry: !given.ordered,
    // Nothing is promised of whether a rollback takes away what an `sql` step has read.
    mayReadSql: !loose.some(goesOnAfterRollback),
  });

  return {
    schema: [tablesOf(given, references), ...features.map(({ schema }) => schema ?? '')].join('\n'),
    migration,
    misfit,
    expectsNewIds: given.expectsNewIds,
    commit: outlivesTransaction ? 'message' : commit,
    checks: features.flatMap(({ checks }) => checks ?? []),
    messages: given.messages.map((rows, index) =>
      rows.map((row) => bodyOf(row, `m${index}`, given.groups, stops ? steps : [])),
    ),
    ordered: given.ordered,
    deliveries: Math.max(given.deliveries, migration || misfit ? 2 : 1),
    steps,
    stops,
    references,
    outlivesTransaction,
  };
}

const goesOnAfterRollback = ({ steps = [], on = {} }) =>
  steps.some(goesOnAfterRollback) ||
  Object.values<any>(on).some(({ action, transaction }) => transaction === 'rollback' && action !== 'nextRow');

function bodyOf({ x, y, items, group, stop, ...rest }, m, groups, steps) {
  const inGroup = (letter) => letter && `${letter}${group % groups || ''}`;
  const places = steps.flatMap(({ name, steps }) => steps?.map((step) => `${step.name}/${1 + (stop % 2)}`) ?? name);
  return { m, x: inGroup(x), y: inGroup(y), items: items.map(inGroup), ...rest, stop: places[stop % places.length] };
}

/** `creator` and `writer` name the messages that inserted a row and that last wrote it. `trail` is for triggers. */
function tablesOf({ tables, groups, features }, references) {
  const columns = 'id serial, k text, creator text, writer text, tag text, stamp timestamptz';

  const statements = TABLES.map((name) => {
    const { unique, partitioned } = tables[name];
    // Postgres wants the partition key in each unique index, and lets no trigger change it.
    const inParts = partitioned && features.length === 0 && (unique ?? 'k') === 'k';
    const partitions = `partition by range (k);
      create table ${name}_low partition of ${name} for values from (minvalue) to ('c');
      create table ${name}_rest partition of ${name} default`;
    const { letters } = tables[references ? 'one' : name];
    return `
      create table ${name} (${columns}, at timestamptz, c public.citext, n numeric(4, 1), v int check (v between 0 and 6))
      ${inParts ? partitions : ''};
      ${unique ? `create unique index on ${name} (${unique});` : ''}
      insert into ${name} (k, c, n, v, at) select k, upper(k), 1 + place % 3, 1, '2000-01-01'
        from unnest('{${letters}}'::text[]) with ordinality as seed (letter, place), generate_series(0, ${groups - 1}) g,
          concat(letter, nullif(g, 0)) k;`;
  });
  return `${statements.join('')}
      create table trail (${columns}, at timestamptz default now(), source text, operation text, v int);`;
}

/** Names the steps, and ties each value to the step or element that it reads. */
function resolveSteps(steps, allowed, prefix = 's', earlier: any[] = []) {
  const inLoop = prefix !== 's';

  return steps
    .filter((step) => step.steps?.length !== 0)
    .map((step, index, all) => {
      const name = `${prefix}${index}`;
      if (step.kind === 'forEach')
        return { ...step, name, steps: resolveSteps(step.steps, allowed, `${name}_`, [...earlier]) };

      const lookup = earlier.findLast((each) => (allowed.mayReadSql ? isLookup(each) : each.kind === 'seek'))?.name;
      const lastSeek = earlier.findLast(({ kind }) => kind === 'seek')?.name;
      const tieAll = (values) =>
        values &&
        mapValues(values, (value) => tie(value, inLoop, value.isOfSeek ? lastSeek : lookup, earlier.at(-1)?.name));
      const jump = all[index + 2] && `${prefix}${index + 2}`;
      const resolved = {
        ...step,
        name,
        inLoop,
        match: tieAll(step.match),
        params: tieAll(step.params),
        set: tieAll(step.set && { ...step.set, writer: MESSAGE, ...(step.kind === 'insert' && { creator: MESSAGE }) }),
        when: resolveCondition(step.when, lookup),
        on: mapValues({ ...USUAL_RULES, ...step.on }, (rule) => resolveRule(rule, jump, inLoop, allowed)),
      };
      earlier.push(resolved);
      return resolved;
    });
}

function tie(value, inLoop, lookup, previous) {
  if (value.key) return inLoop ? { item: true } : { field: 'x' };

  const step = value.seen ? lookup : previous;
  if (!value.seen && !value.count) return value;
  return step ? { ...value, step } : { field: value.seen === 'k' ? 'x' : 'v' };
}

function resolveCondition(when, lookup) {
  if (when?.found === undefined && !when?.covered) return when;
  return lookup && { ...when, step: lookup };
}

function resolveRule({ action, log, transaction }, jump, inLoop, { mayCommit, mayRetry }) {
  const rest = { log, transaction: transaction === 'commit' && !mayCommit ? 'none' : transaction };

  if (action === 'skipOne') return jump ? { ...rest, action: 'goto', target: jump } : { ...rest, action: 'continue' };
  if (action === 'nextItem' && !inLoop) return { ...rest, action: 'nextRow' };
  return { ...rest, action: action === 'retry' && !mayRetry ? 'failed' : action };
}

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
