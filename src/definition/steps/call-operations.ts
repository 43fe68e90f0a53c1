import type { Names } from '../../formula/names.js';
import type { BuildContext } from '../build-context.js';
import { connectionAt } from '../connection.js';
import { expandText, warnOfReferences } from '../document/environment.js';
import { refuseCutText, refuseFoldedComments } from '../document/lost-text.js';
import type { Place } from '../document/place.js';
import { unknownName } from '../document/problems.js';
import { namedAt, valueAt } from '../formula-at.js';
import { reporting } from '../reporting.js';
import type { StepSpec } from '../schema/step-schema.js';
import { bindStatement, type ParsedSql } from '../sql-text.js';
import type { PublishStep, ScriptStep, SqlStep, StepOperation } from '../step.js';
import { headersAt, pathAt } from './http-operation.js';

type ParamsSpec = Pick<StepSpec, 'params'>;
type PublishSpec = Pick<
  StepSpec,
  'body' | 'id' | 'headers' | 'queue' | 'exchange' | 'routingKey' | 'connection' | 'path'
>;

/** @param place that of the mapping which holds `sql` and `params` */
export function buildSql(sql: string, spec: ParamsSpec, place: Place, names: Names): StepOperation<SqlStep> {
  const params = namedAt(valueAt, place.at('params').withRefused(spec.params, null), place.at('params'), names);
  const declared = params.map((param) => param.name);
  const at = place.at('sql');
  refuseCutText(at);
  warnOfReferences(sql, at);

  const statement = reporting(at, () => bindStatement(sql, declared));
  if (statement) {
    refuseFoldedComments(sql, statement.lineComments, at);
    checkParameters(statement, declared, place);
  }

  const arrays = new Set(statement?.parameters.filter(({ isArray }) => isArray).map(({ name }) => name));
  return { kind: 'sql', text: statement?.text ?? sql, params, arrays };
}

function checkParameters({ parameters }: ParsedSql, declared: readonly string[], place: Place): void {
  const used = new Set(parameters.map(({ name }) => name));
  const unknown = parameters.filter(({ name }) => !declared.includes(name));
  if (place.origin.incomplete) return;

  for (const { name, offset } of unknown) {
    const advice = 'Each :name needs an entry under "params".';
    place.at('sql').report(`${unknownName('parameter', name, declared)} ${advice}`, offset);
  }

  // A misspelt parameter would also show as an unused one.
  if (unknown.length > 0) return;

  for (const name of declared.filter((each) => !used.has(each))) {
    place.at('params', name).reportKey(`The statement does not use :${name}. Within quotes it is only text.`);
  }
}

export function buildPublish(
  type: string,
  spec: PublishSpec,
  place: Place,
  names: Names,
  context: BuildContext,
): StepOperation<PublishStep> {
  const isPosted = place.has('connection') || spec.connection !== undefined;
  if (!isPosted && spec.path !== undefined) place.at('path').reportKey('"path" goes only with "connection".');

  return {
    kind: 'publish',
    type,
    destination: destinationOf(type, spec, place, context),
    path: isPosted ? pathAt(spec.path, place.at('path'), names) : undefined,
    body: namedAt(valueAt, spec.body, place.at('body'), names),
    id: spec.id === undefined ? undefined : valueAt(spec.id, place.at('id'), names),
    headers: isPosted
      ? headersAt(spec.headers, place.at('headers'), names)
      : namedAt(valueAt, spec.headers, place.at('headers'), names),
  };
}

function destinationOf(
  type: string,
  spec: PublishSpec,
  place: Place,
  { env, queues, settings }: BuildContext,
): PublishStep['destination'] {
  const [queue, exchange, routingKey] = (['queue', 'exchange', 'routingKey'] as const).map((key) => {
    const text = spec[key];
    return text && expandText(text, place.at(key), env);
  });

  const { connection } = spec;
  if (connection !== undefined) {
    if ((queue ?? exchange ?? routingKey) !== undefined) {
      place.at('connection').reportKey('A message goes to a "connection" or to the broker, not both.');
    }
    connectionAt('http', connection, settings.connections, place.at('connection'));
    return { connection };
  }
  if (exchange !== undefined) {
    if (queue !== undefined) place.at('queue').reportKey('A message goes to a "queue" or an "exchange", not both.');
    return { exchange, routingKey: routingKey ?? type };
  }
  if (routingKey !== undefined) place.at('routingKey').reportKey('"routingKey" goes only with "exchange".');
  if (queue === '') place.at('queue').report('This must not be empty.');
  if (queue !== undefined) return { queue };

  if (queues && !queues.has(type) && !place.origin.incomplete) {
    const advice = 'For another consumer, add "queue" or "exchange".';
    place.at('publish').report(`${unknownName('type', type, queues.keys())} ${advice}`);
  }
  return { queue: queues?.get(type) ?? type };
}

export function buildScript(
  scriptName: string,
  spec: Pick<StepSpec, 'params' | 'concurrency' | 'rate'>,
  place: Place,
  names: Names,
  { extensions }: BuildContext,
): StepOperation<ScriptStep> | undefined {
  const params = namedAt(valueAt, spec.params, place.at('params'), names);
  const script = extensionAt('script', scriptName, extensions.scripts, place.at('script'));

  const { concurrency = Number.POSITIVE_INFINITY, rate: intervalMs } = spec;
  const limits =
    (spec.concurrency ?? intervalMs) ? { name: `script:${scriptName}`, concurrency, intervalMs } : undefined;
  return script && { kind: 'script', scriptName, script, params, limits };
}

export function extensionAt<Extension>(
  what: 'script' | 'hook',
  name: string | undefined,
  exported: Readonly<Record<string, Extension>> = {},
  place: Place,
): Extension | undefined {
  if (name === undefined) return undefined;
  if (Object.hasOwn(exported, name)) return exported[name];

  place.report(`${unknownName(what, name, Object.keys(exported))} It must be among the "${what}s" of extensions.ts.`);
  return undefined;
}
