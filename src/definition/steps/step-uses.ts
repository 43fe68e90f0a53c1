import type { Columns, Reads } from '../../formula/formula.js';
import { mergeColumns, NO_COLUMNS } from '../../formula/reads.js';
import type { ResultUse } from '../step.js';

type OpenUse = { -readonly [Key in keyof ResultUse]: ResultUse[Key] };

/** Adds up what formulas read of each step. A step's `use` is complete once every formula has been noted. */
export class StepUses {
  private readonly bySlot = new Map<number, OpenUse>();
  private readonly stepOfElement = new Map<number, number>();

  of(slot: number): OpenUse {
    const use = this.bySlot.get(slot) ?? { read: false, columns: NO_COLUMNS, allRows: false };
    this.bySlot.set(slot, use);
    return use;
  }

  /** From now on, what is read of the element is read of the step. */
  noteLoop(elementSlot: number, stepSlot: number): void {
    this.stepOfElement.set(elementSlot, stepSlot);
    this.of(stepSlot).allRows = true;
  }

  note(reads: Reads): void {
    for (const [slot, columns] of reads.steps) this.noteColumns(slot, columns);

    for (const [elementSlot, columns] of reads.locals) {
      const slot = this.stepOfElement.get(elementSlot);
      if (slot !== undefined) this.noteColumns(slot, columns);
    }
  }

  noteColumns(slot: number, columns: Columns): void {
    const use = this.of(slot);
    use.read = true;
    use.columns = mergeColumns(use.columns, columns);
  }
}
