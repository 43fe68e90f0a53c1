import type { Queryable } from '../../postgres/connection.js';

/**
 * A replay with a rate has one clock, in `replay_rates`, which all workers share. Its messages have no due time, so
 * none become overdue while no worker takes them.
 */
const AWAITS_ITS_RATE = 'stored and due_at is null and order_key is null';

/** How much unused time a replay may make up for: a little more than lies between two polls of a worker. */
const CATCH_UP = '600 ms';

/** Stands after FROM: the replays that may now run a message of the type that the expression gives. */
export function readyReplays(schema: string, type: string): string {
  return `${schema}.replay_rates clock where next_at <= now() and (
    select updated_at from ${schema}.message_records
    where replay = clock.replay and type = ${type} and ${AWAITS_ITS_RATE} order by updated_at limit 1) is not null`;
}

/** Follows WITH. `paced` locks the messages of the type `$1` that their replays' rates now allow, `$2` at most. */
export function pacedText(schema: string): string {
  return `clocks as (
      select replay, rate, greatest(next_at, now() - interval '${CATCH_UP}') as since
      from ${readyReplays(schema, '$1')} for update of clock skip locked
    ), paced as (
      select replay, letter.* from clocks, lateral (
        select key, updated_at, octet_length(body) as bytes from ${schema}.message_records
        where replay = clocks.replay and type = $1 and ${AWAITS_ITS_RATE} order by updated_at, key
        limit least(floor(date_part('epoch', now() - since) * rate) + 1, $2::bigint) for update skip locked) letter
      limit $2
    ), advanced as (
      update ${schema}.replay_rates clock
      set next_at = since + make_interval(secs => (select count(*) from paced where replay = clock.replay) / clock.rate)
      from clocks where clock.replay = clocks.replay
    )`;
}

/** Starts a replay's clock, and deletes those of replays that have ended. */
export async function addReplayRate(db: Queryable, replay: number, rate: number): Promise<void> {
  await db.query(
    `with ended as (delete from ${db.schema}.replay_rates clock where not exists (
       select from ${db.schema}.message_records where replay = clock.replay and ${AWAITS_ITS_RATE}))
     insert into ${db.schema}.replay_rates values ($1, $2, clock_timestamp())`,
    [replay, rate],
  );
}
