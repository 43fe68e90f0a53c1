import type { Installation } from '../admin/installation.js';
import { describeTable, listTables } from '../admin/types/describe-table.js';
import { pairColumns } from '../authoring/init/pair-columns.js';
import type { FormulaSite } from '../definition/document/place.js';
import { UsageError } from '../errors/usage-error.js';
import { compileTemplate } from '../formula/compile.js';
import { PROPERTIES } from '../formula/dollar-names.js';
import { BUILT_INS } from '../formula/functions/table.js';
import type { ValueShape } from '../formula/names.js';
import { spellName } from '../formula/tokens.js';
import { FormulaError } from '../formula/tree.js';
import type { ValueObject } from '../values/value.js';
import { applyEdits } from './edits/apply-edits.js';
import { EditRefused } from './edits/edit-refused.js';
import { parseText } from './edits/yaml-text.js';
import { foreignKeys } from './foreign-keys.js';
import { kindOf, loadNames } from './load-draft.js';
import { isSamePath, isStepPath, namedIn, valueAt } from './paths.js';
import type { Draft, Path, RouteRequest, RouteResult, ScopeName, Suggestion } from './protocol.js';
import { schemaOf } from './reference.js';
import { roleAt } from './schema-paths.js';

/** A formula that compiles only where such a result is allowed. */
const PROBES = { keep: 'KEEP()', steering: 'SKIPSTEP()' };

export async function scopeAt(
  installation: Installation,
  request: RouteRequest<'scope'>,
): Promise<RouteResult<'scope'>> {
  const site = await siteAt(installation, request);
  if (!site) return { names: [], functions: [] };

  const { fields = [], locals = [], steps = [], variables = [], words = [], ...names } = site.names;
  const { data } = parseText(request.text);
  const tables = await listTables(installation);
  const stepPaths = new Map(namedIn(data, ['steps']).map(({ name, at }) => [name, at]));
  const columnsOf = (step: Path | undefined) => {
    const table = step && tableOf(request, step);
    return tables.find(({ name }) => name === table)?.columns ?? [];
  };
  const dollar = (name: string, kind: ScopeName['kind'], detail: string, members: Iterable<string>): ScopeName => ({
    text: spellName(name, 'dollar'),
    kind,
    detail,
    members: [...members].map((member) => ({ text: spellName(member), kind: 'column', detail: '', members: [] })),
  });

  const allowed = Object.entries(PROBES).flatMap(([kind, formula]) => (compiles(site, formula) ? kind : []));
  const builtIns = BUILT_INS.filter(({ gives }) => !gives || allowed.includes(gives));

  return {
    names: [
      ...[...locals].map(([name, { shape }]) => shaped(name, 'local', shape)),
      ...fields.map(({ name, shape }) => shaped(name, 'field', shape)),
      ...[...variables].map(([name]) => ({ ...shaped(name, 'variable'), text: spellName(name, 'variable') })),
      ...[...steps].map(([name, { columns }]) => {
        const at = stepPaths.get(name);
        return dollar(name, names.stepsAre ?? 'step', (at && tableOf(request, at)) ?? '', columns ?? columnsOf(at));
      }),
      ...(names.target
        ? [dollar('target', 'builtIn', 'the row that is about to change', columnsOf(stepOf(request.at)))]
        : []),
      ...(['message', 'row'] as const).flatMap((name) =>
        names[name] ? dollar(name, 'builtIn', '', PROPERTIES[name].keys()) : [],
      ),
      ...[...words].map(([word]) => shaped(word, 'builtIn')),
    ],
    functions: [...builtIns.map((each) => each.names[0] as string), ...Object.keys(names.functions ?? {})],
  };
}

