import { randomFillSync, randomInt } from 'node:crypto';
import { v7 } from 'uuid';

const ID_BYTES = 16;

/** Asking for the random bytes of one id costs as much as asking for those of hundreds. */
const pool = new Uint8Array(256 * ID_BYTES);
let used = pool.length;
/** Orders the ids of one millisecond. */
let sequence = randomInt(2 ** 31);

/** Ids that rise with time join the end of Postgres's index of them, where random ones each touch a page of their own. */
export function newMessageId(): string {
  if (used === pool.length) {
    randomFillSync(pool);
    used = 0;
  }

  used += ID_BYTES;
  return v7({ random: pool.subarray(used - ID_BYTES, used), seq: sequence++ });
}
