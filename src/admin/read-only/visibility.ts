import { type Config, withWorkflowTypes } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import type { Field, FieldShape, SourceDefinition } from '../../definition/source-definition.js';
import { MASK } from '../../source/hide-secrets.js';
import { hasSensitiveFields, maskData } from '../../source/mask.js';
import { typeRow } from '../../source/type-row.js';
import { isList, isObject, type Value, type ValueObject } from '../../values/value.js';
import { clearNames } from '../messages/find-messages.js';

/** What is known to hold no sensitive value, by the name that it is on record under. Any other name shows nothing. */
export class Visibility {
  /** The types whose messages are shown whole, with their ids. */
  readonly openTypes: readonly string[];
  /** With a sensitive field or a secret anywhere, any step may meet its value in a table, and any error may quote it. */
  readonly hasSecrets: boolean;
  /** For each type of which only the safe fields are shown, the tracked keys that are such fields. */
  readonly trackedNames: Readonly<Record<string, readonly string[]>>;
  private readonly sources = new Map<string, SourceDefinition>();
  private readonly names: ReadonlySet<string>;

  constructor(config: Config) {
    const { types } = withWorkflowTypes(config);
    this.hasSecrets = config.settings.secrets.size > 0 || types.some(({ source }) => hasSensitiveFields(source));
    this.names = new Set([...types, ...config.checks].map(({ name }) => name));

    // A step may publish a sensitive value under any name.
    const published = this.hasSecrets ? publishedNames(config) : new Set<string>();
    const isFromOutside = ({ name, queue }: MessageType) => !published.has(name) && !published.has(queue);
    for (const { name, source } of types.filter(isFromOutside)) this.sources.set(name, source);

    const plainTypes = [...this.sources].flatMap(([name, source]) => (hasSensitiveFields(source) ? [] : name));
    this.openTypes = this.hasSecrets ? plainTypes : [...this.names];

    const partlyShown = types.filter(({ name }) => this.sources.has(name) && !this.isOpen(name));
    this.trackedNames = Object.fromEntries(partlyShown.map((type) => [type.name, clearNames(type)]));
  }

  isOpen(name: string | null | undefined): boolean {
    return this.openTypes.includes(name ?? '');
  }

  /** Whether its reasons and errors are shown. */
  showsText(name: string | null | undefined): boolean {
    return !this.hasSecrets && this.names.has(name ?? '');
  }

  /** Undefined if not even its declared fields are shown. */
  sourceOf(name: string): SourceDefinition | undefined {
    return this.sources.get(name);
  }
}

function publishedNames({ types, workflows }: Config): Set<string> {
  const tasks = workflows.flatMap(({ tasks }) => tasks.flatMap(({ work }) => ('step' in work ? work.step : [])));
  const steps = [...types.flatMap(({ allSteps }) => allSteps), ...tasks].filter((step) => step.kind === 'publish');

  // Where an exchange routes a message is the broker's affair.
  const isByExchange = steps.some(({ destination }) => 'exchange' in destination);
  return new Set([
    ...steps.flatMap(({ type, destination }) => ('queue' in destination ? [type, destination.queue] : type)),
    ...types.flatMap(({ name, bind }) => (isByExchange && bind.length > 0 ? name : [])),
  ]);
}

/** A row's declared fields that are not sensitive and fit their types. A `json` field may hold anything. */
export function safeFields(source: SourceDefinition, data: Value): ValueObject {
  // Masked first, since a second field may read the place of a sensitive one.
  return safeObject(source.fields, typeRow(source, maskData(source, data), 1).fields);
}

function safeObject(fields: readonly Field[], object: ValueObject): ValueObject {
  const present = fields.filter(({ name }) => Object.hasOwn(object, name));
  return Object.fromEntries(
    present.map(({ name, shape, sensitive }) => [name, sensitive ? MASK : safeValue(shape, object[name] ?? null)]),
  );
}

function safeValue(shape: FieldShape, value: Value): Value {
  if (shape.kind === 'scalar') return shape.type === 'json' ? MASK : value;
  if (shape.kind === 'list') return isList(value) ? value.map((item) => safeValue(shape.element, item)) : null;
  return isObject(value) ? safeObject(shape.fields, value) : null;
}
