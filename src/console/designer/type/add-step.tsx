import { freeName, namedIn } from '../../../designer/paths.js';
import type { Path } from '../../../designer/protocol.js';
import { Dialog } from '../../parts/dialog.js';
import { useDesign } from '../design.js';
import { focusNext } from '../forms/inputs.js';
import { descriptionOf, emptyValueOf, titleOf } from '../forms/schema.js';
import { Icon } from '../icons.js';
import { OPERATIONS } from './steps.js';

interface AddStepProps {
  readonly at: Path;
  readonly what?: 'step' | 'task';
  readonly operations?: readonly string[];
  /** Further keys that it starts with. */
  readonly more?: object;
  readonly onClose: () => void;
}

export function AddStep({ at, what = 'step', operations = OPERATIONS, more, onClose }: AddStepProps) {
  const { yaml, schema, edit, select } = useDesign();

  function add(operation: string): void {
    const name = freeName(
      operation,
      namedIn(yaml.data, at.slice(0, 1)).map((step) => step.name),
    );
    onClose();
    focusNext([...at, operation]);
    if (edit({ kind: 'insert', at, value: { name, [operation]: emptyValueOf(schema, [...at, operation]), ...more } }))
      select(at);
  }

  return (
    <Dialog title={`Add a ${what}`} onClose={onClose}>
      <div className="choices">
        {operations.map((operation) => (
          <button key={operation} type="button" onClick={() => add(operation)}>
            <Icon name={operation} />
            <b>{titleOf(operation)}</b>
            <small>{descriptionOf(schema, [...at, operation])}</small>
          </button>
        ))}
      </div>
    </Dialog>
  );
}
