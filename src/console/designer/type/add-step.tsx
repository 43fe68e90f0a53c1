import { freeName, namedIn } from '../../../designer/paths.js';
import type { Path } from '../../../designer/protocol.js';
import { Dialog } from '../../parts/dialog.js';
import { useDesign } from '../design.js';
import { focusNext } from '../forms/inputs.js';
import { descriptionOf, titleOf } from '../forms/schema.js';
import { Icon } from '../icons.js';
import { OPERATIONS, type Operation } from './steps.js';

export function AddStep({ at, onClose }: { at: Path; onClose: () => void }) {
  const { yaml, schema, edit, select } = useDesign();

  function add(operation: Operation): void {
    const name = freeName(
      operation,
      namedIn(yaml.data, ['steps']).map((step) => step.name),
    );
    onClose();
    focusNext([...at, operation]);
    if (edit({ kind: 'insert', at, value: { name, [operation]: '' } })) select(at);
  }

  return (
    <Dialog title="Add a step" onClose={onClose}>
      <div className="choices">
        {OPERATIONS.map((operation) => (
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
