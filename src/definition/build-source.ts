import { convert } from '../values/convert.js';
import { unknownName } from '../values/nearest.js';
import { checkFormat } from '../values/time/convert-time.js';
import type { Value } from '../values/value.js';
import type { Settings } from './config.js';
import type { Place } from './document/place.js';
import type { Extensions } from './extensions.js';
import { literalAt, reporting } from './formula-at.js';
import type { FieldOptions, FieldSpec, SourceSpec } from './schema/source-schema.js';
import type { Field, FieldShape, SourceDefinition } from './source-definition.js';

const ANYTHING: FieldShape = { kind: 'scalar', type: 'json', format: undefined };

export function buildSource(
  spec: SourceSpec,
  place: Place,
  { timezone, limits }: Settings,
  extensions: Extensions,
): SourceDefinition {
  const csv = spec.csv ?? {};

  if (csv.decimal !== undefined && csv.decimal === csv.thousands) {
    place.at('csv', 'thousands').report('"thousands" must differ from "decimal".');
  }
  if (csv.delimiter === '\\t') place.at('csv', 'delimiter').report('For a tab, write "\\t" in double quotes.');

  return {
    fields: buildFields(spec.fields, place.at('fields'), timezone),
    format: spec.format ?? 'json',
    decoder: buildDecoder(spec, place, extensions),
    encoding: spec.encoding,
    root: spec.root,
    rows: spec.rows,
    empty: spec.empty ?? 'unreadable',
    csv,
    timezone,
    limits,
  };
}

function buildDecoder(spec: SourceSpec, place: Place, { decoders = {} }: Extensions): SourceDefinition['decoder'] {
  const name = spec.decode;
  if (name === undefined) return undefined;

  for (const key of ['format', 'encoding', 'csv', 'table', 'query'] as const) {
    if (spec[key] !== undefined) place.at(key).reportKey(`"${key}" does not go with "decode".`);
  }
  const decode = Object.hasOwn(decoders, name) ? decoders[name] : undefined;
  if (decode) return { name, decode };

  place
    .at('decode')
    .report(`${unknownName('decoder', name, Object.keys(decoders))} Add it to "decoders" in extensions.ts.`);
  return undefined;
}

function buildFields(specs: Record<string, FieldSpec> | undefined, place: Place, timezone: string): Field[] {
  return place.entries(place.withRefused(specs, 'json')).map(([name, spec, at]) => {
    const options = optionsOf(spec);
    const shape = buildShape(options, at, timezone);

    return {
      name,
      shape,
      required: options.required ?? false,
      default: buildDefault(options.default, shape, at.at('default'), timezone),
      from: options.from,
      sensitive: options.sensitive ?? false,
    };
  });
}

function optionsOf(spec: FieldSpec): FieldOptions {
  return typeof spec === 'string' ? { type: spec } : spec;
}

function buildShape(options: FieldOptions, place: Place, timezone: string): FieldShape {
  const { type, fields, list, format } = options;

  if ([type, fields, list].filter(Boolean).length > 1) {
    place.reportKey('A field has only one of "type", "fields" and "list".');
  }
  if (format !== undefined && type !== 'date' && type !== 'timestamp' && !place.origin.incomplete) {
    place.at('format').reportKey('"format" goes only with the types date and timestamp.');
  } else if (format !== undefined) {
    reporting(place.at('format'), () => checkFormat(format));
  }

  if (type) return { kind: 'scalar', type, format };
  if (fields) return { kind: 'object', fields: buildFields(fields, place.at('fields'), timezone) };
  if (list) return { kind: 'list', element: buildElement(optionsOf(list), place.at('list'), timezone) };

  place.reportMissing('A field needs "type", "fields" or "list".');
  return ANYTHING;
}

function buildElement(options: FieldOptions, place: Place, timezone: string): FieldShape {
  for (const key of ['required', 'default', 'from', 'sensitive'] as const) {
    if (options[key] !== undefined) place.at(key).reportKey(`"${key}" belongs beside "list", not within it.`);
  }
  return buildShape(options, place, timezone);
}

function buildDefault(written: unknown, shape: FieldShape, place: Place, timezone: string): Value | undefined {
  if (written === undefined || written === null) return undefined;

  if (shape.kind === 'scalar') {
    // `default: 1.10` on a text is those four characters.
    const asWritten = shape.type === 'text' && typeof written !== 'string' ? place.scalar?.text : undefined;
    const value = asWritten ?? literalAt(written, place);
    return reporting(place, () => convert(value, shape.type, { timezone, format: shape.format }));
  }
  if (shape.kind === 'list' && Array.isArray(written) && written.length === 0) return [];

  place.report(shape.kind === 'list' ? 'The only default of a list is [].' : 'Give each nested field its own default.');
  return undefined;
}
