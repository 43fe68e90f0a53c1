import type { MessageType } from '../definition/message-type.js';
import { isTableStep, type Step } from '../definition/step.js';
import type { Columns } from '../formula/formula.js';
import type { ClockUse } from '../target/effects/effects.js';
import { type Column, columnOf, type Table } from '../target/table.js';
import type { Catalog } from './catalog.js';
import type { ClockPolicy } from './plan.js';
import { overlap, type TableUse } from './table-use.js';

type StepClockUse = ClockUse & { readonly step: Step };

export interface ClockPlan extends ClockPolicy {
  /** The columns that Rowgate gives a time of its own when the step inserts. */
  columnsOf(step: Step): Column[];
}

/** Finds the cheapest way to have `now()` rise from one message to the next. */
export function planClock(type: MessageType, catalog: Catalog, tableUses: readonly TableUse[]): ClockPlan {
  const uses = type.allSteps.flatMap(
    (step) => catalog.effects[step.slot]?.clock.map((use) => ({ ...use, step })) ?? [],
  );
  const columnUsed = ({ step, column }: StepClockUse) => columnOf(catalog.tables[step.slot] as Table, column as string);

  // With any other use, the time that Rowgate gives a row would differ from what that use sees for the same message.
  if (uses.every((use) => use.kind === 'default' && columnUsed(use).takesOwnTime)) {
    return { kind: 'shared', uses, columnsOf: (step) => uses.filter((use) => use.step === step).map(columnUsed) };
  }
  return { kind: kindFor(type, uses, tableUses), uses, columnsOf: () => [] };
}

/** Where one step stamps one row and nothing reads the stamp, only the last message's time is ever seen. */
function kindFor(
  type: MessageType,
  uses: readonly StepClockUse[],
  tableUses: readonly TableUse[],
): ClockPolicy['kind'] {
  const { step } = uses[0] as StepClockUse;
  const isSoleStamp = uses.every((use) => use.step === step && use.kind !== 'other');
  if (!isSoleStamp || !type.steps.includes(step) || (step.kind !== 'update' && step.kind !== 'upsert'))
    return 'separate';

  const stamped = uses.filter(({ on }) => on === 'update').map(({ column }) => column as string);
  const { table, steps } = tableUses.find((use) => use.steps.some((own) => own.step === step)) as TableUse;
  const isRead =
    steps.some((own) => overlap(columnsRead(own.step), stamped)) ||
    table.indexes.some(({ refuses, reads }) => refuses && overlap(reads, stamped));
  return isRead ? 'separate' : 'separateInserts';
}

function columnsRead(step: Step): readonly string[] | 'all' {
  const read: Columns[] = [step.use.columns, step.reads.target];
  if (!isTableStep(step) || step.after || read.includes('all')) return 'all';

  const terms = [...('match' in step ? step.match : []), ...('orderBy' in step ? step.orderBy : [])];
  return [...read.flatMap((columns) => [...columns]), ...terms.map(({ column }) => column)];
}
