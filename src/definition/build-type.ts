import type { Formula } from '../formula/formula.js';
import type { Names } from '../formula/names.js';
import { buildSource } from './build-source.js';
import { buildTenancy } from './build-tenancy.js';
import { buildLoading } from './checks/build-loading.js';
import type { BuildContext } from './config.js';
import { checkSchema } from './document/check-schema.js';
import { type Environment, expandSettings } from './document/environment.js';
import type { Document, Place } from './document/place.js';
import { conditionAt, refuseStepReads, valueAt } from './formula-at.js';
import type { MessageType } from './message-type.js';
import { reaches, withPublishedSecrets } from './published-secrets.js';
import { sharedSettings, typeDefaults } from './schema/common.js';
import { type TypeSpec, typeSchema } from './schema/type-schema.js';
import { overrideSettings } from './settings.js';
import { allStepsOf } from './step.js';
import { StepBuilder } from './steps/step-builder.js';
import { nameSteps } from './steps/step-names.js';
import { buildVariables } from './variables.js';

/** The keys under which `${NAME}` reads the environment. */
const SETTING_KEYS = [
  'queue',
  'bind',
  'webhook',
  'loops',
  'schedule',
  'keepBody',
  ...Object.keys(typeDefaults),
  ...Object.keys(sharedSettings),
];

/** A type whose keys and values fit the schema. Its name and queue are known before any type is built. */
export interface CheckedType {
  readonly spec: TypeSpec;
  readonly queue: string;
  readonly place: Place;
}

/** Changes the document's data as it goes. */
export function checkType(document: Document, env: Environment): CheckedType | undefined {
  expandSettings(document.value, SETTING_KEYS, document.place, env);

  const spec = checkSchema(typeSchema, document, isVital);
  return spec && { spec, queue: spec.queue ?? spec.type, place: document.place };
}

/** Without these, every formula that reads a field or a variable would be reported too. */
function isVital(path: readonly unknown[]): boolean {
  return ['source', 'source.fields', 'variables'].includes(path.join('.'));
}

/** The result is sound only if no problem was reported at the type's places. */
export function buildType({ spec, queue, place }: CheckedType, context: BuildContext): MessageType {
  const settings = overrideSettings(context.settings, { ...spec, defaults: spec });
  const bind = (spec.bind ?? []).map((binding) => ({ ...binding, routingKey: binding.routingKey ?? spec.type }));
  const source = withPublishedSecrets(
    buildSource(spec.source ?? {}, place.at('source'), settings, context.extensions),
    context.transfers?.filter((transfer) => reaches(transfer, { name: spec.type, queue, bind })) ?? [],
  );

  const messageNames: Names = { timezone: settings.timezone, functions: context.extensions.functions, message: true };
  const { variables, names } = buildVariables(spec.variables, place.at('variables'), {
    ...messageNames,
    row: true,
    secrets: settings.secrets,
    sensitiveHeaders: source.publishedSecrets?.headers,
    fields: source.fields,
    steps: nameSteps(spec.steps, place.at('steps'), context.sharedSteps),
  });

  if ((spec.keepBody ?? 0) > settings.retentionMs) {
    place.at('keepBody').report('A body cannot outlast the record of its message. Raise "retention" to at least this.');
  }

  place.origin.site = { names };
  const allowsLoops = spec.loops !== undefined || place.has('loops');
  const builder = new StepBuilder(context, allowsLoops);
  const steps = builder.list(spec.steps, place.at('steps'), names);

  return {
    name: spec.type,
    description: spec.description,
    location: place.at('type').location,
    queue,
    bind,
    webhook: spec.webhook,
    accept: spec.accept === undefined ? undefined : conditionAt(spec.accept, place.at('accept'), messageNames),
    id: identityAt(spec.id, place.at('id'), names),
    key: identityAt(spec.key, place.at('key'), names),
    tenancy: buildTenancy(spec, place, names),
    track: place
      .at('track')
      .entries(spec.track)
      .map(([name, text, at]) => ({ name, formula: identityAt(text, at, names) as Formula, location: at.keyLocation })),
    keepBodyMs: spec.keepBody ?? 0,
    ...settings.defaults,
    retentionMs: settings.retentionMs,
    maxLoops: spec.loops?.max,
    concurrency: spec.concurrency,
    timezone: settings.timezone,
    source,
    variables,
    steps,
    allSteps: allStepsOf(steps),
    ...buildLoading(spec, place, names, builder, context),
  };
}

/** `id`, `key` and `track` are computed before any step, and must come out the same for each delivery. */
function identityAt(text: string | undefined, place: Place, names: Names): Formula | undefined {
  if (text === undefined) return undefined;

  const formula = valueAt(text, place, names);
  refuseStepReads([formula], place);
  if (formula.reads.perDelivery) {
    place.report(
      'This must be the same each time a message is delivered, so it cannot use UUID, the clock or the attempt.',
    );
  }
  return formula;
}
