// The controls for values that have no form within them.
import type { JsonSchema, Role } from '../../../designer/protocol.js';
import { CodeInput } from '../code/code-input.js';
import { useDesign } from '../design.js';
import { useTableNames } from '../queries.js';
import { FormulaInput } from './formula-input.js';
import { ChoiceInput, NamePicker, TextInput, takeFocus, useFindings, useValue, type ValueProps } from './inputs.js';
import { takes } from './schema.js';

export function Scalar({ forms, ...props }: ValueProps & { readonly forms: readonly JsonSchema[] }) {
  const role = forms.find((form) => form.role)?.role;
  const choices = forms.map((form) => form.enum ?? (form.type === 'boolean' ? [true, false] : undefined));

  if (role === 'formula' || role === 'fieldOrFormula') return <FormulaInput {...props} />;
  if (role === 'template') return <FormulaInput {...props} isTemplate />;
  if (role === 'sql') return <SqlInput {...props} />;
  if (role) return <RoleInput {...props} named={role} />;
  if (choices.every(Boolean)) return <ChoiceInput {...props} choices={choices.flat()} />;

  const isTaken = (form: JsonSchema, type: string) =>
    takes(form, type) || (type === 'number' && takes(form, 'integer'));
  return <TextInput {...props} takes={(read) => forms.some((form) => isTaken(form, typeof read))} />;
}

function RoleInput({ named, ...props }: ValueProps & { readonly named: Role }) {
  const { reference, isReadOnly } = useDesign();
  const tables = useTableNames(named === 'table' && !isReadOnly);
  const names = named === 'table' ? (tables ?? []) : reference.names[named];
  return names ? <NamePicker {...props} names={names} /> : <TextInput {...props} />;
}

function SqlInput(props: ValueProps) {
  const { at, label } = props;
  const { type } = useDesign();
  const { written, isFixed, removeIfEmpty } = useValue(props);

  return (
    <div className="sql">
      <CodeInput
        label={label}
        value={written}
        isReadOnly={isFixed}
        findings={useFindings(at)}
        language={() => []}
        onChange={(value) => type({ kind: 'set', at, value })}
        onBlur={removeIfEmpty}
        onReady={(view) => takeFocus(at, view)}
      />
    </div>
  );
}

/** Any data. A list or a mapping is left to the YAML, which keeps every digit of its numbers. */
export function DataInput(props: ValueProps) {
  const { reveal } = useDesign();
  const { value } = useValue(props);
  if (typeof value !== 'object' || value === null)
    return <TextInput {...props} takes={(read) => typeof read !== 'object' || read === null} />;

  return (
    <button type="button" className="link clipped code" title="Show it in the YAML" onClick={() => reveal(props.at)}>
      {JSON.stringify(value)}
    </button>
  );
}
