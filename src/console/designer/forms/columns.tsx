import { isStepPath } from '../../../designer/paths.js';
import type { ColumnFacts, Edit, Path } from '../../../designer/protocol.js';
import { roleAt } from '../../../designer/schema-paths.js';
import { useDesign } from '../design.js';
import { asMapping } from '../paths.js';
import { useDesigner, useSettled } from '../queries.js';
import { Chip, focusNext } from './inputs.js';

/** The columns that the keys of the mapping at a path name, if it stands beside a table of the database. */
export function useColumns(at: Path): readonly ColumnFacts[] | undefined {
  const { yaml, schema, isReadOnly } = useDesign();
  const owner = at.slice(0, -1);
  const keys = asMapping(yaml.valueAt(owner));
  const [, table] = Object.entries(keys).find(([key]) => roleAt(schema, [...owner, key]) === 'table') ?? [];

  const isLocal = typeof table === 'string' && table !== '' && !keys.connection && !isReadOnly;
  const { data, isPlaceholderData } = useDesigner('table', isLocal ? { table } : undefined);
  return isPlaceholderData ? undefined : data?.columns;
}

/** The columns that are not mapped yet, each with the formula that seems meant for it. */
export function UnmappedColumns({ at, columns }: { at: Path; columns: readonly ColumnFacts[] }) {
  const { draft, yaml, edit } = useDesign();
  const owner = at.slice(0, -1);
  const request = { path: draft.path, text: useSettled(yaml.text), at: owner };
  const suggestions = useDesigner('suggest', isStepPath(owner) ? request : undefined).data?.suggestions ?? [];

  const isMatch = at.at(-1) === 'match';
  const step = asMapping(yaml.valueAt(owner));
  const isIn = (key: Path[number] | undefined, name: string) => Object.hasOwn(asMapping(step[String(key)]), name);
  // An upsert inserts what it matches, so a column belongs under one of its keys only.
  const isAnywhere = (name: string) => Object.keys(step).some((key) => isIn(key, name));
  const isTaken = (name: string) => (step.upsert && !isMatch ? isAnywhere(name) : isIn(at.at(-1), name));
  const unmapped = columns.filter(({ name, generated }) => !isTaken(name) && (isMatch || !generated));

  const formulaOf = (name: string) => suggestions.find(({ column }) => column === name)?.formula;
  const mapping = (name: string): Edit => ({ kind: 'setFormula', at: [...at, name], formula: formulaOf(name) ?? '' });
  const suggested = suggestions.filter(
    ({ column, isKey }) => unmapped.some(({ name }) => name === column) && (isMatch ? isKey : !isIn('match', column)),
  );
  const isNeeded = ({ notNull, hasDefault, filledByTrigger }: ColumnFacts) =>
    !isMatch && !step.update && notNull && !hasDefault && !filledByTrigger;

  function add(name: string): void {
    if (formulaOf(name) === undefined) focusNext([...at, name]);
    edit(mapping(name));
  }

  return (
    <div className="chips">
      {unmapped.map((column) => (
        <Chip key={column.name} label={column.name} title={column.definition} onClick={() => add(column.name)}>
          {formulaOf(column.name) && <span className="suggested">← {formulaOf(column.name)}</span>}
          {isNeeded(column) && <span className="needed">required</span>}
        </Chip>
      ))}
      {suggested.length > 1 && (
        <button type="button" className="link" onClick={() => edit(...suggested.map(({ column }) => mapping(column)))}>
          Take all {suggested.length} suggestions
        </button>
      )}
    </div>
  );
}
