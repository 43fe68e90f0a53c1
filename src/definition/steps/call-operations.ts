import { compileTemplate, constant } from '../../formula/compile.js';
import type { Formula } from '../../formula/formula.js';
import type { Names } from '../../formula/names.js';
import { unknownName } from '../../values/nearest.js';
import { ValueError } from '../../values/value.js';
import type { BuildContext } from '../config.js';
import { connectionAt, TRANSPORT_HEADERS } from '../connection.js';
import { expandText, warnOfReferences } from '../document/environment.js';
import { refuseCutText, refuseFoldedComments } from '../document/lost-text.js';
import type { Place } from '../document/place.js';
import { namedAt, reporting, valueAt } from '../formula-at.js';
import { headerName } from '../schema/connection-schema.js';
import type { StepSpec } from '../schema/step-schema.js';
import { bindStatement, type ParsedSql } from '../sql-text.js';
import type { HttpStep, Named, PublishStep, ScriptStep, SqlStep, StepOperation } from '../step.js';

/** @param place that of the mapping which holds `sql` and `params` */
export function buildSql(sql: string, spec: StepSpec, place: Place, names: Names): StepOperation<SqlStep> {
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
  spec: StepSpec,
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
  spec: StepSpec,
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
  spec: StepSpec,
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

const DOT_SEGMENT = /(^|\/)\.\.?(\/|$)/;
const EMPTY_SEGMENT = /^$|\/\/|\/$/;

export function buildHttp(
  name: string,
  spec: StepSpec,
  place: Place,
  names: Names,
  { settings }: BuildContext,
): StepOperation<HttpStep> | undefined {
  const connection = connectionAt('http', name, settings.connections, place.at('http'));
  const { method = spec.body ? 'POST' : 'GET' } = spec;

  if (spec.body && method === 'GET') place.at('body').reportKey('A GET has no body. Use "query", or another "method".');
  if (spec.before && !spec.body) place.at('before').reportKey('The hook is given the "body", and this step has none.');

  const request = {
    method,
    path: pathAt(spec.path, place.at('path'), names),
    query: namedAt(valueAt, spec.query, place.at('query'), names),
    headers: headersAt(spec.headers, place.at('headers'), names),
    body: spec.body && namedAt(valueAt, spec.body, place.at('body'), names),
  };
  return connection && { kind: 'http', connection, isDelivery: false, ...request };
}

function headersAt(specs: StepSpec['headers'], place: Place, names: Names): Named[] {
  for (const [name, , at] of place.entries(specs)) {
    if (/^host$/i.test(name) || TRANSPORT_HEADERS.test(name) || !headerName.safeParse(name).success)
      at.reportKey('A step cannot send this header.');
  }
  return namedAt(valueAt, specs, place, names);
}

/** Gives the path percent-encoded. No value can lead it to another resource, such as the list that holds the one meant. */
function pathAt(text = '', place: Place, names: Names): Formula<string> {
  if (/^\w+:\/\//.test(text)) place.report("Write only the path. It is added to the connection's URL.");
  if (text.includes('${')) place.report('A path cannot read the environment. The connection\'s "url" can.');

  const template = reporting(place, () => compileTemplate(text, names, 'url')) ?? constant('');
  const hasEmptySegment = EMPTY_SEGMENT.test(text.split('?')[0] as string);

  return {
    ...template,
    evaluate(scope) {
      const path = template.evaluate(scope);
      const [segments = ''] = path.split('?', 1);
      if (!DOT_SEGMENT.test(segments) && (hasEmptySegment || !EMPTY_SEGMENT.test(segments))) return path;
      throw new ValueError(`A part of the path ${text} is empty, "." or "..".`);
    },
  };
}