/** By name, as `init --table` pairs them, and by foreign key to the tables of earlier steps. */
export async function suggest(
  installation: Installation,
  request: RouteRequest<'suggest'>,
): Promise<RouteResult<'suggest'>> {
  const step = stepOf(request.at);
  const tableName = step && tableOf(request, step);
  if (!tableName) throw new UsageError('Choose the table of this step first.');

  const table = await describeTable(installation, { table: tableName });
  const { fields = [], locals = [] } = (await siteAt(installation, { ...request, at: step }))?.names ?? {};
  const [own, outer] = [[...locals], fields.map((field) => [field.name, field] as const)].map(
    (all) => pairColumns(table.columns, [outline(all.map(([name, { shape }]) => ({ name, shape })))]).pairs,
  );

  const all = namedIn(parseText(request.text).data, ['steps']);
  const earlier = all.slice(
    0,
    all.findIndex(({ at }) => isSamePath(at, step)),
  );
  const linked = (await foreignKeys(await installation.database(), tableName)).flatMap(
    ({ columns, parentNames, parentColumns }) => {
      const source = earlier.findLast(({ at }) => parentNames.includes(tableOf(request, at) ?? ''));
      const read = (index: number) =>
        `${spellName(source?.name ?? '', 'dollar')}.${spellName(parentColumns[index] ?? '')}`;
      return source ? columns.map((column, index) => ({ column, formula: read(index) })) : [];
    },
  );

  const named = [...(own ?? []), ...(outer ?? [])].map(({ column, path }) => ({
    column: column.name,
    formula: path.map((name) => spellName(name)).join('.'),
  }));
  const found = table.columns.flatMap(({ name }) => [...named, ...linked].find(({ column }) => column === name) ?? []);
  const key = table.keys.find((columns) => columns.every((name) => found.some(({ column }) => column === name)));
  return { suggestions: found.map((each): Suggestion => ({ ...each, isKey: key?.includes(each.column) ?? false })) };
}

/** What the loader noted at a path, or at the nearest place above it. */
async function siteAt(installation: Installation, request: Draft & { at: Path }): Promise<FormulaSite | undefined> {
  const { path, at } = request;
  const { dir } = await installation.config();

  // A formula by itself may leave its mapping so incomplete that the loader gives up.
  for (const text of new Set([withFormula(request), request.text])) {
    const { document } = await loadNames(dir, { path, text });
    const sites = [...at.keys(), at.length].map((length) => document?.place.at(...at.slice(0, length)).origin.site);
    if (sites.some(Boolean)) return sites.findLast(Boolean);
  }
  return undefined;
}

/** The loader comes to a place only if a formula stands there. */
function withFormula({ path, text, at }: Draft & { at: Path }): string {
  const schema = schemaOf(kindOf(path) ?? 'type');
  const written = parseText(text).valueAt(at);
  if (!roleAt(schema, at) || (typeof written === 'string' && written !== '')) return text;

  try {
    return applyEdits(text, [{ kind: 'set', at, value: '(NULL)' }], schema);
  } catch (error) {
    if (error instanceof EditRefused) return text;
    throw error;
  }
}

function compiles({ compile, names }: FormulaSite, formula: string): boolean {
  try {
    // To a template, any text is sound.
    return compile !== undefined && compile !== compileTemplate && Boolean(compile(formula, names));
  } catch (error) {
    if (error instanceof FormulaError) return false;
    throw error;
  }
}

function stepOf(at: Path): Path | undefined {
  return at.map((_, index) => at.slice(0, index + 1)).findLast(isStepPath);
}

function tableOf({ text }: Draft, step: Path): string | undefined {
  const spec = Object(valueAt(parseText(text).data, step));
  const key = Object.keys(spec).find((each) => roleAt(schemaOf('type'), [...step, each]) === 'table');
  return key && typeof spec[key] === 'string' ? spec[key] : undefined;
}

function shaped(name: string, kind: ScopeName['kind'], shape?: ValueShape): ScopeName {
  let element = shape;
  while (element?.kind === 'list') element = element.element;

  const members =
    element?.kind === 'object' ? element.fields.map((field) => shaped(field.name, 'field', field.shape)) : [];
  return { text: spellName(name), kind, detail: shape?.kind === 'scalar' ? shape.type : (shape?.kind ?? ''), members };
}

/** A row that has these fields. Nothing within a list is one value. */
function outline(fields: readonly { name: string; shape?: ValueShape | undefined }[]): ValueObject {
  return Object.fromEntries(
    fields.map(({ name, shape }) => [
      name,
      shape?.kind === 'object' ? outline(shape.fields) : shape?.kind === 'list' ? {} : '',
    ]),
  );
}
