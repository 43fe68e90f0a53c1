import { expect, onTestFinished, test, vi } from 'vitest';
import { PlannedType } from '../../src/jobs/planned-type.js';
import { useTarget } from '../batch/target.js';
import { describeWith } from '../support/servers.js';

describeWith(['postgres'], 'a plan that is renewed ahead', () => {
  const target = useTarget();

  /** Plans a type, changes its table or not, and renews the plan just before it is five seconds old. */
  async function renewedAfter(table: string, change: string) {
    await target.database.sql(`create table ${table} (v int)`);
    const planned = new PlannedType(target.db, target.type([{ name: 'add', insert: table, set: { v: 'v' } }]));
    const first = await planned.current();
    await target.database.sql(change);

    const now = performance.now();
    const clock = vi.spyOn(performance, 'now').mockReturnValue(now + 4600);
    const reads = vi.spyOn(target.db, 'withConnection');
    onTestFinished(() => void vi.restoreAllMocks());

    planned.renewAhead();
    planned.renewAhead();
    await reads.mock.results[0]?.value;

    clock.mockReturnValue(now + 5100);
    return { isSame: (await planned.current()) === first, reads: reads.mock.calls.length };
  }

  test('spares the next message a look at the catalog', async () => {
    expect(await renewedAfter('steady', 'select')).toEqual({ isSame: true, reads: 1 });
  });

  test('does not hide a change', async () => {
    expect(await renewedAfter('altered', 'alter table altered alter v type text')).toEqual({ isSame: false, reads: 2 });
  });
});
