function formula(value) {
  if (value.field) return value.field;
  if (value.item) return 'item';
  if (value.bump) return 'COALESCE($target.v, 0) + 1';
  return value.count ? `ROWCOUNT($${value.step})` : `$${value.step}.${value.seen}`;
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

function ruleOf({ action, target, log, transaction }) {
  if (action === 'goto') return { goto: target, log, transaction };
  return { [action === 'continue' || action === 'nextRow' ? 'then' : 'endJob']: action, log, transaction };
}

function stepOf(step) {
  if (step.kind === 'forEach') return { name: step.name, forEach: 'items', as: 'item', steps: step.steps.map(stepOf) };

  return {
    name: step.name,
    [step.kind]: step.table,
    match: step.kind === 'insert' ? undefined : mapValues(step.match, formula),
    set: step.kind === 'seek' || step.kind === 'delete' ? undefined : mapValues(step.set, formula),
    orderBy: step.kind === 'seek' ? ['k', 'v'] : undefined,
    multiple: step.multiple || undefined,
    onlyIf: step.onlyIfBelow && `$target.v < ${step.onlyIfBelow}`,
    on: mapValues(step.on, ruleOf),
  };
}

/** A scenario's steps as the text of a type. */
export function definitionOf(commit, steps) {
  const fields = { x: 'text', y: 'text', num: 'decimal', v: 'integer', items: { list: 'text' } };
  return JSON.stringify({ type: 't', commit, source: { fields }, steps: steps.map(stepOf) });
}
