import type { ListFormula } from '../formula/compile.js';
import type { Columns, Formula } from '../formula/formula.js';
import { normalName } from '../values/json/loose-keys.js';
import type { Config, Transfer } from './config.js';
import type { MessageType } from './message-type.js';
import { type Field, fieldsWithin, type SourceDefinition } from './source-definition.js';
import type { Named, PublishStep, Step } from './step.js';

type Definitions = Pick<Config, 'types' | 'workflows'>;

export function publishStepsOf({ types, workflows }: Definitions): PublishStep[] {
  const steps = [
    ...types.flatMap(({ allSteps }) => allSteps),
    ...workflows.flatMap(({ tasks }) => tasks.flatMap(({ work }) => ('step' in work ? work.step : []))),
  ];
  return steps.filter((step) => step.kind === 'publish');
}

/** Each `publish`, and each task that sets a workflow's variables, if it hands on anything sensitive. */
export function transfersOf({ types, workflows }: Definitions): Transfer[] {
  const ofTypes = types.flatMap((type) => type.allSteps.flatMap((step) => publication(type, step)));
  const ofTasks = workflows.flatMap(({ name, type, tasks }) =>
    tasks.flatMap(({ work }): Transfer[] => {
      if (work.kind === 'assign') return [assignment(type, name, work.values)];
      if (work.kind === 'workflow') return [assignment(type, work.name, work.set)];
      return work.kind === 'publish' ? publication(type, work.step) : [];
    }),
  );
  return [...ofTypes, ...ofTasks].filter(({ body, headers, path }) => body.length + headers.length > 0 || path);
}

/** Whether what is handed on may come to this type or workflow. */
export function reaches(
  { to }: Transfer,
  { name, queue, bind }: Pick<MessageType, 'name' | 'queue' | 'bind'>,
): boolean {
  if ('workflow' in to) return to.workflow === name;
  return 'exchange' in to ? bind.some(({ exchange }) => exchange === to.exchange) : 'queue' in to && to.queue === queue;
}

/** What is sensitive where it is published stays so for the type that gets it, whatever that type declares. */
export function withPublishedSecrets(source: SourceDefinition, transfers: readonly Transfer[]): SourceDefinition {
  if (transfers.length === 0) return source;

  const body = transfers.flatMap((transfer) => transfer.body);
  const headers = transfers.flatMap((transfer) => transfer.headers);
  const isWithinSecret = (path: string) => body.some((key) => `${normalName(path)}.`.startsWith(`${normalName(key)}.`));

  const marked = (field: Field): Field => {
    const { name, from = name } = field;
    const path = from.startsWith('/') ? from.slice(1) : [source.root, source.rows, from].filter(Boolean).join('.');
    return isWithinSecret(path) ? { ...field, sensitive: true } : field;
  };
  const publishedSecrets = { body, headers, path: transfers.some(({ path }) => path) };
  return { ...source, fields: source.fields.map(marked), publishedSecrets };
}

function publication(type: MessageType, step: Step): Transfer[] {
  if (step.kind !== 'publish') return [];

  const headers = secretNames(type, step.headers).map((name) => name.toLowerCase());
  const path = step.path !== undefined && carriesSecret(type, step.path);
  return [{ to: step.destination, body: secretNames(type, step.body), headers, path }];
}

function assignment(type: MessageType, workflow: string, values: readonly Named[]): Transfer {
  return { to: { workflow }, body: secretNames(type, values), headers: [], path: false };
}

function secretNames(type: MessageType, values: readonly Named[]): string[] {
  return values.filter(({ formula }) => carriesSecret(type, formula)).map(({ name }) => name);
}

/**
 * Whether a formula may give a sensitive value, be it within an object or the body, or by way of a step's column.
 * @param seen the formulas that have been asked about, since steps in a loop may read each other
 */
function carriesSecret(type: MessageType, formula: Formula<unknown>, seen = new Set<Formula<unknown>>()): boolean {
  if (seen.has(formula)) return false;
  seen.add(formula);

  const { sensitive, inputs, steps, locals } = formula.reads;
  const sources = type.allSteps.flatMap((step) => [
    ...formulasBehind(step, steps.get(step.slot)),
    ...(step.kind === 'forEach' && readsWholeOrNested(step.list, locals.get(step.elementSlot)) ? [step.list] : []),
  ]);

  return (
    sensitive ||
    [...inputs].some(({ path }) => holdsSecret(type.source, path)) ||
    sources.some((source) => carriesSecret(type, source, seen))
  );
}

/** What gives the columns of a step that are read their values. */
function formulasBehind(step: Step, read: Columns | undefined): Formula<unknown>[] {
  if (read === undefined) return [];

  const named = [
    ...('match' in step ? step.match.map(({ column, formula }) => ({ name: column, formula })) : []),
    ...('set' in step ? step.set : []),
    ...('setOnInsert' in step ? step.setOnInsert : []),
    ...(step.kind === 'use' ? step.result : []),
  ];
  return named.filter(({ name }) => read === 'all' || read.has(name)).map(({ formula }) => formula);
}

/** Whether what is read of a list's element may be more than a plain field, whose own mark would tell. */
function readsWholeOrNested(list: Formula, read: Columns | undefined): boolean {
  if (read === undefined || read === 'all') return read === 'all';

  const { element } = list as Partial<ListFormula>;
  if (element?.kind !== 'object') return true;
  return element.fields.some(({ name, shape }) => read.has(name) && shape?.kind !== 'scalar');
}

/** Whether there is a sensitive part within what a path names. Any part of the raw body may be one. */
function holdsSecret({ fields, publishedSecrets }: SourceDefinition, path: string): boolean {
  if (path.startsWith('$message.body')) return hasSecretWithin(fields) || Boolean(publishedSecrets?.body.length);

  let within = fields;
  for (const name of path.split('.')) {
    const field = within.find((each) => each.name === name);
    within = field ? fieldsWithin(field.shape) : [];
  }
  return hasSecretWithin(within);
}

function hasSecretWithin(fields: readonly Field[]): boolean {
  return fields.some(({ sensitive, shape }) => sensitive || hasSecretWithin(fieldsWithin(shape)));
}
