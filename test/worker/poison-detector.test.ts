import { expect, test } from 'vitest';
import type { Entry } from '../../src/worker/consuming/entry.js';
import { PoisonDetector } from '../../src/worker/consuming/poison-detector.js';
import { describeWith } from '../support/servers.js';
import { useTarget } from '../support/target.js';

describeWith(['postgres'], 'redelivered messages', () => {
  const target = useTarget();

  test.each([
    [0, [70]],
    [1, [32, 32, 6]],
    [2, Array(70).fill(1)],
  ])('that %i other workers have begun run in batches of the size that they have earned', async (begun, sizes) => {
    const type = `begun${begun}`;
    const left = Array.from({ length: 70 }, (_, n) => ({ startKey: `${n}`, incoming: { redelivered: true } }) as Entry);
    await target.database.sql(
      `insert into rowgate.starts (type, key, count, worker)
       select $1, n, $2::int, gen_random_uuid() from generate_series(0, 69) n where $2::int > 0`,
      [type, begun],
    );

    const poisonDetector = new PoisonDetector(target.db, type);
    const admitted: number[] = [];
    while (left.length > 0) admitted.push(left.splice(0, await poisonDetector.admit(left)).length);

    expect(admitted).toEqual(sizes);
  });
});
