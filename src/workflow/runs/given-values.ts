import { unknownName } from '../../definition/document/problems.js';
import type { Workflow } from '../../definition/workflow/workflow.js';
import { convert } from '../../values/convert.js';
import { ValueError, type ValueObject } from '../../values/value.js';

/** Values for a workflow's variables, each made of the same kind as its default. Throws `ValueError`. */
export function givenValues({ type }: Workflow, given: ValueObject): ValueObject {
  const { fields, timezone } = type.source;

  const entries = Object.entries(given).map(([name, value]) => {
    const shape = fields.find((field) => field.name === name)?.shape;
    if (shape?.kind !== 'scalar') {
      const known = fields.map((field) => field.name);
      throw new ValueError(unknownName('variable', name, known));
    }

    try {
      return [name, shape.type === 'json' ? value : convert(value, shape.type, { timezone })];
    } catch (error) {
      throw error instanceof ValueError ? new ValueError(`The variable "${name}": ${error.message}`) : error;
    }
  });
  return Object.fromEntries(entries);
}
