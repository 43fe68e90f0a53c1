import { mapValues } from './scenario.js';

const FIELDS = { m: 'text', x: 'text', y: 'text', num: 'decimal', v: 'integer', items: { list: 'text' }, stop: 'text' };

function formula(value) {
  if (value.field) return value.field;
  if (value.item) return 'item';
  if (value.value) return value.value;
  if (value.bump) return 'COALESCE($target.v, 0) + 1';
  return value.count ? `ROWCOUNT($${value.step})` : `$${value.step}.${value.seen}`;
}

function condition({ never, above, covered, found, step }) {
  if (never) return 'FALSE';
  if (above) return `v > ${above}`;
  if (covered) return `IF($${step}.v < v, FAILROW('Not covered'), TRUE)`;
  return `ROWCOUNT($${step}) ${found ? '>' : '='} 0`;
}

function whenOf({ name, inLoop, when }, stopWith) {
  const usual = when && condition(when);
  if (!stopWith) return usual;

  const place = inLoop ? `'${name}/' & position` : `'${name}'`;
  return `IF(stop = ${place} AND $message.attempt = 1, ENDJOB('${stopWith}'), ${usual ?? 'TRUE'})`;
}

function ruleOf({ action, target, log, transaction }) {
  if (action === 'goto') return { goto: target, log, transaction };
  return { [['continue', 'nextRow', 'nextItem'].includes(action) ? 'then' : 'endJob']: action, log, transaction };
}

function stepOf(step, stopWith) {
  const { name, kind } = step;
  if (kind === 'forEach') {
    return {
      name,
      forEach: 'items',
      as: 'item',
      index: 'position',
      steps: step.steps.map((each) => stepOf(each, stopWith)),
    };
  }

  const formulas = (values) => values && mapValues(values, formula);
  return {
    name,
    [kind]: step.table ?? step.text,
    when: whenOf(step, stopWith),
    match: formulas(step.match),
    set: formulas(step.set),
    setOnInsert: kind === 'upsert' ? { creator: 'm' } : undefined,
    params: formulas(step.params),
    orderBy: kind === 'seek' ? [...(step.latest ? [`${step.latest} desc`] : []), 'k', 'v'] : undefined,
    multiple: step.multiple || undefined,
    onlyIf: step.onlyIfBelow && `$target.v < ${step.onlyIfBelow}`,
    on: mapValues(step.on, ruleOf),
  };
}

function checkOf({ name, references, unique, notNull }) {
  if (references) return { name, references, match: { k: 'x' } };
  if (unique) return { name, unique: ['x'] };
  return notNull ? { name, notNull: ['y'] } : { name, condition: 'v < 3' };
}

/** A scenario as the text of a type. With `stopWith`, a row's `stop` ends its first attempt with that exit status. */
export function definitionOf({ commit, ordered, checks, steps }, stopWith?: 'retry' | 'failed') {
  return JSON.stringify({
    type: 't',
    commit,
    key: ordered ? 'x' : undefined,
    retry: { delays: ['1ms'] },
    source: { fields: FIELDS },
    checks: checks.length > 0 ? checks.map(checkOf) : undefined,
    steps: steps.map((step) => stepOf(step, stopWith)),
  });
}
