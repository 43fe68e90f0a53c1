/** Ties a record to the BullMQ jobs whose state must follow it. */
export function bullmq(schema: string): string {
  return `
    alter table ${schema}.message_records
      -- The broker's names for its jobs that wait for this message's result, or have failed with it.
      add tickets text[],
      -- The version of the record that those jobs show.
      add reported integer;

    -- A message from RabbitMQ always has a routing key.
    update ${schema}.message_records
    set tickets = array[':' || (envelope ->> 'timestampMs') || ':' || (envelope ->> 'id')], reported = version
    where status in ('retrying', 'waiting', 'dead') and envelope ->> 'routingKey' is null
      and envelope ->> 'timestampMs' is not null and envelope ->> 'id' is not null;

    create index on ${schema}.message_records (type, key)
    where tickets is not null and reported is distinct from version and status in ('succeeded', 'dead', 'discarded');
  `;
}
